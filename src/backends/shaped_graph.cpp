#include "backends/shaped_graph.hpp"

#include "core/budget.hpp"

namespace ulna {

ShapedGraph::ShapedGraph(const Graph& graph) : graph_(graph), computed_(graph.value_count()) {
  values_.reserve(graph.value_count());
  for (ValueId id = 0; id < graph.value_count(); ++id)
    values_.push_back({&graph.type(id), graph.value(id).constant.data()});
  types_.reserve(graph.value_count());
  std::size_t operand_count = 0;
  for (const Node& node : graph.nodes()) operand_count += node.inputs.size();
  operands_.reserve(operand_count);
  first_operand_.reserve(graph.node_count());
}

TensorType& ShapedGraph::own_type(ValueId id) {
  values_[id].type = &types_.emplace_back(graph_.type(id).element());
  return types_.back();
}

void ShapedGraph::set_shape(ValueId input, const Shape& shape) {
  TensorType& type = own_type(input);
  type.shape = shape;
  type.ranked = true;
}

void ShapedGraph::set_data(ValueId id, Tensor tensor) {
  computed_[id] = std::move(tensor);
  values_[id].data = computed_[id].data();
}

void ShapedGraph::infer(NodeId id) {
  const Node& n = node(id);
  first_operand_.push_back(operands_.size());
  for (const ValueId input : n.inputs) operands_.push_back(input == kNoValue ? Operand{} : values_[input]);
  outputs_.clear();
  for (const ValueId output : n.outputs) outputs_.push_back(&own_type(output));
  Inference io(operands(id).list(), outputs_, n.bodies);
  n.op.infer(io);
  for (const TensorType* type : outputs_) {
    require(type->is_static(), "its output's shape cannot be worked out");
    check_tensor_bytes(type->byte_size());
  }
}

}  // namespace ulna
