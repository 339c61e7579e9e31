#include "diagnosis/titles.hpp"

#include "graph/ops/attention.hpp"
#include "graph/ops/conv.hpp"
#include "graph/ops/elementwise.hpp"
#include "graph/ops/indexing.hpp"
#include "graph/ops/matmul.hpp"
#include "graph/ops/movement.hpp"
#include "graph/ops/norm.hpp"
#include "graph/ops/quantize.hpp"
#include "graph/ops/recurrent.hpp"
#include "graph/ops/reduce.hpp"
#include "graph/ops/resize.hpp"
#include "graph/ops/selection.hpp"

namespace ulna::diagnosis {
namespace {

/// `names` has one for each value of the enumeration, up to its last.
template <auto kLast, std::size_t kCount>
std::string word(decltype(kLast) value, const std::array<const char*, kCount>& names) {
  static_assert(kCount == static_cast<std::size_t>(kLast) + 1);
  return names[static_cast<std::size_t>(value)];
}

constexpr std::array kUnary = {
    "Abs",        "Neg",  "Sign",     "Square", "Not",      "Ceil",  "Floor",   "Round", "Sqrt",        "Rsqrt",
    "Reciprocal", "Exp",  "Log",      "Sin",    "Cos",      "Tan",   "Asin",    "Acos",  "Atan",        "Sinh",
    "Cosh",       "Tanh", "Asinh",    "Acosh",  "Atanh",    "Erf",   "Sigmoid", "Silu",  "HardSigmoid", "HardSwish",
    "LeakyRelu",  "Elu",  "Softplus", "Gelu",   "GeluTanh", "IsNan", "IsInf"};
constexpr std::array kBinary = {"Add",      "Sub",      "Mul",  "Div",       "FloorDiv",          "FloorMod",
                                "TruncMod", "Pow",      "Max",  "Min",       "SquaredDifference", "PRelu",
                                "Atan2",    "And",      "Or",   "Xor",       "ShiftLeft",         "ShiftRight",
                                "Equal",    "NotEqual", "Less", "LessEqual", "Greater",           "GreaterEqual"};

class Attributes {
 public:
  void add(std::string_view flag) { text_ += fmt::format("{}{}", text_.empty() ? "" : ", ", flag); }
  void add_if(bool condition, std::string_view flag) {
    if (condition) add(flag);
  }
  template <class T>
  void add(std::string_view name, const T& value) {
    add(fmt::format("{} {}", name, value));
  }
  template <class T>
  void add_unless(T usual, std::string_view name, T value) {
    if (value != usual) add(name, value);
  }
  void add_sizes(std::string_view name, const Ints& sizes, Index usual) {
    if (std::ranges::count(sizes, usual) == sizes.size()) return;
    std::string joined;
    for (const Index size : sizes) joined += fmt::format("{}{}", joined.empty() ? "" : "x", size);
    add(name, joined);
  }
  void add_clamp(Interval range) {
    if (!range.is_unbounded()) add(fmt::format("clamp {} to {}", range.lo, range.hi));
  }
  void add_window(const WindowGeometry& window) {
    add_sizes("kernel", window.kernel, 0);
    add_sizes("strides", window.strides, 1);
    add_sizes("dilations", window.dilations, 1);
    add_sizes("padding before", window.before, 0);
    add_sizes("padding after", window.after, 0);
  }
  void add_convolution(const ConvGeometry& geometry, Interval clamp) {
    add_window(geometry.window);
    add_unless<Index>(1, "groups", geometry.groups);
    add_clamp(clamp);
  }
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

void add_of_products(Attributes& out, const Op& op, const Operands& in) {
  if (const auto* conv = op.as<Conv>()) out.add_convolution(conv->geometry(in), conv->clamp);
  if (const auto* conv = op.as<ConvTranspose>()) out.add_convolution(conv->geometry(in), conv->clamp);
  if (const auto* integer = op.as<IntegerConv>()) out.add_convolution(integer->conv.geometry(in), {});
  if (const auto* product = op.as<MatMul>()) {
    const MatMulGeometry g = product->geometry(in);
    out.add_unless<Index>(1, "batch", element_count(g.batch));
    out.add(fmt::format("m {}, k {}, n {}", g.m, g.k, g.n));
    out.add_clamp(product->clamp);
  }
  if (const auto* attention = op.as<Attention>()) {
    out.add("heads", Attention::geometry(in.shape(0), attention->query_layout).heads);
    out.add_if(attention->causal, "causal");
    out.add_unless<Index>(0, "window", attention->window);
  }
  if (const auto* recurrent = op.as<Recurrent>()) {
    const RecurrentGeometry g = recurrent->geometry(in);
    out.add(fmt::format("steps {}, hidden {}", g.steps, g.hidden));
    out.add_if(g.directions > 1, "both directions");
  }
}

template <class... Ops>
void add_axis(Attributes& out, const Op& op) {
  ((op.is<Ops>() ? out.add("axis", op.as<Ops>()->axis) : void()), ...);
}

}  // namespace

std::string title_of(const Graph& graph, const Node& node) {
  const Op& op = node.op;
  if (const auto* conv = op.as<Conv>()) {
    const Shape& w = graph.type(node.inputs[1]).shape;
    const bool has_one_input = w.size() > 1 && (conv->layout == WeightLayout::OIK ? w[1] : w.back()) == 1;
    if (conv->layout == WeightLayout::KO || (conv->groups != 1 && has_one_input)) return "DepthwiseConv";
  }
  if (const auto* unary = op.as<Unary>()) return word<Unary::Kind::IsInf>(unary->kind, kUnary);
  if (const auto* binary = op.as<Binary>()) return word<Binary::Kind::GreaterEqual>(binary->kind, kBinary);
  if (const auto* pool = op.as<Pool>())
    return word<Pool::Kind::Lp>(pool->kind, std::array{"Max", "Average", "Lp"}) + "Pool";
  if (const auto* norm = op.as<Norm>()) return word<Norm::Kind::Rms>(norm->kind, std::array{"LayerNorm", "RmsNorm"});
  if (const auto* rnn = op.as<Recurrent>())
    return word<Recurrent::Kind::Lstm>(rnn->kind, std::array{"Rnn", "Gru", "Lstm"});
  if (const auto* reduce = op.as<Reduce>()) {
    constexpr std::array kKinds = {"Sum", "Mean", "Max", "Min", "Product", "LogSumExp"};
    return "Reduce" + word<Reduce::Kind::LogSumExp>(reduce->kind, kKinds);
  }
  if (op.is<Softmax>() && op.as<Softmax>()->log) return "LogSoftmax";
  return std::string(op.name());
}

std::string attributes_of(const Op& op, const Operands& inputs) {
  Attributes out;
  add_of_products(out, op, inputs);
  add_axis<Concat, Split, Gather, GatherElements, ScatterElements, Softmax, Norm, ArgReduce, TopK>(out, op);
  if (const auto* pool = op.as<Pool>()) out.add_window(pool->geometry(inputs));
  if (const auto* clamp = op.as<Clamp>()) out.add_clamp(clamp->range);
  if (const auto* binary = op.as<Binary>()) out.add_clamp(binary->clamp);
  if (const auto* norm = op.as<Norm>()) out.add("epsilon", norm->epsilon);
  if (const auto* norm = op.as<GroupNorm>()) out.add("groups", norm->groups);
  if (const auto* transpose = op.as<Transpose>()) out.add("permutation", transpose->permutation);
  if (const auto* reduce = op.as<Reduce>()) out.add("axes", reduce->axes(inputs).value_or(Ints()));
  if (const auto* blocks = op.as<DepthToSpace>()) out.add(blocks->inverse ? "inverse, block" : "block", blocks->block);
  if (const auto* unary = op.as<Unary>()) {
    out.add_unless(0.0F, "alpha", unary->alpha);
    out.add_unless(0.0F, "beta", unary->beta);
  }
  if (const auto* resize = op.as<Resize>()) {
    out.add(word<Resize::Mode::Cubic>(resize->mode, std::array{"nearest", "linear", "cubic"}));
    out.add_if(resize->antialias, "antialias");
  }
  if (const auto* pad = op.as<Pad>())
    out.add(word<Pad::Mode::Wrap>(pad->mode, std::array{"constant", "reflect", "symmetric", "edge", "wrap"}));
  return out.text();
}

std::string name_of(const Source& source) {
  return source.name.empty() ? fmt::format("node {}", source.index) : source.name;
}

std::string name_of(const Node& node) {
  return node.sources.empty() ? std::string(node.op.name()) : name_of(*node.sources[0]);
}

}  // namespace ulna::diagnosis
