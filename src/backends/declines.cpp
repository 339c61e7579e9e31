#include "backends/declines.hpp"

namespace ulna {

std::string no_kernel_for_types(const Graph& graph, const Node& node) {
  std::string types;
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i] == kNoValue || node.op.is_shape_operand(i)) continue;
    types += (types.empty() ? "" : ", ") + to_string(TensorType(graph.type(node.inputs[i]).element()));
  }
  return fmt::format("it has no kernel for this {} from {} to {}", node.op.name(), types,
                     TensorType(graph.type(node.outputs[0]).element()));
}

std::string decline_zero_points_of_x(const Graph& graph, const Node& node) {
  const ValueId id = node.input(2);
  const bool has_one = id == kNoValue || (graph.type(id).ranked && graph.type(id).size() == 1);
  return has_one ? "" : "it takes one zero point for all of its input";
}

}  // namespace ulna
