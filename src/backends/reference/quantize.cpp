#include "graph/ops/quantize.hpp"

#include "backends/reference/families.hpp"

namespace ulna::reference {
namespace {

/// Calls `map` with each element of input 0, its scale and its zero point.
template <class Map>
auto map_scaled(const ScaleLayout& layout, const Call& call, Map map) {
  const std::vector<double> x = call.reals(0);
  const std::vector<double> scales = call.reals(1);
  const std::vector<double> zero_points = call.has(2) ? call.reals(2) : std::vector<double>(scales.size());
  const Quantization spread = {.scales = std::vector<float>(scales.size()),
                               .zero_points = {},
                               .axis = scales.size() == 1 ? 0 : normalize_axis(layout.axis, call.rank(0)),
                               .block = layout.block};
  std::vector<decltype(map(0, 0, 0))> y(x.size());
  for (Index i = 0; i < std::ssize(x); ++i) {
    const Index which = spread.index_for(call.shape(0), i);
    y[i] = map(x[i], scales[which], zero_points[which]);
  }
  return y;
}

void quantize_with_operands(const Quantize& op, const Call& call) {
  const Index highest = op.bits == 0 ? highest_of(op.to) : highest_of(op.to) >> (8 * width_of(op.to) - op.bits);
  const Index lowest = is_signed_integer(op.to) ? -highest - 1 : 0;
  call.set_ints(map_scaled(op.layout, call, [&](double x, double scale, double zero_point) {
    const Index stored = quantize(static_cast<float>(x), static_cast<float>(scale),
                                  static_cast<std::int32_t>(zero_point), op.to, call.arithmetic());
    return std::clamp(stored, lowest, highest);
  }));
}

void dequantize(const Dequantize& op, const Call& call) {
  call.set_reals(
      map_scaled(op.layout, call, [](double x, double scale, double zero_point) { return (x - zero_point) * scale; }));
}

}  // namespace

std::vector<Kernel> quantize_kernels() {
  return {kernel<Quantize, quantize_with_operands>(), kernel<Dequantize, dequantize>()};
}

}  // namespace ulna::reference
