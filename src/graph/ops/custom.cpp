#include "graph/ops/custom.hpp"

#include "graph/describe.hpp"

namespace ulna {
namespace {

CustomNode infer_outputs(const CustomOperator& functions, CustomNode node, const Operands& inputs) {
  for (int i = 0; i < inputs.count(); ++i) {
    if (inputs.has(i)) require(inputs.type(i).is_tensor(), "input {} is {}, but must be a tensor", i, inputs.type(i));
    node.inputs.push_back(inputs.has(i) ? info_of("", inputs.type(i)) : TensorInfo{});
  }
  const std::size_t count = node.outputs.size();
  if (functions.infer) functions.infer(node);
  require(node.outputs.size() == count, "its infer function gives {} outputs, but the node has {}", node.outputs.size(),
          count);
  return node;
}

}  // namespace

void Custom::infer(Inference& io) const {
  const CustomNode node = infer_outputs(functions, declared, io);
  for (int i = 0; i < io.output_count(); ++i) {
    const TensorInfo& output = node.outputs[i];
    require(output.dtype == io.output(i).dtype, "its infer function gave output {} as {}, and now as {}", i,
            io.output(i).dtype, output.dtype);
    if (!output.shape) continue;
    Shape shape;
    for (const Dimension& dim : *output.shape) shape.push_back(dim.dynamic || dim.size < 0 ? unknown_dim() : dim.size);
    element_count(shape);
    io.set_shape(i, shape);
  }
}

TensorType guess_custom_output(const Builder& builder, const Builder::Inputs& inputs) {
  if (inputs.empty() || inputs[0] == kNoValue) return {};
  TensorType type = builder.type(inputs[0]);
  type.quant = nullptr;
  return type;
}

std::vector<ValueId> add_custom(Builder& builder, const CustomOperator& functions, CustomSource source) {
  require(static_cast<bool>(functions.run), "the custom operator has no run function");
  CustomNode declared{.name = std::move(source.name), .attributes = std::move(source.attributes)};
  for (const TensorType& type : source.outputs) declared.outputs.push_back(info_of("", type.without_sizes()));
  const std::vector<Operand> operands = builder.graph().operands(source.inputs);
  CustomNode inferred = infer_outputs(functions, declared, Operands(operands));
  std::vector<Element> elements;
  for (std::size_t i = 0; i < source.outputs.size(); ++i) {
    const DType dtype = inferred.outputs[i].dtype;
    elements.push_back({dtype, dtype == source.outputs[i].dtype ? source.outputs[i].quant : nullptr});
  }
  return builder.add_many(Custom{functions, std::move(declared), std::move(inferred)}, source.inputs, elements);
}

}  // namespace ulna
