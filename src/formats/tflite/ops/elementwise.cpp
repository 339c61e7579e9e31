// Elementwise operators, and conversions between types.
#include <cmath>

#include "formats/tflite/operators.hpp"
#include "formats/tflite/tensors.hpp"
#include "graph/ops/quantize.hpp"

namespace ulna::tflite {
namespace {

using U = Unary::Kind;
using B = Binary::Kind;

/// The declared element, unless the input has no scale that an output's could be related to.
Element result_for(const Context& c, ValueId x) { return c.type(x).quant ? c.declared() : Element{c.declared().dtype}; }

Values apply(Context& c, const Op& op) { return {c.add(op, {c.input(0)}, result_for(c, c.input(0)))}; }

template <U kKind>
Values unary(Context& c) {
  return apply(c, Unary{kKind});
}

Values leaky_relu(Context& c) { return apply(c, Unary{U::LeakyRelu, c.options<schema::LeakyReluOptions>().alpha()}); }

Values gelu(Context& c) {
  return apply(c, Unary{c.options<schema::GeluOptions>().approximate() ? U::GeluTanh : U::Gelu});
}

/// For the operators that take no notice of scales.
template <B kKind>
Values on_stored(Context& c) {
  return {c.binary(kKind, c.plain(c.input(0)), c.plain(c.input(1)))};
}

template <B kKind>
Values binary(Context& c) {
  const bool is_quantized = c.type(c.input(0)).quant && c.type(c.input(1)).quant;
  if (!is_quantized) return on_stored<kKind>(c);
  return {c.add(Binary{kKind}, {c.input(0), c.input(1)}, c.declared())};
}

template <B kKind, class Options>
Values activated(Context& c) {
  return {c.activate(binary<kKind>(c)[0], c.options<Options>().fused_activation_function())};
}

/// Compares stored numbers, as if both inputs had the output's scale.
template <B kKind>
Values extreme(Context& c) {
  return {c.binary(kKind, c.relabel(c.input(0), c.declared()), c.relabel(c.input(1), c.declared()))};
}

Values right_shift(Context& c) {
  const auto last_bit = static_cast<float>(8 * width_of(c.dtype(c.input(0))) - 1);
  return {c.binary(B::ShiftRight, c.plain(c.input(0)), c.add(Clamp{{0, last_bit}}, {c.plain(c.input(1))}))};
}

Values add_n(Context& c) {
  if (c.type(c.input(0)).quant) unsupported("it is not defined on quantised tensors. Add them two at a time");
  ValueId sum = c.input(0);
  for (int i = 1; i < c.input_count(); ++i) sum = c.binary(B::Add, sum, c.input(i));
  return {sum};
}

ValueId choose(const Context& c, ValueId condition) {
  return c.add(Select{}, {condition, c.relabel(c.input(1), c.declared()), c.relabel(c.input(2), c.declared())});
}

/// A vector of conditions chooses along the first axis, not the last.
Values select(Context& c) {
  Ints axes = Ints::iota(c.rank(0) == 1 ? c.rank(1) : 0);
  if (!axes.empty()) axes.erase(0);
  const bool is_scalar_choice = c.rank(0) == 1 && c.rank(1) == 0;
  return {choose(c, is_scalar_choice ? c.reshape(c.input(0), {}) : c.unsqueeze(c.input(0), axes))};
}

/// The scales and zero points of a tensor that has several, as operands.
Values with_scales(const Context& c, ValueId x, const Quantization& quant, DType stored) {
  if (quant.block != 0) unsupported("only weights can be quantised in blocks. Quantise activations per tensor");
  const Shape shape = {std::ssize(quant.scales)};
  const std::vector<double> scales(quant.scales.begin(), quant.scales.end());
  const std::vector<Index> zero_points(quant.zero_points.begin(), quant.zero_points.end());
  return {x, c.builder().constant(tensor_of_reals(DType::Float32, shape, scales)),
          c.builder().constant(tensor_of_ints(stored, shape, zero_points))};
}

/// QUANTIZE and DEQUANTIZE. Only here does the scale of an int32 tensor count.
Values convert(Context& c) {
  const auto scales = [&](const schema::Tensor& tensor) {
    require(tensor.type() != schema::TensorType::COMPLEX64, "it is not defined on complex numbers");
    return scales_of(c.scope().file(), c.scope().subgraph(), tensor);
  };
  ValueId x = c.input(0);
  const Element to = {c.declared().dtype, scales(c.output_tensor())};
  if (const QuantizationPtr from = c.type(x).quant ? nullptr : scales(c.input_tensor(0))) {
    x = from->is_per_tensor() || c.constant(x) ? c.relabel(x, {c.dtype(x), from})
                                               : c.add(Dequantize{{from->axis}}, with_scales(c, x, *from, c.dtype(x)));
  }
  if (!to.quant || to.quant->is_per_tensor()) return {c.add(Convert{}, {x}, to)};
  const Quantize quantize{.to = to.dtype, .layout = {to.quant->axis}};
  return {c.add(quantize, with_scales(c, c.to_float32(x), *to.quant, to.dtype))};
}

/// Rounds to the grid that spans the range, once that is moved to have 0 on it.
Values fake_quant(Context& c) {
  const auto& options = c.options<schema::FakeQuantOptions>();
  require(options.num_bits() >= 2 && options.num_bits() <= 16 && options.min() < options.max(),
          "{} bits from {} to {} are no grid", options.num_bits(), options.min(), options.max());
  const auto steps = static_cast<float>((1 << options.num_bits()) - (options.narrow_range() ? 2 : 1));
  const float scale = (options.max() - options.min()) / steps;
  const float zero = std::round(Interval{0, steps}.apply(-options.min() / scale));
  const Interval range = {-zero * scale, (steps - zero) * scale};
  const ValueId shifted = c.with_scalar(B::Sub, c.add(Clamp{range}, {c.input(0)}), range.lo);
  const ValueId step = c.unary(U::Floor, c.with_scalar(B::Add, c.with_scalar(B::Mul, shifted, 1 / scale), 0.5));
  return {c.with_scalar(B::Add, c.with_scalar(B::Mul, step, scale), range.lo)};
}

/// The constant was made dense when it was loaded.
Values densify(Context& c) {
  require(static_cast<bool>(c.constant(c.input(0))), "its input is not a constant");
  return {c.input(0)};
}

}  // namespace

std::vector<Importer> elementwise_importers() {
  return {
      {"ABS", unary<U::Abs>},
      {"ADD", activated<B::Add, schema::AddOptions>},
      {"ADD_N", add_n},
      {"ATAN2", binary<B::Atan2>},
      {"BITWISE_XOR", on_stored<B::Xor>},
      {"CEIL", unary<U::Ceil>},
      {"COS", unary<U::Cos>},
      {"DENSIFY", densify, Takes::Anything},
      {"DEQUANTIZE", convert, Takes::Anything},
      {"DIV", activated<B::Div, schema::DivOptions>},
      {"ELU", [](Context& c) { return apply(c, Unary{U::Elu, 1}); }},
      {"EQUAL", binary<B::Equal>},
      {"EXP", unary<U::Exp>},
      {"FAKE_QUANT", fake_quant},
      {"FLOOR", unary<U::Floor>},
      {"FLOOR_DIV", on_stored<B::FloorDiv>},
      {"FLOOR_MOD", on_stored<B::FloorMod>},
      {"GELU", gelu},
      {"GREATER", binary<B::Greater>},
      {"GREATER_EQUAL", binary<B::GreaterEqual>},
      {"HARD_SWISH", unary<U::HardSwish>},
      {"LEAKY_RELU", leaky_relu},
      {"LESS", binary<B::Less>},
      {"LESS_EQUAL", binary<B::LessEqual>},
      {"LOG", unary<U::Log>},
      {"LOGICAL_AND", binary<B::And>},
      {"LOGICAL_NOT", unary<U::Not>},
      {"LOGICAL_OR", binary<B::Or>},
      {"LOGISTIC", unary<U::Sigmoid>},
      {"MAXIMUM", extreme<B::Max>},
      {"MINIMUM", extreme<B::Min>},
      {"MUL", activated<B::Mul, schema::MulOptions>},
      {"NEG", unary<U::Neg>},
      {"NOT_EQUAL", binary<B::NotEqual>},
      {"POW", binary<B::Pow>},
      {"PRELU", binary<B::PRelu>},
      {"QUANTIZE", convert, Takes::Anything},
      {"RELU", [](Context& c) { return apply(c, Clamp{{.lo = 0}}); }},
      {"RELU6", [](Context& c) { return apply(c, Clamp{{0, 6}}); }},
      {"RELU_0_TO_1", [](Context& c) { return apply(c, Clamp{{0, 1}}); }},
      {"RELU_N1_TO_1", [](Context& c) { return apply(c, Clamp{{-1, 1}}); }},
      {"RIGHT_SHIFT", right_shift},
      {"ROUND", unary<U::Round>},
      {"RSQRT", unary<U::Rsqrt>},
      {"SELECT", select, Takes::Bytes},
      {"SELECT_V2", [](Context& c) { return Values{choose(c, c.input(0))}; }, Takes::Bytes},
      {"SIGN", unary<U::Sign>},
      {"SIN", unary<U::Sin>},
      {"SQRT", unary<U::Sqrt>},
      {"SQUARE", unary<U::Square>},
      {"SQUARED_DIFFERENCE", binary<B::SquaredDifference>},
      {"STABLEHLO_ADD", binary<B::Add>},
      {"STABLEHLO_AND", on_stored<B::And>},
      {"STABLEHLO_MAXIMUM", binary<B::Max>},
      {"STABLEHLO_MINIMUM", binary<B::Min>},
      {"STABLEHLO_MULTIPLY", binary<B::Mul>},
      {"STABLEHLO_SHIFT_LEFT", on_stored<B::ShiftLeft>},
      {"SUB", activated<B::Sub, schema::SubOptions>},
      {"TANH", unary<U::Tanh>},
  };
}

}  // namespace ulna::tflite
