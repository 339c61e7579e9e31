#include "graph/ops/quantize.hpp"

#include "backends/reference/families.hpp"
#include "backends/reference/kernels.hpp"
#include "backends/reference/loops.hpp"
#include "graph/ops/dynamic_scaling.hpp"
#include "graph/ops/matmul.hpp"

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

/// An operand of an integer product, less its zero points.
Tensor centred(const Call& call, int operand, Index axis) {
  std::vector<double> values = call.reals(operand);
  if (call.has(operand + 2)) {
    const std::vector<double> zero_points = call.reals(operand + 2);
    const Ints strides = broadcast_strides(zero_point_shape(call, operand, axis), call.shape(operand));
    for_each_position(call.shape(operand),
                      [&](const Ints& at, Index i) { values[i] -= zero_points[dot(at, strides)]; });
  }
  return tensor_of_reals(DType::Float64, call.shape(operand), values);
}

/// Runs the float form of a product in doubles, which hold its sums exactly.
void exact_product(const Op& op, const Call& call, Index a_axis, Index b_axis) {
  const Tensor a = centred(call, 0, a_axis);
  const Tensor b = centred(call, 1, b_axis);
  const TensorType a_type(DType::Float64, call.shape(0));
  const TensorType b_type(DType::Float64, call.shape(1));
  const TensorType y_type(DType::Float64, call.output().shape);
  const std::array<Operand, 2> inputs = {{{&a_type, a.data()}, {&b_type, b.data()}}};
  call.set_ints(to_ints(y_type, evaluate(op, call.arithmetic(), inputs, std::array{&y_type})[0].data()));
}

void dynamic_scaling(const DynamicScaling& /*op*/, const Call& call) {
  DynamicScaling::Range range;
  for (const double x : call.reals(0)) range.include(static_cast<float>(x));
  call.set_reals(std::array{double{range.scale()}}, 0);
  call.set_ints(std::array{Index{range.zero_point()}}, 1);
}

void integer_matmul(const IntegerMatMul& /*op*/, const Call& call) { exact_product(MatMul{}, call, -2, -1); }

void integer_conv(const IntegerConv& op, const Call& call) {
  exact_product(op.conv, call, -1, output_channel_axis(op.conv.layout, call.rank(1)));
}

}  // namespace

std::vector<Kernel> quantize_kernels() {
  return {kernel<Quantize, quantize_with_operands>(), kernel<Dequantize, dequantize>(),
          kernel<DynamicScaling, dynamic_scaling>(), kernel<IntegerMatMul, integer_matmul>(),
          kernel<IntegerConv, integer_conv>()};
}

}  // namespace ulna::reference
