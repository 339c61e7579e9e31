#include "facts.hpp"

#include "graph/ops/attention.hpp"
#include "graph/ops/conv.hpp"
#include "graph/ops/matmul.hpp"
#include "runtime/api.hpp"

namespace ulna::bench {
namespace {

Index multiplications_of(const Graph& graph, const Node& node) {
  const auto shape = [&](ValueId id) -> const Shape& {
    require(graph.type(id).is_static(), "{} has a size that is not fixed", describe(node));
    return graph.type(id).shape;
  };
  const std::vector<Operand> operands = graph.operands(node.inputs);
  if (node.op.is<Conv>() || node.op.is<ConvTranspose>()) {
    // Every weight is used once at each position of the output or, if transposed, of the input.
    const Shape& positions = shape(node.op.is<Conv>() ? node.outputs[0] : node.inputs[0]);
    return element_count(positions) / positions.back() * element_count(shape(node.inputs[1]));
  }
  if (const auto* product = node.op.as<MatMul>()) {
    return element_count(shape(node.outputs[0])) * product->geometry(Operands(operands)).k;
  }
  if (const auto* attention = node.op.as<Attention>()) {
    const Index keys = Attention::geometry(shape(node.inputs[1]), attention->key_layout).length;
    return (element_count(shape(node.inputs[0])) + element_count(shape(node.outputs[0]))) * keys;
  }
  return 0;
}

Index most_live_bytes(const Schedule& schedule) {
  Index most = 0;
  for (const Stage& stage : schedule.stages) {
    for (const Schedule& body : stage.bodies) most = std::max(most, most_live_bytes(body));
    if (!stage.planned) continue;
    for (const auto& entry : stage.planned->plans.entries()) most = std::max(most, entry->plan.live_bytes);
  }
  return most;
}

}  // namespace

ByKind count_operations(const Model& model) {
  Options options{.optimize = false};
  for (const TensorInfo& input : model.inputs()) {
    for (const Dimension& dimension : input.shape.value_or(std::vector<Dimension>())) {
      options.shapes[input.name].push_back(std::max<Index>(1, dimension.size));
    }
  }
  const Program program = compile(model, options);
  const Graph& graph = *program.impl().schedule.graph;
  ByKind count;
  for (const Node& node : graph.nodes()) {
    const auto operations = static_cast<double>(2 * multiplications_of(graph, node));
    if (operations > 0) (graph.type(node.inputs[0]).quant ? count.integers : count.floats) += operations;
  }
  return count;
}

Index most_live_bytes(const Program& program) { return most_live_bytes(program.impl().schedule); }

}  // namespace ulna::bench
