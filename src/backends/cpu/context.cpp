#include "backends/cpu/context.hpp"

namespace ulna::cpu {

std::string decline_unless_floats_or_bytes(const Graph& graph, const Node& node) {
  const TensorType& x = graph.type(node.inputs[0]);
  const TensorType& y = graph.type(node.outputs[0]);
  return (x.is_float32() && y.is_float32()) || (is_bytes(x) && is_bytes(y)) ? "" : no_kernel_for_types(graph, node);
}

ByteForm byte_form(const Element& element) {
  if (!element.quant) return {element.dtype == DType::Int8};
  return {element.dtype == DType::Int8, element.quant->zero_point(), element.quant->scale()};
}

OutputForm output_form(const Element& element, Interval clamp, Arithmetic arithmetic) {
  if (!element.quant) return {clamp.lo, clamp.hi};
  const std::int32_t zero_point = element.quant->zero_point();
  const auto steps = [&](float real) {
    return static_cast<float>(quantize(real, element.quant->scale(), zero_point, element.dtype, arithmetic) -
                              zero_point);
  };
  return {steps(clamp.apply(clamp.lo)), steps(clamp.hi), zero_point};
}

}  // namespace ulna::cpu
