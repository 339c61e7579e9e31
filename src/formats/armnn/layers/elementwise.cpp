// Layers that work element by element.
#include "formats/armnn/layers.hpp"

namespace ulna::armnn {
namespace {

using B = Binary::Kind;
using U = Unary::Kind;
using L = schema::Layer;

Values activation(Context& c) {
  const auto& d = c.descriptor<schema::ActivationLayer>();
  const ValueId x = c.real(0);
  const auto times = [&](ValueId y, float factor) { return factor == 1 ? y : c.with_scalar(B::Mul, y, factor); };
  using enum schema::ActivationFunction;
  switch (d.activationFunction()) {
    case Sigmoid: return {c.unary(U::Sigmoid, x)};
    case TanH: return {times(c.unary(U::Tanh, times(x, d.b())), d.a())};
    case Linear: return {c.with_scalar(B::Add, times(x, d.a()), d.b())};
    case ReLu: return {c.add(Clamp{{.lo = 0}}, {x})};
    case BoundedReLu: return {c.add(Clamp{{.lo = d.b(), .hi = d.a()}}, {x})};
    case SoftReLu: return {c.unary(U::Softplus, x)};
    case LeakyReLu: return {c.add(Unary{U::LeakyRelu, d.a()}, {x})};
    case Abs: return {c.unary(U::Abs, x)};
    case Sqrt: return {c.unary(U::Sqrt, x)};
    case Square: return {c.unary(U::Square, x)};
    case Elu: return {c.add(Unary{U::Elu, d.a()}, {x})};
    case HardSwish: return {c.unary(U::HardSwish, x)};
    case Gelu: return {c.unary(U::Gelu, x)};
  }
  refuse_number("function", static_cast<int>(d.activationFunction()));
}

Values apply_unary(const Context& c, U kind) {
  if (kind == U::Not) return {c.unary(kind, c.cast(c.input(0), DType::Bool))};
  return {c.unary(kind, kind == U::Abs || kind == U::Neg ? c.number(0) : c.real(0))};
}

template <U kKind>
Values unary(Context& c) {
  return apply_unary(c, kKind);
}

Values elementwise_unary(Context& c) {
  return apply_unary(
      c, meaning_of(c.descriptor<schema::ElementwiseUnaryLayer>().operation(), "operation",
                    {U::Abs, U::Rsqrt, U::Sqrt, U::Exp, U::Neg, U::Not, U::Log, U::Sin, U::Ceil, U::Floor}));
}

Values apply_binary(const Context& c, B kind) { return {c.binary(kind, c.number(0), c.number(1))}; }

template <B kKind>
Values binary(Context& c) {
  return apply_binary(c, kKind);
}

Values elementwise_binary(Context& c) {
  return apply_binary(
      c, meaning_of(c.descriptor<schema::ElementwiseBinaryLayer>().operation(), "operation",
                    {B::Add, B::Div, B::Max, B::Min, B::Mul, B::Sub, B::SquaredDifference, B::Pow, B::FloorDiv}));
}

Values comparison(Context& c) {
  return apply_binary(c, meaning_of(c.descriptor<schema::ComparisonLayer>().operation(), "operation",
                                    {B::Equal, B::Greater, B::GreaterEqual, B::Less, B::LessEqual, B::NotEqual}));
}

Values logical_binary(Context& c) {
  const B kind = meaning_of(c.descriptor<schema::LogicalBinaryLayer>().operation(), "operation", {B::And, B::Or});
  return {c.binary(kind, c.cast(c.input(0), DType::Bool), c.cast(c.input(1), DType::Bool))};
}

/// It takes no notice of scales, but rounds and saturates on the way to a quantised type.
Values cast(Context& c) {
  const Element to = c.declared();
  if (!to.quant) return {c.cast(c.bytes(0), to.dtype)};
  return {c.add_as_tflite(Convert{}, {c.cast(c.bytes(0), DType::Float32)}, {to.dtype, per_tensor(1, 0)})};
}

Values quantize(Context& c) {
  const bool rounds_floats = is_float(c.dtype(c.input(0))) && c.declared().quant;
  return {rounds_floats ? c.add_as_tflite(Convert{}, {c.real(0)}, c.declared()) : c.real(0)};
}

}  // namespace

std::vector<Importer> elementwise_importers() {
  return {
      {L::AbsLayer, unary<U::Abs>},
      {L::ActivationLayer, activation},
      {L::AdditionLayer, binary<B::Add>},
      {L::CastLayer, cast, Gives::Bytes},
      {L::ComparisonLayer, comparison, Gives::OwnType},
      {L::DequantizeLayer, [](Context& c) { return Values{c.real(0)}; }, Gives::OwnType},
      {L::DivisionLayer, binary<B::Div>},
      {L::ElementwiseBinaryLayer, elementwise_binary},
      {L::ElementwiseUnaryLayer, elementwise_unary},
      {L::EqualLayer, binary<B::Equal>, Gives::OwnType},
      {L::FloorLayer, unary<U::Floor>},
      {L::GreaterLayer, binary<B::Greater>, Gives::OwnType},
      {L::LogicalBinaryLayer, logical_binary, Gives::OwnType},
      {L::MaximumLayer, binary<B::Max>},
      {L::MinimumLayer, binary<B::Min>},
      {L::MultiplicationLayer, binary<B::Mul>},
      {L::PreluLayer, binary<B::PRelu>},
      {L::QuantizeLayer, quantize},
      {L::RsqrtLayer, unary<U::Rsqrt>},
      {L::SubtractionLayer, binary<B::Sub>},
  };
}

}  // namespace ulna::armnn
