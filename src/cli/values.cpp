#include "cli/values.hpp"

#include "core/tensor_type.hpp"

namespace ulna::cli {
namespace {

TensorType type_of(DType dtype, const Shape& shape, const TensorInfo& info) {
  Element element{dtype};
  if (!info.scales.empty()) {
    element.quant = std::make_shared<Quantization>(Quantization{info.scales, info.zero_points, info.quantized_axis});
    element.quant->check(dtype, shape);
  }
  return {element, shape};
}

}  // namespace

std::vector<double> real_values(const Tensor& tensor, const TensorInfo& info) {
  return to_reals(type_of(tensor.dtype(), tensor.shape(), info), tensor.data());
}

Tensor stored_values(std::span<const double> values, const Shape& shape, const TensorInfo& input) {
  Tensor tensor = uninitialized_tensor(input.dtype, shape);
  from_reals(type_of(input.dtype, shape, input), tensor.data(), values, Arithmetic::Tflite);
  return tensor;
}

}  // namespace ulna::cli
