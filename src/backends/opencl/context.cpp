#include "backends/opencl/context.hpp"

namespace ulna::opencl {
namespace {

/// Stands for weights in a plan that never runs.
class Unallocated final : public DeviceMemory {
 public:
  explicit Unallocated(Index bytes) : bytes_(bytes) {}
  Index size() const override { return bytes_; }

 private:
  Index bytes_;
};

}  // namespace

View Context::dense(ValueId id) const {
  narrow_index(type(id).size());
  const Node* producer = graph().producer(id);
  return {.element = is_narrowed[id] ? Element{DType::Float16} : type(id).element(),
          .value = id,
          .arithmetic = producer != nullptr ? producer->arithmetic : Arithmetic::Onnx};
}

View Context::rows(ValueId id) const {
  View view = dense(id);
  view.strided = true;
  return view;
}

View Context::packed(const WeightStore::Key& key, DType dtype, Index count, FunctionRef<void(std::byte*)> fill) const {
  const Index bytes = checked_mul(count, width_of(dtype));
  if (!lowering.weights().only_counts()) return {.element = {dtype}, .memory = constants.packed(key, bytes, fill)};
  lowering.weights().count(key, bytes, WeightStore::Side::Device);
  return {.element = {dtype}, .memory = std::make_shared<const Unallocated>(bytes)};
}

void Context::add(std::string_view name, std::vector<NodeId> nodes, std::vector<Choice> choices, Index scratch) const {
  lowering.add(make_step(driver, name, std::move(nodes), std::move(choices), scratch));
}

void Context::add(std::string_view name, std::vector<NodeId> nodes, Choice choice) const {
  std::vector<Choice> choices;
  choices.push_back(std::move(choice));
  add(name, std::move(nodes), std::move(choices));
}

std::string no_kernel_for_types(const Graph& graph, const Node& node) {
  std::string types;
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.inputs[i] == kNoValue || node.op.is_shape_operand(i)) continue;
    types += (types.empty() ? "" : ", ") + to_string(TensorType(graph.type(node.inputs[i]).element()));
  }
  return fmt::format("it has no kernel for this {} from {} to {}", node.op.name(), types,
                     TensorType(graph.type(node.outputs[0]).element()));
}

bool computes_as_float(const Element& element) {
  return (element.quant || is_float(element.dtype)) && has_code({}, element);
}

std::string decline_unless_reals(const DeviceFacts& /*facts*/, const Graph& graph, const Node& node) {
  const bool takes = computes_as_float(graph.type(node.inputs[0])) && computes_as_float(graph.type(node.outputs[0]));
  return takes ? "" : no_kernel_for_types(graph, node);
}

}  // namespace ulna::opencl
