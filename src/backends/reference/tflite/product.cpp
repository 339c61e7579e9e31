#include "backends/reference/tflite/product.hpp"

#include "backends/reference/product.hpp"
#include "backends/reference/tflite/kernels.hpp"
#include "backends/reference/tflite/steps.hpp"

namespace ulna::reference::tflite {

std::vector<Multiplier> product_multipliers(const Operands& inputs, const Element& y, bool is_matrix_product) {
  const TensorType& x = inputs.type(0);
  const Quantization& weights = *inputs.type(1).quant;
  // The kernels that are older than scales for each channel multiply the two scales in float32.
  const bool is_old = weights.is_per_tensor() && (is_matrix_product || x.dtype == DType::UInt8);
  std::vector<Multiplier> multipliers;
  for (const float scale : weights.scales) {
    const double product = is_old ? scale_of(x) * scale : double{scale_of(x)} * scale;
    multipliers.push_back(Multiplier::of(product / scale_of(y)));
  }
  return multipliers;
}

/// The bias's type is that of the sums.
bool has_wide_sums(const Operands& inputs) {
  return !is_8_bit_integer(inputs.dtype(0)) && !(inputs.has(2) && inputs.dtype(2) == DType::Int32);
}

void requantize(const Call& call, const ProductEnd& end, std::span<const double> sums) {
  const std::vector<Multiplier> multipliers = product_multipliers(call, call.output(), end.is_matrix_product);
  const bool is_wide = has_wide_sums(call);
  std::vector<Index> steps(sums.size());
  for (std::size_t i = 0; i < sums.size(); ++i) {
    const Multiplier& multiplier = multipliers[i % multipliers.size()];
    const auto sum = static_cast<Index>(std::clamp(sums[i], -0x1p62, 0x1p62));
    steps[i] = is_wide ? multiplier.wide(sum) : multiplier(sum);
  }
  set_steps(call, steps, end.clamp);
}

}  // namespace ulna::reference::tflite
