#include "backends/opencl/store.hpp"

#include <bit>

#include "backends/opencl/operator_names.hpp"
#include "backends/reference/kernels.hpp"
#include "graph/ops/conv.hpp"
#include "graph/ops/matmul.hpp"
#include "graph/ops/reduce.hpp"
#include "graph/ops/views.hpp"

namespace ulna::opencl {
namespace {

/// A follower is taken only while the hook has fewer bytes of arguments. That leaves room for one more of any rank,
/// and for the kernel's own, in the 1024 that every device allows.
constexpr Index kMostArgumentBytes = 256;
constexpr std::size_t kMostLinks = 16;

/// Integers are computed as int64, which does not hold every uint64.
bool is_whole(const Element& element) { return !is_real(element) && element.dtype != DType::UInt64; }

/// A function of one quantised number is a table that `ref` fills, and so is exact.
bool goes_by_table(const Graph& graph, const Node& node) {
  const TensorType& x = graph.type(node.inputs[0]);
  const bool is_plain_convert = node.op.is<Convert>() && !graph.type(node.outputs[0]).quant;
  return x.quant && !is_plain_convert && (node.op.is<Unary>() || node.op.is<Clamp>() || node.op.is<Convert>());
}

bool divides_integers(const Graph& graph, const Node& node) {
  const auto* binary = node.op.as<Binary>();
  return binary != nullptr && binary->kind >= Binary::Kind::Div && binary->kind <= Binary::Kind::TruncMod &&
         !is_real(graph.type(node.inputs[0]));
}

bool is_convolution(const Node& node) { return node.op.is<Conv>() || node.op.is<ConvTranspose>(); }

/// Products round their factors anyway. What a convolution gives may also be rounded on its way to the next one.
bool may_narrow(const Context& context, const Node& head, ValueId id) {
  const Value& value = context.graph().value(id);
  const auto takes_halves = [&](const Use& use) {
    const Node& reader = context.node(use.node);
    if (reader.op.is<ShapeOf>()) return true;
    if (!context.lowering.is_open(use.node)) return false;
    if (is_convolution(reader) || reader.op.is<MatMul>()) return use.input == 0;
    return is_convolution(head) && (reader.op.is<Pool>() || reader.op.is<Binary>() || reader.op.is<Reduce>());
  };
  return context.settings.halves && value.type.is_float32() && value.output_uses == 0 &&
         std::ranges::all_of(value.uses, takes_halves);
}

}  // namespace

bool has_link(const DeviceFacts& facts, const Graph& graph, const Node& node) {
  const Op& op = node.op;
  if (!op.is<Unary>() && !op.is<Clamp>() && !op.is<Binary>() && !op.is<Select>() && !op.is<Cast>() && !op.is<Convert>())
    return false;
  const auto is_coded = [&](ValueId id) { return has_code(facts, graph.type(id)); };
  if (!std::ranges::all_of(node.inputs, is_coded) || !is_coded(node.outputs[0])) return false;
  const TensorType& x = graph.type(node.inputs[0]);
  const TensorType& y = graph.type(node.outputs[0]);
  if (op.is<Select>() || op.is<Cast>() || goes_by_table(graph, node)) return true;
  if (y.dtype == DType::Float64) return false;
  if (const auto* unary = op.as<Unary>())
    return computes_as_float(x) ? !real_function(unary->kind).empty()
                                : is_whole(x) && !whole_function(unary->kind).empty();
  if (const auto* binary = op.as<Binary>()) {
    const TensorType& b = graph.type(node.inputs[1]);
    if (is_whole(x) && is_whole(b)) return !whole_function(binary->kind).empty();
    // TFLite compares quantised numbers at a coarser scale of its own.
    if (binary->compares() && x.quant && node.arithmetic == Arithmetic::Tflite) return false;
    return computes_as_float(x) && (computes_as_float(b) || is_whole(b)) && !real_function(binary->kind).empty();
  }
  return computes_as_float(x) || (op.is<Clamp>() && is_whole(x));
}

/// Writes a Store's statements, node by node.
class Store::Linker {
 public:
  Linker(const Context& context, Store& store, NodeId head)
      : context_(context), store_(store), head_(head), shape_(context.type(context.node(head).outputs[0]).shape) {}

  void start_from_result() {
    last_ = context_.node(head_).outputs[0];
    store_.nodes_.push_back(head_);
    store_.result_ = context_.dense(last_);
    if (store_.result_.element.quant) store_.numbers_.emplace_back("result_place", form_of(store_.result_.element));
  }

  void link(NodeId id) {
    const Node& node = context_.node(id);
    std::vector<Term> terms;
    terms.reserve(node.inputs.size());
    for (const ValueId input : node.inputs) terms.push_back(input == last_ ? last_term_ : fetch(input));
    const std::string name = fmt::format("link{}", store_.links_.size());
    const View type = context_.dense(node.outputs[0]);
    store_.statements_ += statement(id, name, terms);
    store_.links_.push_back({name, type});
    if (type.element.quant) store_.numbers_.emplace_back(name + "_place", form_of(type.element));
    store_.nodes_.push_back(id);
    last_ = node.outputs[0];
    last_term_ = {name, name};
  }

  void finish() {
    for (NodeId id = next(); id != kNoNode; id = next()) link(id);
    context_.is_narrowed[last_] = may_narrow(context_, context_.node(head_), last_);
    store_.y_ = context_.rows(last_);
    // The last link rounds straight to what is stored.
    (store_.links_.empty() ? store_.result_ : store_.links_.back().type) = store_.y_;
  }

 private:
  /// An element as it is stored, and the name whose macros decode it.
  struct Term {
    std::string name;
    std::string stored;
    std::string value() const { return fmt::format("DECODE({}, {})", name, stored); }
  };

  NodeId next() const {
    const NodeId id = context_.lowering.only_reader(last_);
    const auto argument_bytes = static_cast<Index>(32 * store_.inputs_.size() + 16 * store_.numbers_.size());
    if (id == kNoNode || store_.links_.size() == kMostLinks || argument_bytes >= kMostArgumentBytes) return kNoNode;
    const Node& node = context_.node(id);
    const bool fits = has_link(context_.facts(), context_.graph(), node) && !divides_integers(context_.graph(), node);
    return fits && context_.type(node.outputs[0]).shape == shape_ ? id : kNoNode;
  }

  std::string number(const Numbers& values) {
    return store_.numbers_.emplace_back(fmt::format("number{}", store_.numbers_.size()), values).first;
  }
  std::string two_floats(float a, float b) {
    return fmt::format("as_float2({}.lo)",
                       number({std::bit_cast<std::int32_t>(a), std::bit_cast<std::int32_t>(b), 0, 0}));
  }
  std::string input(const View& view) {
    store_.inputs_.push_back(view);
    return fmt::format("operand{}", store_.inputs_.size() - 1);
  }

  /// The operand's row, given the output's.
  std::string row_of(Shape operand) {
    while (operand.size() < shape_.size()) operand.insert(0, 1);
    const int axes = shape_.size() - 1;
    if (axes <= 0 || element_count(operand, 0, axes) == 1) return "0";
    if (element_count(operand, 0, axes) == element_count(shape_, 0, axes)) return "row";
    std::string sum;
    for (int end = axes, first = axes; end > 0; end = first) {
      const bool is_kept = operand[end - 1] == shape_[end - 1];
      while (first > 0 && (shape_[first - 1] == 1 || (operand[first - 1] == shape_[first - 1]) == is_kept)) --first;
      if (!is_kept || element_count(shape_, first, end) == 1) continue;
      const std::string inner = number(divisor_of(element_count(shape_, end, axes)));
      const std::string size = number(divisor_of(element_count(shape_, first, end), element_count(operand, end, axes)));
      sum += fmt::format("{}axes_part(row, {}, {})", sum.empty() ? "" : " + ", inner, size);
    }
    return sum;
  }

  Term fetch(ValueId id) {
    const Shape& shape = context_.type(id).shape;
    const bool has_columns = !shape.empty() && shape.back() > 1;
    const std::string name = input(context_.rows(id));
    store_.fetches_ += fmt::format("{}({}, {}) ", has_columns ? "FETCH" : "FETCH_ONE", name, row_of(shape));
    return {name, has_columns ? name + "[lane]" : name};
  }

  std::string table_for(const Node& node) {
    const TensorType& x = context_.type(node.inputs[0]);
    const Index count = Index{1} << (8 * width_of(x.dtype));
    const TensorType y(context_.type(node.outputs[0]).element(), {count});
    return input(context_.packed({&node, "table"}, y.dtype, count, [&](std::byte* to) {
      const TensorType all(x.element(), {count});
      const Buffer bits(all.byte_size());
      for (Index i = 0; i < count; ++i) store_int(x.dtype, bits.data(), i, i);
      const std::array<Operand, 1> inputs = {{{&all, bits.data()}}};
      std::memcpy(to, reference::evaluate(node.op, node.arithmetic, inputs, std::array{&y})[0].data(), y.byte_size());
    }));
  }

  std::string statement(NodeId id, const std::string& name, std::span<const Term> terms) {
    const Node& node = context_.node(id);
    const TensorType& x = context_.type(node.inputs[0]);
    const TensorType& y = context_.type(node.outputs[0]);
    const auto stored = [&](const std::string& text) { return fmt::format("LINK_STORED({}, {}) ", name, text); };
    if (goes_by_table(context_.graph(), node)) {
      const std::string_view index = width_of(x.dtype) == 1 ? "uchar" : "ushort";
      return stored(fmt::format("ELEMENTS({})[({}){}]", table_for(node), index, terms[0].stored));
    }
    if (node.op.is<Select>() && y.quant)
      return stored(fmt::format("{} ? {} : {}", terms[0].value(), terms[1].stored, terms[2].stored));
    if (node.op.is<Cast>()) {
      // It takes no notice of quantisation.
      const std::string from = x.quant ? terms[0].stored : terms[0].value();
      if (is_integer(y.dtype)) return stored(is_float(x.dtype) ? fmt::format("TRUNCATED({}, {})", name, from) : from);
      return fmt::format("LINK({}, {}) ", name, from);
    }
    return fmt::format("LINK({}, {}) ", name, is_real(x) ? real_value(node, terms) : whole_value(node, terms));
  }

  std::string clamp_real(const std::string& value, Interval range) {
    return range.is_unbounded() ? value : fmt::format("real_clamp({}, {})", value, two_floats(range.lo, range.hi));
  }

  std::string real_value(const Node& node, std::span<const Term> terms) {
    std::string x = terms[0].value();
    if (const auto* unary = node.op.as<Unary>()) {
      const std::string more = has_parameters(unary->kind) ? ", " + two_floats(unary->alpha, unary->beta) : "";
      return fmt::format("{}({}{})", real_function(unary->kind), x, more);
    }
    if (const auto* binary = node.op.as<Binary>())
      return clamp_real(fmt::format("{}({}, (float){})", real_function(binary->kind), x, terms[1].value()),
                        binary->clamp);
    if (const auto* clamp = node.op.as<Clamp>()) return clamp_real(x, clamp->range);
    return x;
  }

  std::string whole_value(const Node& node, std::span<const Term> terms) {
    const std::string x = terms[0].value();
    const DType dtype = context_.type(node.inputs[0]).dtype;
    if (node.op.is<Select>()) return fmt::format("{} ? {} : {}", x, terms[1].value(), terms[2].value());
    if (const auto* unary = node.op.as<Unary>()) {
      const bool is_logical = dtype == DType::Bool && unary->kind == Unary::Kind::Not;
      return fmt::format("{}({})", is_logical ? "!" : whole_function(unary->kind), x);
    }
    if (const auto* binary = node.op.as<Binary>()) {
      const bool divides = divides_integers(context_.graph(), node);
      if (divides) store_.watched_ = &node;
      return fmt::format("{}({}, {}({}))", whole_function(binary->kind), x, divides ? "NONZERO" : "", terms[1].value());
    }
    const Interval range = node.op.as<Clamp>()->range;
    std::array<Index, 2> bounds = {};
    for (const int i : {0, 1}) store_real(DType::Int64, bounds.data(), i, i == 0 ? range.lo : range.hi);
    for (Index& bound : bounds) bound = std::clamp(bound, lowest_of(dtype), highest_of(dtype));
    return fmt::format("whole_clamp({}, as_long2({}))", x, number(std::bit_cast<Numbers>(bounds)));
  }

  const Context& context_;
  Store& store_;
  NodeId head_;
  Shape shape_;
  ValueId last_ = kNoValue;
  Term last_term_ = {"result", "result"};
};

Store::Store(const Context& context, NodeId id) {
  Linker linker(context, *this, id);
  linker.start_from_result();
  linker.finish();
}

Store::Store(const View& y) : result_(y), y_(y) {
  if (y.element.quant) numbers_.emplace_back("result_place", form_of(y.element));
}

Store Store::of_elementwise(const Context& context, NodeId id) {
  Store store;
  Linker linker(context, store, id);
  linker.link(id);
  linker.finish();
  return store;
}

void Store::add_to(Launch& launch, int lanes) const {
  launch.define("LANES", lanes).define_type("result", result_.element, result_.arithmetic).output("y", y_);
  std::string inputs;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const std::string name = fmt::format("operand{}", i);
    launch.input(name, inputs_[i]);
    inputs += fmt::format("X({}) ", name);
  }
  std::string numbers;
  for (const auto& [name, values] : numbers_) {
    launch.numbers(values);
    numbers += fmt::format("X({}) ", name);
  }
  for (const Link& link : links_) launch.define_type(link.name, link.type.element, link.type.arithmetic);
  if (watched_ != nullptr) launch.watch(*watched_, "an integer is divided by zero");
  launch.define("FOLLOWERS_INPUTS(X)", inputs).define("FOLLOWERS_NUMBERS(X)", numbers);
  launch.define("FOLLOWERS_FETCHES", fetches_).define("FOLLOWERS_LINKS", statements_);
  launch.define("FOLLOWERS_LAST", links_.empty() ? "result" : links_.back().name);
  launch.define("FOLLOWERS_WATCH", watched_ != nullptr ? 1 : 0);
}

}  // namespace ulna::opencl
