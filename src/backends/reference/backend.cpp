#include "backends/reference/backend.hpp"

#include "backends/reference/kernels.hpp"

namespace ulna::reference {
namespace {

Step lower_node(const Lowering& lowering, NodeId id) {
  const Node& node = lowering.node(id);
  Step step{.name = "reference", .nodes = {id}, .reads = {}, .writes = {}};
  std::vector<TensorType> input_types;
  std::vector<TensorType> output_types;
  for (const ValueId input : node.inputs) {
    step.reads.push_back({input});
    input_types.push_back(input == kNoValue ? TensorType() : lowering.type(input));
  }
  for (const ValueId output : node.outputs) {
    step.writes.push_back({output});
    output_types.push_back(lowering.type(output));
  }
  step.kernel = make_kernel([&node, input_types, output_types](const Frame& frame) {
    std::vector<Operand> inputs(input_types.size());
    std::vector<Result> outputs(output_types.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (node.inputs[i] != kNoValue) inputs[i] = {&input_types[i], frame.read(node.inputs[i])};
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) outputs[i] = {&output_types[i], frame.write(node.outputs[i])};
    compute(node.op, Call(inputs, outputs, node.arithmetic));
  });
  return step;
}

}  // namespace

void ReferenceBackend::lower(Lowering& lowering, std::span<const NodeId> run) const {
  for (const NodeId id : run) lowering.add(lower_node(lowering, id));
}

}  // namespace ulna::reference
