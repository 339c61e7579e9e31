// A strided 1x1 convolution skips most of its input. Where nothing else reads that input, its producers can skip
// those cells too: a residual block before a stage of ResNet v1 then does a quarter of the work.
#include "graph/ops/conv.hpp"
#include "graph/ops/elementwise.hpp"
#include "graph/ops/movement.hpp"
#include "passes/rules.hpp"

namespace ulna::rules {
namespace {

/// How many elementwise nodes may lie between two convolutions.
constexpr int kReach = 3;

/// The window of a Conv whose weights have a known size.
std::optional<WindowGeometry> window_of(const Graph& graph, const Node& node) {
  if (!node.op.is<Conv>() || !graph.type(node.inputs[0]).ranked || !graph.type(node.inputs[1]).is_static())
    return std::nullopt;
  const std::vector<Operand> operands = graph.operands(node.inputs);
  return node.op.as<Conv>()->geometry(Operands(operands)).window;
}

/// The strides of an unpadded 1x1 convolution, if any is above 1. A Same mode never pads such a kernel.
std::optional<Ints> skipping_strides(const Graph& graph, const Node& node) {
  const std::optional<WindowGeometry> g = window_of(graph, node);
  if (!g || g->taps() != 1 || std::ranges::max(g->strides) == 1) return std::nullopt;
  if (std::ranges::max(g->before) > 0 || std::ranges::max(g->after) > 0) return std::nullopt;
  return g->strides;
}

/// A Conv whose strides can be multiplied. A Same mode's padding depends on the input's size, unless the stride is 1.
bool takes_stride(const Graph& graph, const Node& node) {
  const std::optional<WindowGeometry> g = window_of(graph, node);
  if (!g) return false;
  const Window& window = node.op.as<Conv>()->window;
  return !window.ceil_mode && (window.padding == Padding::Explicit || std::ranges::max(g->strides) == 1);
}

/// An elementwise node whose inputs either have every axis, or do not reach the spatial ones.
bool passes_stride_on(const Graph& graph, const Node& node) {
  if (!node.op.is<Unary>() && !node.op.is<Clamp>() && !node.op.is<Binary>()) return false;
  return std::ranges::all_of(node.inputs, [&](ValueId id) {
    const TensorType& type = graph.type(id);
    return type.ranked && (type.rank() <= 1 || type.rank() == graph.type(node.outputs[0]).rank());
  });
}

/// Whether skipping cells of the value saves a convolution some work.
bool gains(const Graph& graph, ValueId id, int reach) {
  const Node* node = graph.producer(id);
  if (node == nullptr) return false;
  if (takes_stride(graph, *node)) return true;
  return reach > 0 && passes_stride_on(graph, *node) && std::ranges::any_of(node->inputs, [&](ValueId input) {
           return graph.is_only_use(input) && gains(graph, input, reach - 1);
         });
}

ValueId slice_every(Rewriter& r, ValueId id, const Ints& strides) {
  const Ints axes = Ints::iota(strides.size() + 1).slice(1, strides.size() + 1);
  return r.add(Slice{}, {id, r.ints(Ints::filled(axes.size(), 0)), r.ints(Ints::filled(axes.size(), kMaxElements)),
                         r.ints(axes), r.ints(strides)});
}

/// Computes every `strides`-th cell of a value that `gains`.
ValueId subsample(Rewriter& r, ValueId id, const Ints& strides, int reach) {
  const Graph& graph = r.graph();
  const Node& node = *graph.producer(id);
  Builder::Inputs inputs = node.inputs;
  if (std::optional<WindowGeometry> g = window_of(graph, node)) {
    Conv conv = *node.op.as<Conv>();
    for (int axis = 0; axis < g->rank(); ++axis) {
      if (conv.window.padding != Padding::Explicit) conv.window.share_padding(*g, axis, g->extent(axis) - 1);
      g->strides[axis] *= strides[axis];
    }
    conv.window = {.strides = g->strides, .dilations = g->dilations, .before = g->before, .after = g->after};
    return r.rebuild(node, conv, inputs);
  }
  for (ValueId& input : inputs) {
    if (graph.type(input).rank() <= 1) continue;
    const bool goes_on = graph.is_only_use(input) && gains(graph, input, reach - 1);
    input = goes_on ? subsample(r, input, strides, reach - 1) : slice_every(r, input, strides);
  }
  return r.rebuild(node, node.op, inputs);
}

}  // namespace

bool hoist_stride(Rewriter& r, const Node& node) {
  const Graph& graph = r.graph();
  const std::optional<Ints> strides = skipping_strides(graph, node);
  if (!strides) return false;
  const Value& x = graph.value(node.inputs[0]);
  const auto skips_alike = [&](const Use& use) {
    return use.input == 0 && skipping_strides(graph, graph.node(use.node)) == strides;
  };
  if (x.output_uses > 0 || !gains(graph, node.inputs[0], kReach) || !std::ranges::all_of(x.uses, skips_alike))
    return false;
  const std::vector<Use> readers = x.uses;
  const ValueId fewer = subsample(r, node.inputs[0], *strides, kReach);
  std::vector<ValueId> results;
  for (const Use& use : readers) {
    const Node& reader = graph.node(use.node);
    Conv conv = *reader.op.as<Conv>();
    conv.window = {};
    Builder::Inputs inputs = reader.inputs;
    inputs[0] = fewer;
    results.push_back(r.rebuild(reader, conv, inputs));
  }
  for (std::size_t i = 0; i < readers.size(); ++i) r.replace(graph.node(readers[i].node).outputs[0], results[i]);
  return true;
}

}  // namespace ulna::rules
