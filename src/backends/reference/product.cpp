#include "backends/reference/product.hpp"

#include "backends/reference/tflite/kernels.hpp"

namespace ulna::reference {
namespace {

/// As ONNX Runtime does: one float32 factor takes a sum to the output's steps.
void requantize(const Call& call, const ProductEnd& end, std::span<const double> sums) {
  const TensorType& y = call.output();
  const std::vector<float>& weight_scales = call.type(1).quant->scales;
  const auto stored = [&](float real, float scale) {
    return quantize(real, scale, y.quant->zero_point(), y.dtype, Arithmetic::Onnx);
  };
  const Index lo = stored(end.clamp.lo, y.quant->scale());
  const Index hi = stored(end.clamp.hi, y.quant->scale());
  for (Index i = 0; i < std::ssize(sums); ++i) {
    const float weight_scale = weight_scales[i % std::ssize(weight_scales)];
    const float factor = call.type(0).quant->scale() * weight_scale / y.quant->scale();
    const Index value = stored(static_cast<float>(sums[i]) * factor, 1);
    store_int(y.dtype, call.output_data(), i, std::min(std::max(value, lo), hi));
  }
}

}  // namespace

void read_factors(const Call& call, int input, Index first, std::span<double> factors) {
  const TensorType& type = call.type(input);
  const void* data = call.data(input);
  if (type.is_float32()) {
    std::copy_n(static_cast<const float*>(data) + first, factors.size(), factors.begin());
    return;
  }
  const bool in_steps = call.type(0).quant != nullptr;
  for (Index i = 0; i < std::ssize(factors); ++i) {
    factors[i] = load_real(type.dtype, data, first + i);
    if (!type.quant) continue;
    const Index which = type.quant->index_for(type.shape, first + i);
    factors[i] -= type.quant->zero_points[which];
    if (!in_steps) factors[i] = static_cast<float>(factors[i] * type.quant->scales[which]);
  }
}

void read_factors(const Call& call, int input, Index first, std::span<WrappingSum> factors) {
  for (Index i = 0; i < std::ssize(factors); ++i) factors[i] = load_int(call.dtype(input), call.data(input), first + i);
}

void finish_product(const Call& call, const ProductEnd& end, std::span<double> sums) {
  if (call.has(2)) {
    const std::vector<double> bias = to_reals({call.dtype(2), call.shape(2)}, call.data(2));
    for (Index i = 0; i < std::ssize(sums); ++i) sums[i] += bias[i % end.channels];
  }
  if (call.output().quant) {
    return (call.arithmetic() == Arithmetic::Tflite ? tflite::requantize : requantize)(call, end, sums);
  }
  for (double& sum : sums) sum = end.clamp.apply(sum);
  call.set_reals(sums);
}

void finish_product(const Call& call, const ProductEnd& end, std::span<WrappingSum> sums) {
  require(end.clamp.is_unbounded(), "a product of plain integers cannot be clamped");
  for (Index i = 0; i < std::ssize(sums); ++i) {
    if (call.has(2)) sums[i] += load_int(call.dtype(2), call.data(2), i % end.channels);
    store_int(call.output().dtype, call.output_data(), i, static_cast<Index>(sums[i]));
  }
}

}  // namespace ulna::reference
