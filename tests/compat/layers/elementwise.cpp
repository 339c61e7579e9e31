// Layers that work element by element.
#include <algorithm>
#include <cmath>

#include "case.hpp"

// `y` is the result for the element `x`, or for the elements `a` and `b`.
#define UNARY(name, builder, input, y) add({name, builder, {input}, {each(input, [](float x) -> float { return y; })}})
#define PAIRS(y) each(left, right, [](float a, float b) -> float { return y; })
#define BINARY(name, builder, y) add({name, builder, {left, right}, {PAIRS(y)}})
#define COMPARISON(name, builder, y) add({name, builder, {left, right}, {PAIRS(y).as(DataType::Boolean)}})
#define ACTIVATION(Function, input, y) \
  UNARY(#Function, ADD(Activation, activation(ActivationFunction::Function)), input, y)
#define OPERATION(Operation, input, y) UNARY(#Operation, ADD(ElementwiseUnary, UnaryOperation::Operation), input, y)
#define COMPARE(Operation, y) COMPARISON(#Operation, ADD(Comparison, ComparisonOperation::Operation), y)
#define COMBINE(Operation, y) BINARY(#Operation, ADD(ElementwiseBinary, BinaryOperation::Operation), y)

namespace armnn::test {
namespace {

constexpr float kA = 1.5f, kB = -0.75f;

ActivationDescriptor activation(ActivationFunction function) { return {function, kA, kB}; }

Data each(const Data& x, float (*function)(float)) { return generate(x.shape, AT(function(x(i)))); }

/// b is one row, and broadcasts.
Data each(const Data& a, const Data& b, float (*function)(float, float)) {
  return generate(a.shape, AT(function(a(i), b({0, i[1]}))));
}

}  // namespace

void add_elementwise_cases() {
  const Data any({2, 4}, {-4, -2.5, -0.5, 0, 0.25, 1, 2.75, 4}), positive({2, 3}, {0.25, 0.5, 1, 2, 4, 6.5});
  ACTIVATION(Sigmoid, any, 1 / (1 + std::exp(-x)));
  ACTIVATION(TanH, any, kA * std::tanh(kB * x));
  ACTIVATION(Linear, any, kA * x + kB);
  ACTIVATION(ReLu, any, std::max(x, 0.f));
  ACTIVATION(BoundedReLu, any, std::clamp(x, kB, kA));
  ACTIVATION(SoftReLu, any, std::log(1 + std::exp(x)));
  ACTIVATION(LeakyReLu, any, x > 0 ? x : kA * x);
  ACTIVATION(Abs, any, std::abs(x));
  ACTIVATION(Sqrt, positive, std::sqrt(x));
  ACTIVATION(Square, any, x * x);
  ACTIVATION(Elu, any, x > 0 ? x : kA * std::expm1(x));
  ACTIVATION(HardSwish, any, x * std::clamp(x + 3, 0.f, 6.f) / 6);
  OPERATION(Abs, any, std::abs(x));
  OPERATION(Exp, any, std::exp(x));
  OPERATION(Sqrt, positive, std::sqrt(x));
  OPERATION(Rsqrt, positive, 1 / std::sqrt(x));
  OPERATION(Neg, any, -x);
  UNARY("", ADD(Abs), any, std::abs(x));
  UNARY("", ADD(Rsqrt), positive, 1 / std::sqrt(x));
  add({"", ADD(Floor), {any}, {{{2, 4}, {-4, -3, -1, 0, 0, 1, 2, 4}}}, Also::Float16});

  const Data left({2, 3}, {-3, 0.5, 2, 1.25, -1, 4}), right({1, 3}, {2, -1, 3});
  BINARY("", ADD(Addition), a + b);
  BINARY("", ADD(Subtraction), a - b);
  BINARY("", ADD(Multiplication), a * b);
  BINARY("", ADD(Division), a / b);
  BINARY("", ADD(Maximum), std::max(a, b));
  BINARY("", ADD(Minimum), std::min(a, b));
  BINARY("", ADD(Prelu), a < 0 ? a * b : a);
  COMPARISON("", ADD(Equal), a == b);
  COMPARISON("", ADD(Greater), a > b);
  COMPARE(Equal, a == b);
  COMPARE(Greater, a > b);
  COMPARE(GreaterOrEqual, a >= b);
  COMPARE(Less, a < b);
  COMPARE(LessOrEqual, a <= b);
  COMPARE(NotEqual, a != b);

  for (const Data& stored : {any.as(DataType::QAsymmU8, 0.25, 100), any.as(DataType::QAsymmS8, 0.125, -7),
                             any.as(DataType::QSymmS8, 0.25), any.as(DataType::QSymmS16, 1.f / 256)}) {
    const std::string type = std::to_string(stored.info.GetNumBytes() / stored.info.GetNumElements() * 8) +
                             " bits at " + std::to_string(stored.info.GetQuantizationOffset());
    add({"from " + type, ADD(Dequantize), {stored}, {any}, Also::Float16});
    add({"to " + type, ADD(Quantize), {any}, {stored}, Also::Moved});
  }

#if NEWER_API
  ACTIVATION(Gelu, any, x * (1 + std::erf(x / std::sqrt(2.f))) / 2);
  OPERATION(Log, positive, std::log(x));
  OPERATION(Sin, any, std::sin(x));
  OPERATION(Ceil, any, std::ceil(x));
  OPERATION(Floor, any, std::floor(x));
  COMBINE(Add, a + b);
  COMBINE(Div, a / b);
  COMBINE(Maximum, std::max(a, b));
  COMBINE(Minimum, std::min(a, b));
  COMBINE(Mul, a * b);
  COMBINE(Sub, a - b);
  COMBINE(SqDiff, (a - b) * (a - b));
  COMBINE(Power, std::pow(a, b));
  COMBINE(FloorDiv, std::floor(a / b));

  const auto truths = [](const std::vector<float>& values) { return Data({4}, values, DataType::Boolean); };
  const Data p = truths({0, 0, 1, 1}), q = truths({0, 1, 0, 1});
  add({"LogicalNot", ADD(ElementwiseUnary, UnaryOperation::LogicalNot), {p}, {truths({1, 1, 0, 0})}, Also::Nothing});
  add({"And", ADD(LogicalBinary, LogicalBinaryOperation::LogicalAnd), {p, q}, {truths({0, 0, 0, 1})}, Also::Nothing});
  add({"Or", ADD(LogicalBinary, LogicalBinaryOperation::LogicalOr), {p, q}, {truths({0, 1, 1, 1})}, Also::Nothing});
  const Data whole({3}, {-7, 0, 300});
  add({"to integers", ADD(Cast), {whole}, {whole.as(DataType::Signed32)}, Also::Float16});
  add({"from integers", ADD(Cast), {whole.as(DataType::Signed64)}, {whole}, Also::Float16});
#endif
}

}  // namespace armnn::test
