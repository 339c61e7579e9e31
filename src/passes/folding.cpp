// Computes at compile time what depends on constants and known sizes alone.
#include "backends/reference/kernels.hpp"
#include "graph/ops/elementwise.hpp"
#include "graph/ops/matmul.hpp"
#include "graph/ops/movement.hpp"
#include "graph/ops/views.hpp"
#include "passes/rules.hpp"

namespace ulna::rules {
namespace {

/// A result may have this many more elements than the operands. A larger fill or broadcast is cheaper to run than to
/// keep.
constexpr Index kMostGrowth = Index{1} << 20;

bool is_foldable(const Graph& graph, const Node& node) {
  if (node.op.traits().host) return false;
  Index room = kMostGrowth;
  for (const ValueId input : node.inputs) {
    if (input == kNoValue) continue;
    if (graph.constant(input) == nullptr) return false;
    room += graph.type(input).size();
  }
  for (const ValueId output : node.outputs) {
    if (!graph.type(output).is_static()) return false;
    room -= graph.type(output).size();
  }
  return room >= 0;
}

bool fold(Rewriter& r, const Node& node) {
  const Graph& graph = r.graph();
  const TensorType& first = graph.type(node.outputs[0]);
  if (node.op.traits().view && first.dtype == graph.type(node.inputs[0]).dtype) {
    const Tensor view = graph.constant(node.inputs[0])->reshaped(first.shape.to_vector());
    return r.replace(node.outputs[0], r.constant(view, first.quant));
  }
  std::vector<const TensorType*> types;
  types.reserve(node.outputs.size());
  for (const ValueId output : node.outputs) types.push_back(&graph.type(output));
  const std::vector<Tensor> results = reference::evaluate(node.op, node.arithmetic, graph.operands(node.inputs), types);
  for (std::size_t i = 0; i < results.size(); ++i) r.replace(node.outputs[i], r.constant(results[i], types[i]->quant));
  return true;
}

bool dequantizes(const Graph& graph, const Node& node) {
  return node.op.is<Convert>() && graph.type(node.inputs[0]).quant && !graph.type(node.outputs[0]).quant;
}

/// A MatMul reads such weights where they lie in the file.
bool transposes_weights(const Graph& graph, const Node& node) {
  if (!node.op.is<Transpose>() || node.op.as<Transpose>()->permutation != Ints{1, 0}) return false;
  const Value& result = graph.value(node.outputs[0]);
  return result.output_uses == 0 && std::ranges::all_of(result.uses, [&](const Use& use) {
           return use.input == 1 && graph.node(use.node).op.is<MatMul>();
         });
}

}  // namespace

bool fold_constants(Rewriter& r, const Node& node) {
  const Graph& graph = r.graph();
  return is_foldable(graph, node) && !dequantizes(graph, node) && !transposes_weights(graph, node) && fold(r, node);
}

bool fold_dequantized_constants(Rewriter& r, const Node& node) {
  return dequantizes(r.graph(), node) && is_foldable(r.graph(), node) && fold(r, node);
}

/// Shape arithmetic whose result inference has worked out, though the tensor that it measures is not constant.
bool fold_known_shapes(Rewriter& r, const Node& node) {
  if (node.outputs.size() != 1) return false;
  const Value& result = r.graph().value(node.outputs[0]);
  if (!result.contents || !is_known(*result.contents) || result.type.quant) return false;
  return r.replace(node.outputs[0], r.constant(tensor_of_ints(result.type.dtype, result.type.shape, *result.contents)));
}

/// Reshape(x, Concat(ShapeOf(x)[0], 12, 64)) -> Reshape(x, [0, 12, 64]). Less is left to do for each new shape.
bool fold_reshape_target(Rewriter& r, const Node& node) {
  if (!node.op.is<Reshape>() || r.graph().constant(node.inputs[1]) != nullptr) return false;
  const TensorType& result = r.type(node.outputs[0]);
  if (!result.ranked || result.element() != r.type(node.inputs[0]).element()) return false;
  const ValueId reshaped = reshape_to(r, node.inputs[0], result.shape);
  return reshaped != kNoValue && r.replace(node.outputs[0], reshaped);
}

}  // namespace ulna::rules
