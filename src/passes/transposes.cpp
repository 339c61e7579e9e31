// Pushes transposes down the graph until they meet and cancel: f(Transpose(x)) -> Transpose(f'(x)).
#include "graph/ops/elementwise.hpp"
#include "graph/ops/indexing.hpp"
#include "graph/ops/matmul.hpp"
#include "graph/ops/movement.hpp"
#include "graph/ops/reduce.hpp"
#include "graph/ops/resize.hpp"
#include "graph/ops/views.hpp"
#include "passes/rules.hpp"

namespace ulna::rules {
namespace {

/// Sinking past a node with several inputs may put a transpose on the others, which could be sunk back in turn.
constexpr int kMostRewrites = 6;
/// How many readers and nodes ahead a search looks.
constexpr int kReach = 4;

bool is_elementwise(const Op& op) {
  return op.is<Unary>() || op.is<Clamp>() || op.is<Cast>() || op.is<Convert>() || op.is<Identity>() ||
         op.is<Binary>() || op.is<Select>();
}

bool is_transposed(const Graph& graph, ValueId id, const Ints& permutation) {
  const auto* transpose = graph.producer_as<Transpose>(id);
  return transpose != nullptr && transpose->permutation == permutation;
}

/// Whether a transpose that undoes `permutation` reads the value, or does so after a few elementwise nodes.
bool is_undone_soon(const Graph& graph, ValueId id, const Ints& permutation, int reach = kReach) {
  const std::vector<Use>& uses = graph.value(id).uses;
  return std::any_of(uses.begin(), uses.begin() + std::min<Index>(kReach, std::ssize(uses)), [&](const Use& use) {
    const Node& reader = graph.node(use.node);
    if (const auto* transpose = reader.op.as<Transpose>())
      return transpose->permutation == inverse_permutation(permutation);
    return reach > 0 && is_elementwise(reader.op) && is_undone_soon(graph, reader.outputs[0], permutation, reach - 1);
  });
}

/// An operand's shape with leading 1s, as broadcasting sees it.
Shape padded(Shape shape, int rank) {
  while (shape.size() < rank) shape.insert(0, 1);
  return shape;
}

/// Whether `untransposed` costs nothing at run time.
bool is_free_to_untranspose(const Graph& graph, ValueId id, const Ints& permutation) {
  return is_transposed(graph, id, permutation) || graph.constant(id) != nullptr ||
         Transpose{inverse_permutation(permutation)}.is_view_of(padded(graph.type(id).shape, permutation.size()));
}

ValueId untransposed(Rewriter& r, ValueId id, const Ints& permutation) {
  if (is_transposed(r.graph(), id, permutation)) return r.graph().producer(id)->inputs[0];
  const int missing = permutation.size() - r.type(id).rank();
  if (missing > 0 && r.type(id).size() == 1) return id;
  if (missing > 0) id = r.add(Unsqueeze{}, {id, r.ints(Ints::iota(missing))});
  return r.add(Transpose{inverse_permutation(permutation)}, {id});
}

/// The permutation to sink through a node that reads all its inputs in one layout.
std::optional<Ints> common_permutation(const Graph& graph, const Node& node) {
  const TensorType& y = graph.type(node.outputs[0]);
  const auto is_plain = [&](ValueId id) {
    const TensorType& type = graph.type(id);
    return type.ranked && (!type.quant || type.quant->is_per_tensor()) &&
           (!node.op.is<Concat>() || type.rank() == y.rank());
  };
  if (!y.ranked || !is_plain(node.outputs[0]) || !std::ranges::all_of(node.inputs, is_plain)) return std::nullopt;
  const auto is_computed = [&](ValueId id) { return graph.constant(id) == nullptr; };
  for (const ValueId input : std::span(node.inputs).first(std::min<std::size_t>(kReach, node.inputs.size()))) {
    const auto* transpose = graph.producer_as<Transpose>(input);
    if (transpose == nullptr || transpose->permutation.size() != y.rank()) continue;
    const Ints& permutation = transpose->permutation;
    const auto count = [&](const auto& holds) { return std::ranges::count_if(node.inputs, holds); };
    const auto alike = count([&](ValueId id) { return is_transposed(graph, id, permutation); });
    const auto costly = count([&](ValueId id) { return !is_free_to_untranspose(graph, id, permutation); });
    // A transpose that is only a view gains nothing by moving, unless all the inputs have it.
    const bool is_view = transpose->is_view_of(graph.type(graph.producer(input)->inputs[0]).shape);
    if (is_view && alike < count(is_computed)) continue;
    if (costly == 0 || (costly <= alike && is_undone_soon(graph, node.outputs[0], permutation))) return permutation;
  }
  return std::nullopt;
}

/// Declines to sink the transposes that `node` reads.
bool stays_before(Rewriter& r, const Node& node, std::string_view reason) {
  for (const ValueId input : std::span(node.inputs).first(std::min<std::size_t>(kReach, node.inputs.size()))) {
    if (r.graph().producer_as<Transpose>(input) != nullptr)
      r.decline(*r.graph().producer(input), "with a transpose that undoes it", reason);
  }
  return false;
}

/// The node in the layout before the transpose, and the permutation that its outputs then need.
struct Sunk {
  Op op;
  Builder::Inputs inputs;
  Ints permutation;
};

Ints map_axes(const Ints& axes, const Ints& permutation) {
  return permute(permutation, normalize_axes(axes, permutation.size()));
}

/// What is left of a permutation when the source's `axes` are dropped.
Ints without_axes(const Ints& permutation, const Ints& axes) {
  Ints rest;
  for (const Index axis : permutation) {
    if (!axes.contains(axis))
      rest.push_back(axis - std::ranges::count_if(axes, [&](Index gone) { return gone < axis; }));
  }
  return rest;
}

template <class T>
T with_axis_mapped(T op, const Ints& permutation) {
  op.axis = map_axes({op.axis}, permutation)[0];
  return op;
}

/// Maps the axes in an optional operand, whose default is the first `count`.
bool map_axes_operand(Rewriter& r, const Operands& operands, int input, std::optional<Index> count, Sunk& sunk) {
  std::optional<Ints> axes = operands.has(input) ? operands.known_ints(input) : std::nullopt;
  if (!operands.has(input) && count) axes = Ints::iota(*count);
  if (!axes) return false;
  sunk.inputs.resize(std::max<std::size_t>(sunk.inputs.size(), input + 1), kNoValue);
  sunk.inputs[input] = r.ints(map_axes(*axes, sunk.permutation));
  return true;
}

/// For operators on one tensor, which name axes. Returns false for any other.
bool map_named_axes(Rewriter& r, const Node& node, Sunk& sunk) {
  const std::vector<Operand> list = r.graph().operands(node.inputs);
  const Operands operands(list);
  const Ints permutation = sunk.permutation;
  if (const auto* split = node.op.as<Split>()) {
    sunk.op = with_axis_mapped(*split, permutation);
  } else if (const auto* softmax = node.op.as<Softmax>()) {
    sunk.op = with_axis_mapped(*softmax, permutation);
    return sunk.op.as<Softmax>()->axis == permutation.size() - 1;
  } else if (const auto* arg = node.op.as<ArgReduce>()) {
    sunk.op = with_axis_mapped(*arg, permutation);
    if (!arg->keep_dims) sunk.permutation = without_axes(permutation, {sunk.op.as<ArgReduce>()->axis});
  } else if (const auto* reduce = node.op.as<Reduce>()) {
    const std::optional<Ints> axes = reduce->axes(operands);
    if (!axes) return false;
    sunk.inputs = {sunk.inputs[0], r.ints(map_axes(*axes, permutation))};
    if (!reduce->keep_dims) sunk.permutation = without_axes(permutation, map_axes(*axes, permutation));
  } else if (const auto* resize = node.op.as<Resize>()) {
    Resize moved = *resize;
    moved.axes = map_axes(resize->axes.empty() ? Ints::iota(permutation.size()) : resize->axes, permutation);
    sunk.op = moved;
  } else if (node.op.is<Slice>()) {
    const std::optional<Ints> starts = operands.ints(1);
    return map_axes_operand(r, operands, Slice::kAxes, starts ? std::optional<Index>(starts->size()) : std::nullopt,
                            sunk);
  } else {
    return node.op.is<Pad>() && map_axes_operand(r, operands, Pad::kAxes, permutation.size(), sunk);
  }
  return true;
}

/// Some consecutive axes of a view's input, and the consecutive axes of its output that hold the same elements.
struct AxisGroup {
  Ints from;
  Ints to;
};

/// Axes of size 1 are in no group. Absent where symbols hide the grouping.
std::optional<std::vector<AxisGroup>> group_axes(const Shape& from, const Shape& to) {
  std::vector<AxisGroup> groups;
  int i = 0;
  int j = 0;
  Index left = 1;
  Index right = 1;
  while (true) {
    while (i < from.size() && from[i] == 1) ++i;
    while (j < to.size() && to[j] == 1) ++j;
    if (left == right) {
      if (i == from.size() || j == to.size()) break;
      groups.push_back({{i}, {j}});
      left = from[i++];
      right = to[j++];
    } else if (left < right ? i == from.size() : j == to.size()) {
      return std::nullopt;
    } else if (left < right) {
      if (left <= 0 || from[i] <= 0) return std::nullopt;
      groups.back().from.push_back(i);
      left *= from[i++];
    } else {
      if (right <= 0 || to[j] <= 0) return std::nullopt;
      groups.back().to.push_back(j);
      right *= to[j++];
    }
  }
  return i == from.size() && j == to.size() ? std::optional(groups) : std::nullopt;
}

/// Completes an order of the axes that are not of size 1. Those that are keep their places.
Ints with_unit_axes(Ints order, const Shape& shape) {
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) order.insert(axis, axis);
  }
  return order;
}

}  // namespace

/// Two transposes in a row are one, and two alike of one tensor are one too.
bool merge_transposes(Rewriter& r, const Node& node) {
  const auto* outer = node.op.as<Transpose>();
  if (outer == nullptr) return false;
  const Graph& graph = r.graph();
  const ValueId y = node.outputs[0];
  if (const auto* inner = graph.producer_as<Transpose>(node.inputs[0])) {
    const Transpose both{permute(inner->permutation, outer->permutation)};
    return r.replace(y, r.rebuild(node, both, {graph.producer(node.inputs[0])->inputs[0]}));
  }
  const std::vector<Use>& uses = graph.value(node.inputs[0]).uses;
  for (const Use& use : std::span(uses).first(std::min<std::size_t>(2 * kReach, uses.size()))) {
    const ValueId twin = graph.node(use.node).op.is<Transpose>() ? graph.node(use.node).outputs[0] : y;
    if (twin != y && is_transposed(graph, twin, outer->permutation) && r.type(twin).element() == r.type(y).element()) {
      return r.replace(y, twin);
    }
  }
  return false;
}

bool sink_transpose(Rewriter& r, const Node& node) {
  const Graph& graph = r.graph();
  if (node.input(0) == kNoValue || r.times_rewritten(node) >= kMostRewrites) return false;
  Sunk sunk{node.op, node.inputs, {}};
  if (is_elementwise(node.op) || node.op.is<Concat>()) {
    const std::optional<Ints> permutation = common_permutation(graph, node);
    if (!permutation) return stays_before(r, node, "the node that reads it has other inputs in another layout");
    sunk.permutation = *permutation;
    for (ValueId& input : sunk.inputs) input = untransposed(r, input, *permutation);
    if (const auto* concat = node.op.as<Concat>()) sunk.op = with_axis_mapped(*concat, *permutation);
  } else if (const auto* transpose = graph.producer_as<Transpose>(node.inputs[0])) {
    sunk.permutation = transpose->permutation;
    sunk.inputs[0] = graph.producer(node.inputs[0])->inputs[0];
    if (!map_named_axes(r, node, sunk)) return stays_before(r, node, "the node that reads it needs this layout");
  } else {
    return false;
  }
  std::vector<Element> elements;
  for (const ValueId output : node.outputs) elements.push_back(graph.type(output).element());
  std::vector<ValueId> outputs = r.add_many(sunk.op, sunk.inputs, elements);
  for (ValueId& output : outputs) output = r.add(Transpose{sunk.permutation}, {output});
  for (std::size_t i = 0; i < outputs.size(); ++i) r.replace(node.outputs[i], outputs[i]);
  return true;
}

/// Transpose(Reshape(Transpose(x))) needs one transpose only, if either of them keeps together the axes that the
/// Reshape merges or splits. This is how a channel shuffle, or a patch embedding, loses its layout changes.
bool sink_transpose_through_view(Rewriter& r, const Node& node) {
  const Graph& graph = r.graph();
  const Node* view = node.op.is<Transpose>() ? graph.producer(node.inputs[0]) : nullptr;
  if (view == nullptr || !view->op.traits().view || !graph.is_only_use(node.inputs[0])) return false;
  const auto* inner = graph.producer_as<Transpose>(view->inputs[0]);
  const TensorType& middle = graph.type(node.inputs[0]);
  if (inner == nullptr || !middle.ranked || middle.element() != graph.type(view->inputs[0]).element()) return false;
  ValueId x = graph.producer(view->inputs[0])->inputs[0];
  auto groups = group_axes(graph.type(view->inputs[0]).shape, middle.shape);
  if (!groups) return false;
  for (AxisGroup& group : *groups) group.from = permute(inner->permutation, group.from);
  const Ints& outer = node.op.as<Transpose>()->permutation;
  const auto joined = [&](Ints AxisGroup::* side) {
    Ints axes;
    for (const AxisGroup& group : *groups) axes.append(group.*side);
    return axes;
  };
  std::ranges::sort(*groups, {}, [](const AxisGroup& group) { return group.from[0]; });
  const bool needs_inner = !std::ranges::is_sorted(joined(&AxisGroup::from));
  if (needs_inner) {
    // Then the outer transpose has to go, so the groups are put in its order.
    std::ranges::sort(*groups, {},
                      [places = inverse_permutation(outer)](const AxisGroup& group) { return places[group.to[0]]; });
    x = r.add(Transpose{with_unit_axes(joined(&AxisGroup::from), graph.type(x).shape)}, {x});
  }
  const Ints order = with_unit_axes(joined(&AxisGroup::to), middle.shape);
  const Transpose rest{permute(inverse_permutation(order), outer)};
  ValueId y = kNoValue;
  if (rest.is_view_of(permute(middle.shape, order))) {
    y = reshape_to(r, x, permute(middle.shape, outer));
  } else if (const ValueId reshaped = needs_inner ? kNoValue : reshape_to(r, x, permute(middle.shape, order));
             reshaped != kNoValue) {
    y = r.add(rest, {reshaped});
  }
  return y != kNoValue && r.type(y).element() == r.type(node.outputs[0]).element() && r.replace(node.outputs[0], y);
}

/// A MatMul can read its second operand transposed, and a shape can be permuted in place of its tensor.
bool fold_transpose_into_reader(Rewriter& r, const Node& node) {
  const Graph& graph = r.graph();
  const ValueId operand = node.op.is<MatMul>() ? node.inputs[1] : node.op.is<ShapeOf>() ? node.inputs[0] : kNoValue;
  const auto* transpose = graph.producer_as<Transpose>(operand);
  if (transpose == nullptr) return false;
  const ValueId x = graph.producer(operand)->inputs[0];
  if (const auto* shape_of = node.op.as<ShapeOf>()) {
    const ValueId axes = r.ints(shape_of->select(transpose->permutation));
    return r.replace(node.outputs[0], r.add(Gather{}, {r.add(ShapeOf{}, {x}), axes}));
  }
  const int rank = transpose->permutation.size();
  if (rank < 2) return false;
  // Where the depth axis ends up innermost, what is left of the transpose moves whole rows, or nothing.
  Ints rest = transpose->permutation;
  std::swap(rest[rank - 2], rest[rank - 1]);
  if (rest.back() != rank - 1) return false;
  MatMul product = *node.op.as<MatMul>();
  product.transpose_b = !product.transpose_b;
  Builder::Inputs inputs = node.inputs;
  inputs[1] = r.add(Transpose{rest}, {x});
  return r.replace(node.outputs[0], r.rebuild(node, product, inputs));
}

}  // namespace ulna::rules
