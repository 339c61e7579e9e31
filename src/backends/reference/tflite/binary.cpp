// The scales' products and quotients are taken in float32 or in double just where TFLite takes them so.
#include "backends/reference/tflite/binary.hpp"

#include <bit>
#include <cmath>

#include "backends/reference/broadcast.hpp"
#include "backends/reference/tflite/kernels.hpp"
#include "backends/reference/tflite/steps.hpp"

namespace ulna::reference::tflite {
namespace {

using Kind = Binary::Kind;

bool map_steps(const Binary& op, const Call& call, FunctionRef<Index(Index, Index)> function) {
  std::vector<Index> a = broadcast_to(steps_of(call, 0), call.shape(0), call.output().shape);
  const std::vector<Index> b = broadcast_to(steps_of(call, 1), call.shape(1), call.output().shape);
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = function(a[i], b[i]);
  if (op.compares()) {
    call.set_ints(a);
  } else {
    set_steps(call, a, op.clamp);
  }
  return true;
}

/// Both inputs go to one finer scale: twice the coarser of theirs, over 2^shift.
BinaryScaling scaling_of_sum(bool squares, const Element& a, const Element& b, const Element& y) {
  const bool is_8_bit = is_8_bit_integer(a.dtype) && is_8_bit_integer(b.dtype);
  const int shift = squares ? (is_8_bit ? 7 : 0) : (is_8_bit ? 20 : 15);
  const double common = 2.0 * std::max(scale_of(a), scale_of(b));
  const double fine = std::ldexp(common, -shift);
  return {shift, Multiplier::of(scale_of(a) / common), Multiplier::of(scale_of(b) / common),
          Multiplier::of((squares ? fine * fine : fine) / scale_of(y))};
}

bool add_or_subtract(const Binary& op, const Call& call, const BinaryScaling& s) {
  return map_steps(op, call, [&](Index a, Index b) {
    const Index sum = s.from_a(a << s.shift) + (op.kind == Kind::Add ? 1 : -1) * s.from_b(b << s.shift);
    return s.to_output(op.kind == Kind::SquaredDifference ? sum * sum : sum);
  });
}

/// A PReLU only multiplies where a is negative.
bool multiply(const Binary& op, const Call& call, const BinaryScaling& s) {
  return map_steps(
      op, call, [&](Index a, Index b) { return op.kind == Kind::PRelu && a >= 0 ? s.from_a(a) : s.to_output(a * b); });
}

/// Multiplies by the reciprocal, with a shifted as far left as it goes. A divisor of 0 saturates, and 0 / 0 gives
/// the lowest number, as NaN does.
bool divide(const Binary& op, const Call& call, const Multiplier& to_output) {
  constexpr Index kBeyond = 1 << 16;
  return map_steps(op, call, [&](Index a, Index b) {
    if (b == 0) return a > 0 ? kBeyond : -kBeyond;
    if (b < 0) a = -a;
    const Multiplier reciprocal = Multiplier::reciprocal(std::abs(b), 31);
    const int room = 31 - std::bit_width(static_cast<std::uint64_t>(a < 0 ? ~a : a));
    return to_output.shifted(reciprocal.exponent - room)(kFixed32.times(a << room, reciprocal.mantissa));
  });
}

/// Compares the real numbers rounded to 1 / 256, so that close ones are equal.
bool compare(const Binary& op, const Call& call, const BinaryScaling& s) {
  return map_steps(op, call, [&](Index a, Index b) -> Index {
    const Index difference = s.from_a(a << s.shift) - s.from_b(b << s.shift);
    const Kind kind = op.kind;
    if (difference == 0) return kind == Kind::Equal || kind == Kind::LessEqual || kind == Kind::GreaterEqual;
    if (difference < 0) return kind == Kind::NotEqual || kind == Kind::Less || kind == Kind::LessEqual;
    return kind == Kind::NotEqual || kind == Kind::Greater || kind == Kind::GreaterEqual;
  });
}

}  // namespace

bool has_integer_kernel(const Binary& op, const Element& a, const Element& b, const Element& y) {
  if (!is_activation(a) || !is_activation(b)) return false;
  if (op.compares()) return is_8_bit_integer(a.dtype);
  return is_activation(y) && (op.kind <= Kind::Div || op.kind == Kind::SquaredDifference || op.kind == Kind::PRelu);
}

BinaryScaling binary_scaling(const Binary& op, const Element& a, const Element& b, const Element& y) {
  if (op.compares()) return {8, Multiplier::of(scale_of(a)), Multiplier::of(scale_of(b))};
  switch (op.kind) {
    case Kind::Mul:
    case Kind::PRelu:
      return {.from_a = Multiplier::of(scale_of(a) / scale_of(y)),
              .to_output = Multiplier::of(scale_of(a) * scale_of(b) / scale_of(y))};
    case Kind::Div: return {.to_output = Multiplier::of(scale_of(a) / (scale_of(b) * scale_of(y)))};
    default: return scaling_of_sum(op.kind == Kind::SquaredDifference, a, b, y);
  }
}

bool binary(const Binary& op, const Call& call) {
  if (!has_integer_kernel(op, call.type(0), call.type(1), call.output())) return false;
  const BinaryScaling scaling = binary_scaling(op, call.type(0), call.type(1), call.output());
  if (op.compares()) return compare(op, call, scaling);
  switch (op.kind) {
    case Kind::Mul:
    case Kind::PRelu: return multiply(op, call, scaling);
    case Kind::Div: return divide(op, call, scaling.to_output);
    default: return add_or_subtract(op, call, scaling);
  }
}

}  // namespace ulna::reference::tflite
