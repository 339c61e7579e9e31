// Elementwise operators of one input.
#include <cmath>
#include <numbers>

#include "backends/reference/families.hpp"
#include "graph/ops/elementwise.hpp"

namespace ulna::reference {
namespace {

double sigmoid(double x) { return 1 / (1 + std::exp(-x)); }

/// x * gate, for a gate that falls to 0 faster than x grows: so -infinity gives 0, not NaN.
double gated(double x, double gate) { return gate == 0 ? -0.0 : x * gate; }

double real_unary(const Unary& op, double x) {
  constexpr Interval kUnit = {0, 1};
  using enum Unary::Kind;
  switch (op.kind) {
    case Abs: return std::abs(x);
    case Neg: return -x;
    case Sign: return x > 0 ? 1 : x < 0 ? -1 : x == 0 ? 0 : x;
    case Square: return x * x;
    case Ceil: return std::ceil(x);
    case Floor: return std::floor(x);
    case Round: return std::nearbyint(x);
    case Sqrt: return std::sqrt(x);
    case Rsqrt: return 1 / std::sqrt(x);
    case Reciprocal: return 1 / x;
    case Exp: return std::exp(x);
    case Log: return std::log(x);
    case Sin: return std::sin(x);
    case Cos: return std::cos(x);
    case Tan: return std::tan(x);
    case Asin: return std::asin(x);
    case Acos: return std::acos(x);
    case Atan: return std::atan(x);
    case Sinh: return std::sinh(x);
    case Cosh: return std::cosh(x);
    case Tanh: return std::tanh(x);
    case Asinh: return std::asinh(x);
    case Acosh: return std::acosh(x);
    case Atanh: return std::atanh(x);
    case Erf: return std::erf(x);
    case Sigmoid: return sigmoid(x);
    case Silu: return gated(x, sigmoid(x));
    case HardSigmoid: return kUnit.apply(op.alpha * x + op.beta);
    case HardSwish: return gated(x, kUnit.apply(x / 6 + 0.5));
    case LeakyRelu: return x < 0 ? op.alpha * x : x;
    case Elu: return x < 0 ? op.alpha * std::expm1(x) : x;
    case Softplus: return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
    case Gelu: return gated(x, std::erfc(-x / std::numbers::sqrt2) / 2);
    // (1 + tanh(u)) / 2 is sigmoid(2 u), which does not cancel for a negative u.
    case GeluTanh: return gated(x, sigmoid(std::sqrt(8 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
    case IsNan: return std::isnan(x) ? 1 : 0;
    case IsInf: return std::isinf(x) ? 1 : 0;
    case Not: break;
  }
  fail("it is not defined on real numbers");
}

/// Wraps as two's complement does. Absent for the kinds that only real numbers have.
std::optional<Index> integer_unary(Unary::Kind kind, DType dtype, Index x) {
  const auto bits = static_cast<std::uint64_t>(x);
  const bool negative = is_signed_integer(dtype) && x < 0;
  using enum Unary::Kind;
  switch (kind) {
    case Abs: return negative ? -bits : bits;
    case Neg: return -bits;
    case Sign: return negative ? -1 : x != 0 ? 1 : 0;
    case Square: return bits * bits;
    case Not: return dtype == DType::Bool ? bits ^ 1 : ~bits;
    case Ceil:
    case Floor:
    case Round: return x;
    default: return std::nullopt;
  }
}

void unary(const Unary& op, const Call& call) {
  const DType dtype = call.dtype(0);
  if (!is_real(call.type(0)) && integer_unary(op.kind, dtype, 0)) {
    std::vector<Index> values = call.all_ints(0);
    for (Index& value : values) value = *integer_unary(op.kind, dtype, value);
    return call.set_ints(values);
  }
  std::vector<double> values = call.reals(0);
  for (double& value : values) value = real_unary(op, value);
  call.set_reals(values);
}

void clamp(const Clamp& op, const Call& call) {
  std::vector<double> values = call.reals(0);
  if (is_real(call.type(0))) {
    for (double& value : values) value = op.range.apply(value);
    return call.set_reals(values);
  }
  // An integer inside the range stays as it is, even one that no double holds.
  std::memcpy(call.output_data(), call.data(0), call.output().byte_size());
  for (Index i = 0; i < std::ssize(values); ++i) {
    const double clamped = op.range.apply(values[i]);
    if (clamped != values[i]) store_real(call.dtype(0), call.output_data(), i, clamped);
  }
}

void cast(const Cast& op, const Call& call) {
  const DType from = call.dtype(0);
  const bool is_exact = !is_float(from) && !is_float(op.to);
  for (Index i = 0, size = call.output().size(); i < size; ++i) {
    if (is_exact) {
      store_int(op.to, call.output_data(), i, load_int(from, call.data(0), i));
    } else {
      store_real(op.to, call.output_data(), i, load_real(from, call.data(0), i));
    }
  }
}

void convert(const Convert& /*op*/, const Call& call) { call.set_reals(call.reals(0)); }

}  // namespace

std::vector<Kernel> unary_kernels() {
  return {kernel<Unary, unary>(), kernel<Clamp, clamp>(), kernel<Cast, cast>(), kernel<Convert, convert>()};
}

}  // namespace ulna::reference
