#include "core/tensor_type.hpp"

#include "core/budget.hpp"

namespace ulna {

std::string to_string(const TensorType& type) {
  return fmt::format("{}{}{}{}{}", type.optional ? "optional " : "", type.sequence ? "sequence of " : "",
                     type.quant ? "quantised " : "", type.dtype, type.ranked ? " " + to_string(type.shape) : "");
}

std::vector<double> to_reals(const TensorType& type, const void* data) {
  check_room(type.size(), sizeof(double));
  std::vector<double> values(type.size());
  for (Index i = 0; i < std::ssize(values); ++i) {
    values[i] = load_real(type.dtype, data, i);
    if (!type.quant) continue;
    const Index which = type.quant->index_for(type.shape, i);
    // Rounded to float32, as both formats define it.
    values[i] = static_cast<float>((values[i] - type.quant->zero_points[which]) * type.quant->scales[which]);
  }
  return values;
}

std::vector<Index> to_ints(const TensorType& type, const void* data) {
  check_room(type.size(), sizeof(Index));
  std::vector<Index> values(type.size());
  for (Index i = 0; i < std::ssize(values); ++i) values[i] = load_int(type.dtype, data, i);
  return values;
}

void from_reals(const TensorType& type, void* data, std::span<const double> values, Arithmetic arithmetic) {
  require(std::ssize(values) == type.size(), "{} values do not fill {}", values.size(), type);
  for (Index i = 0; i < std::ssize(values); ++i) {
    if (type.quant) {
      const Index which = type.quant->index_for(type.shape, i);
      store_int(type.dtype, data, i,
                quantize(static_cast<float>(values[i]), type.quant->scales[which], type.quant->zero_points[which],
                         type.dtype, arithmetic));
    } else {
      store_real(type.dtype, data, i, values[i]);
    }
  }
}

void from_ints(const TensorType& type, void* data, std::span<const Index> values) {
  require(std::ssize(values) == type.size(), "{} values do not fill {}", values.size(), type);
  for (Index i = 0; i < std::ssize(values); ++i) store_int(type.dtype, data, i, values[i]);
}

Tensor tensor_of_reals(DType dtype, const Shape& shape, std::span<const double> values) {
  Tensor tensor = uninitialized_tensor(dtype, shape);
  from_reals({dtype, shape}, tensor.data(), values, Arithmetic::Onnx);
  return tensor;
}

Tensor tensor_of_ints(DType dtype, const Shape& shape, std::span<const Index> values) {
  Tensor tensor = uninitialized_tensor(dtype, shape);
  from_ints({dtype, shape}, tensor.data(), values);
  return tensor;
}

}  // namespace ulna
