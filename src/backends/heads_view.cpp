#include "backends/heads_view.hpp"

#include <cmath>
#include <utility>

#include "graph/ops/elementwise.hpp"
#include "graph/ops/movement.hpp"
#include "graph/ops/views.hpp"

namespace ulna {
namespace {

/// Where the elements of a dense tensor of `shape` lie in another.
struct Placing {
  Shape shape;
  Ints strides;
  Index offset = 0;
};

/// Without the axes of size 1, and with neighbours joined where they run on.
Placing simplified(const Placing& placing) {
  Placing result{{}, {}, placing.offset};
  for (int i = 0; i < placing.shape.size(); ++i) {
    if (placing.shape[i] == 1) continue;
    if (!result.shape.empty() && result.strides.back() == placing.strides[i] * placing.shape[i]) {
      result.shape.back() *= placing.shape[i];
      result.strides.back() = placing.strides[i];
    } else {
      result.shape.push_back(placing.shape[i]);
      result.strides.push_back(placing.strides[i]);
    }
  }
  return result;
}

/// The view's elements in `other`. Absent unless each of its axes stays within one of the placing's.
std::optional<HeadsView> moved(const HeadsView& view, const Placing& given, ValueId other) {
  const Placing placing = simplified(given);
  const Ints dense = strides_of(placing.shape);
  HeadsView result{other, placing.offset, view.shape, view.strides};
  Ints reach;
  for (int i = 0; i < dense.size(); ++i) {
    reach.push_back(view.offset / dense[i] % placing.shape[i]);
    result.offset += reach[i] * placing.strides[i];
  }
  for (int axis = 0; axis < view.shape.size(); ++axis) {
    const Index stride = view.strides[axis];
    if (view.shape[axis] == 1 || stride == 0) continue;
    int i = 0;
    while (dense[i] > stride) ++i;
    reach[i] += (view.shape[axis] - 1) * (stride / dense[i]);
    if (stride % dense[i] != 0 || reach[i] >= placing.shape[i]) return std::nullopt;
    result.strides[axis] = stride / dense[i] * placing.strides[i];
  }
  return result;
}

/// The same where each `group` of neighbouring heads turns out to be one.
std::optional<HeadsView> moved_and_shared(HeadsView view, const Placing& placing, ValueId other, Index group) {
  if (view.shape[1] % group != 0) return std::nullopt;
  view.shape.push_back(group);
  view.strides.push_back(view.strides[1]);
  view.shape[1] /= group;
  view.strides[1] *= group;
  std::optional<HeadsView> result = moved(view, placing, other);
  if (!result || result->strides.back() != 0) return std::nullopt;
  result->shape.pop_back();
  result->strides.pop_back();
  return result;
}

/// Where a node's output lies in its first input, if the node only picks elements of that, in forward steps.
std::optional<Placing> placing_of(const Lowering& lowering, NodeId id, ValueId output) {
  const Node& node = lowering.node(id);
  const Shape& x = lowering.type(node.inputs[0]).shape;
  const Shape& y = lowering.type(output).shape;
  if (node.op.traits().view) return Placing{y, strides_of(y)};
  if (const auto* transpose = node.op.as<Transpose>())
    return Placing{y, permute(strides_of(x), transpose->permutation)};
  if (node.op.is<Expand>()) return Placing{y, broadcast_strides(x, y)};
  Placing placing{y, strides_of(x)};
  if (const auto* split = node.op.as<Split>()) {
    const int axis = normalize_axis(split->axis, x.size());
    for (std::size_t i = 0; node.outputs[i] != output; ++i)
      placing.offset += lowering.type(node.outputs[i]).shape[axis] * placing.strides[axis];
    return placing;
  }
  if (!node.op.is<Slice>()) return std::nullopt;
  const Slice::Ranges ranges = Slice::ranges(lowering.shaped().operands(id));
  if (ranges.steps != Ints::filled(x.size(), 1)) return std::nullopt;
  placing.offset = dot(ranges.starts, placing.strides);
  return placing;
}

/// Whether a node leaves every element in its place, so that it is the runtime's and in no step.
bool moves_nothing(const Lowering& lowering, const Node& node) {
  const TensorType& x = lowering.type(node.inputs[0]);
  if (const auto* transpose = node.op.as<Transpose>()) return transpose->is_view_of(x.shape);
  return node.op.traits().view || (node.op.is<Expand>() && x.size() == lowering.type(node.outputs[0]).size());
}

/// A ShapeOf never runs, so it does not count.
Use only_use_of_elements(const Graph& graph, ValueId id) {
  const std::vector<Use>& uses = graph.value(id).uses;
  const auto reads = [&](const Use& use) { return !graph.node(use.node).op.is<ShapeOf>(); };
  const bool is_only = graph.value(id).output_uses == 0 && std::ranges::count_if(uses, reads) == 1;
  return is_only ? *std::ranges::find_if(uses, reads) : Use{kNoNode, 0};
}

bool has_rows(const HeadsView& view) { return view.shape[3] == 1 || view.strides[3] == 1; }

}  // namespace

HeadsView HeadsView::of(const Lowering& lowering, ValueId value, const Ints& order) {
  Shape shape = lowering.type(value).shape;
  while (shape.size() < 4) shape.insert(0, 1);
  return {value, 0, permute(shape, order), permute(strides_of(shape), order)};
}

std::optional<float> known_scalar(const Lowering& lowering, ValueId id) {
  const void* data = lowering.shaped().data(id);
  const TensorType& type = lowering.type(id);
  return data != nullptr && type.is_float32() && type.size() == 1 ? std::optional(load_element<float>(data, 0))
                                                                  : std::nullopt;
}

std::optional<ScalarFactor> scalar_factor(const Lowering& lowering, const Node& node) {
  const auto* binary = node.op.as<Binary>();
  if (binary == nullptr || !binary->clamp.is_unbounded()) return std::nullopt;
  const bool multiplies = binary->kind == Binary::Kind::Mul;
  if (!multiplies && binary->kind != Binary::Kind::Div) return std::nullopt;
  const int side = multiplies && known_scalar(lowering, node.inputs[0]) ? 0 : 1;
  const std::optional<float> scalar = known_scalar(lowering, node.inputs[side]);
  if (!scalar || !std::isnormal(*scalar)) return std::nullopt;
  return ScalarFactor{node.inputs[1 - side], multiplies ? *scalar : 1 / *scalar};
}

void trace_to_source(const Lowering& lowering, HeadsView& view, const Tracing& tracing, std::vector<NodeId>& nodes) {
  const Graph& graph = lowering.graph();
  HeadsView at = view;
  float scale = 1;
  std::vector<NodeId> passed;
  for (bool is_alone = true; graph.producer(at.value) != nullptr && lowering.shaped().data(at.value) == nullptr;) {
    const NodeId id = graph.value(at.value).producer;
    const Node& node = lowering.node(id);
    const bool is_open = lowering.is_open(id);
    is_alone &= only_use_of_elements(graph, at.value).node != kNoNode && node.outputs.size() == 1;
    // The input of a node that is in another step may never be stored. Nor may that of a factor that is left open.
    if (const auto factor = is_open && is_alone && tracing.scale ? scalar_factor(lowering, node) : std::nullopt) {
      at.value = factor->of;
      scale *= factor->factor;
    } else {
      if (node.input(0) == kNoValue || !lowering.type(node.inputs[0]).is_float32()) return;
      if (!is_open && !node.op.is<Slice>() && !node.op.is<Split>() && !moves_nothing(lowering, node)) return;
      const std::optional<Placing> placing = placing_of(lowering, id, at.value);
      if (!placing) return;
      std::optional<HeadsView> next = moved(at, *placing, node.inputs[0]);
      if (!next && tracing.shares_heads && node.op.is<Expand>()) {
        const Index group = lowering.type(at.value).size() / lowering.type(node.inputs[0]).size();
        next = moved_and_shared(at, *placing, node.inputs[0], group);
      }
      if (!next) return;
      at = *next;
    }
    if (is_open && is_alone) passed.push_back(id);
    if (tracing.in_rows && !has_rows(at)) continue;
    view = at;
    nodes.insert(nodes.end(), passed.begin(), passed.end());
    passed.clear();
    if (tracing.scale != nullptr) *tracing.scale *= std::exchange(scale, 1);
  }
}

void trace_to_target(const Lowering& lowering, HeadsView& view, std::vector<NodeId>& nodes) {
  for (HeadsView at = view;;) {
    const Use use = only_use_of_elements(lowering.graph(), at.value);
    if (use.node == kNoNode) return;
    const Node& node = lowering.node(use.node);
    if (use.input != 0 || !lowering.type(node.outputs[0]).is_float32()) return;
    if (moves_nothing(lowering, node)) {
      at.value = node.outputs[0];
      continue;
    }
    const auto* transpose = node.op.as<Transpose>();
    if (transpose == nullptr || !lowering.is_open(use.node)) return;
    const Ints strides = strides_of(lowering.type(node.outputs[0]).shape);
    const std::optional<HeadsView> next =
        moved(at, {lowering.type(at.value).shape, permute(strides, inverse_permutation(transpose->permutation))},
              node.outputs[0]);
    if (!next || !has_rows(*next)) return;
    view = at = *next;
    nodes.push_back(use.node);
  }
}

}  // namespace ulna
