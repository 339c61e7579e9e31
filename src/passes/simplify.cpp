// Drops nodes that do nothing, and writes the rest in the forms that other rules and the backends look for.
#include <cmath>

#include "graph/ops/elementwise.hpp"
#include "graph/ops/movement.hpp"
#include "graph/ops/views.hpp"
#include "passes/rules.hpp"

namespace ulna::rules {
namespace {

/// Given that the output has the input's element.
bool does_nothing(const Graph& graph, const Node& node) {
  if (node.op.is<Identity>() || node.op.is<Cast>() || node.op.is<Convert>()) return true;
  if (node.op.is<Concat>()) return node.inputs.size() == 1;
  if (const auto* clamp = node.op.as<Clamp>()) return clamp->range.is_unbounded();
  const TensorType& x = graph.type(node.inputs[0]);
  const TensorType& y = graph.type(node.outputs[0]);
  if (!x.ranked || !y.ranked || x.shape != y.shape) return false;
  if (node.op.traits().view || node.op.is<Expand>() || node.op.is<Tile>() || node.op.is<Split>()) return true;
  if (const auto* transpose = node.op.as<Transpose>()) return transpose->is_view_of(x.shape);
  const std::vector<Operand> operands = graph.operands(node.inputs);
  if (node.op.is<Pad>()) return Pad::amounts(Operands(operands)).before == Ints::filled(x.rank(), 0);
  if (!node.op.is<Slice>()) return false;
  const Slice::Ranges ranges = Slice::ranges(Operands(operands));
  return ranges.shape == x.shape && ranges.steps == Ints::filled(x.rank(), 1);
}

bool is_half(DType dtype) { return dtype == DType::Float16 || dtype == DType::BFloat16; }

}  // namespace

bool drop_no_op(Rewriter& r, const Node& node) {
  if (node.outputs.size() != 1 || node.input(0) == kNoValue) return false;
  if (r.type(node.inputs[0]).element() != r.type(node.outputs[0]).element()) return false;
  return does_nothing(r.graph(), node) && r.replace(node.outputs[0], node.inputs[0]);
}

/// Identity(Identity(x)) -> Identity(x), and the same for any two views of which the second has a plain shape.
bool merge_views(Rewriter& r, const Node& node) {
  const Node* inner = node.op.traits().view ? r.graph().producer(node.inputs[0]) : nullptr;
  if (inner == nullptr || !inner->op.traits().view) return false;
  const ValueId x = inner->inputs[0];
  const TensorType& y = r.type(node.outputs[0]);
  if (node.op.is<Identity>()) {
    return inner->op.is<Identity>() && r.replace(node.outputs[0], r.rebuild(node, Identity{}, {x}));
  }
  if (!y.ranked || r.type(x).element() != y.element()) return false;
  const ValueId merged = reshape_to(r, x, y.shape);
  return merged != kNoValue && r.replace(node.outputs[0], merged);
}

/// x * 1 -> x; x ^ 2 -> Square(x); Max(x, 0) -> Clamp(x); and the like, on floats.
bool simplify_scalar_operand(Rewriter& r, const Node& node) {
  using enum Binary::Kind;
  const auto* binary = node.op.as<Binary>();
  const ValueId y = binary != nullptr ? node.outputs[0] : kNoValue;
  if (y == kNoValue || !binary->clamp.is_unbounded() || !r.type(y).is_float32()) return false;
  const Binary::Kind kind = binary->kind;
  const bool commutes = kind == Mul || kind == Max || kind == Min;
  const int side = commutes && scalar_of(r.graph(), node.inputs[0]) ? 0 : 1;
  const ValueId x = node.inputs[1 - side];
  const std::optional<double> scalar = scalar_of(r.graph(), node.inputs[side]);
  if (!scalar || std::isnan(*scalar) || r.type(node.inputs[side]).rank() > r.type(x).rank()) return false;
  const auto c = static_cast<float>(*scalar);
  if ((kind == Mul || kind == Div || kind == Pow) && c == 1) return r.replace(y, x);
  if (kind == Max) return r.replace(y, r.add(Clamp{{.lo = c}}, {x}));
  if (kind == Min) return r.replace(y, r.add(Clamp{{.hi = c}}, {x}));
  if (kind == PRelu) return r.replace(y, r.add(Unary{.kind = Unary::Kind::LeakyRelu, .alpha = c}, {x}));
  if (kind != Pow || (c != 2 && c != 3)) return false;
  const ValueId square = r.add(Unary{Unary::Kind::Square}, {x});
  return r.replace(y, c == 2 ? square : r.add(Binary{Mul}, {square, x}));
}

/// Computes a node on 16-bit floats in float32. The Converts between two such nodes cancel, while a Cast in the file
/// still rounds.
bool widen_half_floats(Rewriter& r, const Node& node) {
  if (node.op.traits().host || node.op.is<Cast>() || node.op.is<Convert>() || node.op.is<Identity>()) return false;
  const auto is_narrow = [&](ValueId id) { return id != kNoValue && is_half(r.type(id).dtype); };
  // A table that is only looked up in stays as small as it is.
  const auto is_narrow_activation = [&](ValueId id) { return is_narrow(id) && r.graph().constant(id) == nullptr; };
  if (std::ranges::none_of(node.inputs, is_narrow_activation)) return false;
  Builder::Inputs inputs = node.inputs;
  for (ValueId& input : inputs) {
    if (is_narrow(input)) input = r.add(Convert{}, {input});
  }
  std::vector<Element> elements;
  for (const ValueId output : node.outputs)
    elements.push_back(is_narrow(output) ? Element{} : r.type(output).element());
  std::vector<ValueId> outputs = r.add_many(node.op, inputs, elements);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (is_narrow(node.outputs[i])) outputs[i] = r.add(Convert{}, {outputs[i]}, r.type(node.outputs[i]).element());
    r.replace(node.outputs[i], outputs[i]);
  }
  return true;
}

}  // namespace ulna::rules
