#include "backends/opencl/context.hpp"

#include "backends/opencl/step_launches.hpp"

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
  narrow_count(type(id).size());
  const Node* producer = graph().producer(id);
  return {.element = is_narrowed[id] ? Element{DType::Float16} : type(id).element(),
          .value = id,
          .arithmetic = producer != nullptr ? producer->arithmetic : Arithmetic::Onnx};
}

View Context::rows(ValueId id) const {
  View view = dense(id);
  view.strided = true;
  view.rows = type(id).size() / columns_of(type(id).shape);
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

bool computes_as_float(const Element& element) {
  return (element.quant || is_float(element.dtype)) && has_code({}, element);
}

std::string decline_unless_reals(const DeviceFacts& /*facts*/, const Graph& graph, const Node& node) {
  const bool takes = computes_as_float(graph.type(node.inputs[0])) && computes_as_float(graph.type(node.outputs[0]));
  return takes ? "" : no_kernel_for_types(graph, node);
}

}  // namespace ulna::opencl
