// Arithmetic, logic, activations and casts.
#include "formats/onnx/operators.hpp"
#include "graph/ops/views.hpp"

namespace ulna::onnx {
namespace {

using U = Unary::Kind;
using B = Binary::Kind;

template <U kKind>
Outputs plain_unary(NodeReader& node) {
  return unary(kKind, node[0]);
}

/// Before opset 7, b's axes could line up with a's from `axis` on, and not from the end.
Expr aligned_at(Expr a, Expr b, Index axis) {
  Ints trailing;
  for (Index i = b.rank(); i < a.rank() - normalize_axis(axis, a.rank()); ++i) trailing.push_back(i);
  return unsqueeze(b, trailing);
}

template <B kKind>
Outputs plain_binary(NodeReader& node) {
  if (node.opset() >= 7) return binary(kKind, node[0], node[1]);
  node.ignore({"broadcast"});
  return binary(kKind, node[0], node.has("axis") ? aligned_at(node[0], node[1], node.integer("axis")) : node[1]);
}

template <B kKind>
Outputs variadic(NodeReader& node) {
  Expr y = node[0];
  for (const Expr& x : node.inputs(1)) y = binary(kKind, y, x);
  return y;
}

Outputs mean(NodeReader& node) { return variadic<B::Add>(node).values[0] / node.input_count(); }

Outputs mod(NodeReader& node) { return binary(node.flag("fmod") ? B::TruncMod : B::FloorMod, node[0], node[1]); }

Outputs bit_shift(NodeReader& node) {
  return binary(node.choice<B>("direction", {{"LEFT", B::ShiftLeft}, {"RIGHT", B::ShiftRight}}), node[0], node[1]);
}

Outputs prelu(NodeReader& node) {
  const bool is_per_channel = node.opset() < 7 && node[1].has_rank(1) && node[0].rank() > 1;
  return binary(B::PRelu, node[0], is_per_channel ? aligned_at(node[0], node[1], 1) : node[1]);
}

Outputs where(NodeReader& node) { return select(node[0], node[1], node[2]); }

Outputs is_inf(NodeReader& node) {
  const bool negative = node.flag("detect_negative", true);
  const bool positive = node.flag("detect_positive", true);
  if (negative && positive) return unary(U::IsInf, node[0]);
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  return equal(node[0], positive ? kInfinity : negative ? -kInfinity : std::numeric_limits<double>::quiet_NaN());
}

Outputs relu(NodeReader& node) {
  return is_float(node[0].dtype()) ? emit(Clamp{{.lo = 0}}, {node[0]}) : maximum(node[0], 0);
}

Outputs clip(NodeReader& node) {
  const Expr x = node[0];
  Interval range;
  if (node.opset() < 11) {
    constexpr float kLargest = std::numeric_limits<float>::max();
    return emit(Clamp{{node.real("min", -kLargest), node.real("max", kLargest)}}, {x});
  }
  const auto take_constant = [](Expr bound, float& into) {
    const std::optional<double> number = bound.constant_number();
    if (number) into = static_cast<float>(*number);
    return !bound || number == into;
  };
  if (is_float(x.dtype()) && take_constant(node[1], range.lo) && take_constant(node[2], range.hi)) {
    return emit(Clamp{range}, {x});
  }
  const Expr raised = node[1] ? maximum(x, as_scalar(node[1])) : x;
  return node[2] ? minimum(raised, as_scalar(node[2])) : raised;
}

Outputs leaky_relu(NodeReader& node) { return emit(Unary{U::LeakyRelu, node.real("alpha", 0.01F)}, {node[0]}); }

Outputs elu(NodeReader& node) { return emit(Unary{U::Elu, node.real("alpha", 1)}, {node[0]}); }

Outputs selu(NodeReader& node) {
  return emit(Unary{U::Elu, node.real("alpha", 1.67326319F)}, {node[0]}) * node.real("gamma", 1.05070102F);
}

Outputs celu(NodeReader& node) {
  const float alpha = node.real("alpha", 1);
  const Expr x = node[0];
  if (alpha > 0) return scaled(emit(Unary{U::Elu, 1}, {alpha == 1 ? x : x / alpha}), alpha);
  return maximum(x, 0) + minimum((unary(U::Exp, x / alpha) - 1) * alpha, 0);
}

Outputs hard_sigmoid(NodeReader& node) {
  return emit(Unary{U::HardSigmoid, node.real("alpha", 0.2F), node.real("beta", 0.5F)}, {node[0]});
}

Outputs thresholded_relu(NodeReader& node) { return select(less(node.real("alpha", 1), node[0]), node[0], 0); }

Outputs softsign(NodeReader& node) { return node[0] / (unary(U::Abs, node[0]) + 1); }

Outputs mish(NodeReader& node) { return node[0] * unary(U::Tanh, unary(U::Softplus, node[0])); }

Expr swish_with(Expr x, float alpha) { return alpha == 1 ? unary(U::Silu, x) : x * unary(U::Sigmoid, x * alpha); }

Outputs swish(NodeReader& node) { return swish_with(node[0], node.real("alpha", 1)); }

Outputs quick_gelu(NodeReader& node) { return swish_with(node[0], node.real("alpha", 1.702F)); }

Outputs gelu(NodeReader& node) {
  return unary(node.choice<U>("approximate", {{"none", U::Gelu}, {"tanh", U::GeluTanh}}), node[0]);
}

template <U kKind>
Outputs biased_gelu(NodeReader& node) {
  return unary(kKind, plus_optional(node[0], node[1]));
}

Outputs bias_split_gelu(NodeReader& node) {
  const Exprs halves = split(node[0] + node[1], -1, 2);
  return halves[0] * unary(U::Gelu, halves[1]);
}

Outputs shrink(NodeReader& node) {
  const float bias = node.real("bias", 0);
  const float limit = node.real("lambd", 0.5F);
  const Expr x = is_float(node[0].dtype()) ? node[0] : cast(node[0], DType::Float64);
  return cast(select(less(x, -limit), x + bias, select(less(limit, x), x - bias, 0)), node[0].dtype());
}

Outputs cast_to(NodeReader& node, DataType type) {
  node.ignore({"saturate", "round_mode"});  // They apply to narrow floats alone.
  if (is_narrow(type) && type != node.data_type(0)) {
    unsupported("a cast to {} is not supported. Use that type for weights alone", type);
  }
  node.declare_output(type);
  const DType dtype = dtype_for(type);
  // Scales and bounds often reach their readers through a cast, and must be constants there.
  const Tensor value = node[0].constant();
  if (value.size() != 1 || value.dtype() == dtype || !is_float(dtype)) return cast(node[0], dtype);
  return node.constant(tensor_of_reals(dtype, value.shape(), reals_of(value)));
}

Outputs plain_cast(NodeReader& node) { return cast_to(node, node.type("to")); }

Outputs cast_like(NodeReader& node) { return cast_to(node, node.data_type(1)); }

Outputs bit_cast(NodeReader& node) {
  const DataType type = node.type("to");
  if (is_narrow(type) || is_narrow(node.data_type(0))) {
    unsupported("a bit cast from {} to {} is not supported. Use those types for weights alone", node.data_type(0),
                type);
  }
  if (type == DataType::Bool) return cast(emit(Identity{}, {node[0]}, {DType::UInt8}), DType::Bool);
  return emit(Identity{}, {node[0]}, {dtype_for(type)});
}

}  // namespace

Operators elementwise_operators() {
  return {
      {"Abs", {1, 1}, plain_unary<U::Abs>},
      {"Acos", {1, 1}, plain_unary<U::Acos>},
      {"Acosh", {1, 1}, plain_unary<U::Acosh>},
      {"Add", {2, 2}, plain_binary<B::Add>},
      {"And", {2, 2}, plain_binary<B::And>},
      {"Asin", {1, 1}, plain_unary<U::Asin>},
      {"Asinh", {1, 1}, plain_unary<U::Asinh>},
      {"Atan", {1, 1}, plain_unary<U::Atan>},
      {"Atanh", {1, 1}, plain_unary<U::Atanh>},
      {"BitCast", {1, 1}, bit_cast},
      {"BitShift", {2, 2}, bit_shift},
      {"BitwiseAnd", {2, 2}, plain_binary<B::And>},
      {"BitwiseNot", {1, 1}, plain_unary<U::Not>},
      {"BitwiseOr", {2, 2}, plain_binary<B::Or>},
      {"BitwiseXor", {2, 2}, plain_binary<B::Xor>},
      {"Cast", {1, 1}, plain_cast},
      {"CastLike", {2, 2}, cast_like},
      {"Ceil", {1, 1}, plain_unary<U::Ceil>},
      {"Celu", {1, 1}, celu, Precision::Float32},
      {"Clip", {1, 3}, clip},
      {"Cos", {1, 1}, plain_unary<U::Cos>},
      {"Cosh", {1, 1}, plain_unary<U::Cosh>},
      {"Div", {2, 2}, plain_binary<B::Div>},
      {"Elu", {1, 1}, elu},
      {"Equal", {2, 2}, plain_binary<B::Equal>},
      {"Erf", {1, 1}, plain_unary<U::Erf>},
      {"Exp", {1, 1}, plain_unary<U::Exp>},
      {"Floor", {1, 1}, plain_unary<U::Floor>},
      {"Gelu", {1, 1}, gelu},
      {"Greater", {2, 2}, plain_binary<B::Greater>},
      {"GreaterOrEqual", {2, 2}, plain_binary<B::GreaterEqual>},
      {"HardSigmoid", {1, 1}, hard_sigmoid},
      {"HardSwish", {1, 1}, plain_unary<U::HardSwish>},
      {"IsInf", {1, 1}, is_inf},
      {"IsNaN", {1, 1}, plain_unary<U::IsNan>},
      {"LeakyRelu", {1, 1}, leaky_relu},
      {"Less", {2, 2}, plain_binary<B::Less>},
      {"LessOrEqual", {2, 2}, plain_binary<B::LessEqual>},
      {"Log", {1, 1}, plain_unary<U::Log>},
      {"Max", {1, kAnyNumber}, variadic<B::Max>},
      {"Mean", {1, kAnyNumber}, mean, Precision::Float32},
      {"Min", {1, kAnyNumber}, variadic<B::Min>},
      {"Mish", {1, 1}, mish, Precision::Float32},
      {"Mod", {2, 2}, mod},
      {"Mul", {2, 2}, plain_binary<B::Mul>},
      {"Neg", {1, 1}, plain_unary<U::Neg>},
      {"Not", {1, 1}, plain_unary<U::Not>},
      {"Or", {2, 2}, plain_binary<B::Or>},
      {"PRelu", {2, 2}, prelu},
      {"Pow", {2, 2}, plain_binary<B::Pow>},
      {"Reciprocal", {1, 1}, plain_unary<U::Reciprocal>},
      {"Relu", {1, 1}, relu},
      {"Round", {1, 1}, plain_unary<U::Round>},
      {"Selu", {1, 1}, selu, Precision::Float32},
      {"Shrink", {1, 1}, shrink, Precision::Float32},
      {"Sigmoid", {1, 1}, plain_unary<U::Sigmoid>},
      {"Sign", {1, 1}, plain_unary<U::Sign>},
      {"Sin", {1, 1}, plain_unary<U::Sin>},
      {"Sinh", {1, 1}, plain_unary<U::Sinh>},
      {"Softplus", {1, 1}, plain_unary<U::Softplus>},
      {"Softsign", {1, 1}, softsign, Precision::Float32},
      {"Sqrt", {1, 1}, plain_unary<U::Sqrt>},
      {"Sub", {2, 2}, plain_binary<B::Sub>},
      {"Sum", {1, kAnyNumber}, variadic<B::Add>},
      {"Swish", {1, 1}, swish, Precision::Float32},
      {"Tan", {1, 1}, plain_unary<U::Tan>},
      {"Tanh", {1, 1}, plain_unary<U::Tanh>},
      {"ThresholdedRelu", {1, 1}, thresholded_relu, Precision::Float32},
      {"Where", {3, 3}, where},
      {"Xor", {2, 2}, plain_binary<B::Xor>},
      {"BiasAdd", {3, 3}, variadic<B::Add>, Precision::Float32, kMicrosoft},
      {"BiasGelu", {2, 2}, biased_gelu<U::Gelu>, Precision::Float32, kMicrosoft},
      {"BiasSplitGelu", {2, 2}, bias_split_gelu, Precision::Float32, kMicrosoft},
      {"FastGelu", {1, 2}, biased_gelu<U::GeluTanh>, Precision::Float32, kMicrosoft},
      {"Gelu", {1, 1}, plain_unary<U::Gelu>, Precision::AsGiven, kMicrosoft},
      {"QuickGelu", {1, 1}, quick_gelu, Precision::Float32, kMicrosoft},
  };
}

}  // namespace ulna::onnx
