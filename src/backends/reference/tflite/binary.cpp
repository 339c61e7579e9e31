// The scales' products and quotients are taken in float32 or in double just where TFLite takes them so.
#include <bit>
#include <cmath>

#include "backends/reference/broadcast.hpp"
#include "backends/reference/tflite/kernels.hpp"
#include "backends/reference/tflite/steps.hpp"
#include "graph/ops/elementwise.hpp"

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
bool add_or_subtract(const Binary& op, const Call& call) {
  const bool squares = op.kind == Kind::SquaredDifference;
  const bool is_8_bit = is_8_bit_integer(call.dtype(0)) && is_8_bit_integer(call.dtype(1));
  const int shift = squares ? (is_8_bit ? 7 : 0) : (is_8_bit ? 20 : 15);
  const double common = 2.0 * std::max(scale_of(call.type(0)), scale_of(call.type(1)));
  const double fine = std::ldexp(common, -shift);
  const Multiplier from_a = Multiplier::of(scale_of(call.type(0)) / common);
  const Multiplier from_b = Multiplier::of(scale_of(call.type(1)) / common);
  const Multiplier to_output = Multiplier::of((squares ? fine * fine : fine) / scale_of(call.output()));
  return map_steps(op, call, [&](Index a, Index b) {
    const Index sum = from_a(a << shift) + (op.kind == Kind::Add ? 1 : -1) * from_b(b << shift);
    return to_output(squares ? sum * sum : sum);
  });
}

/// A PReLU only multiplies where a is negative.
bool multiply(const Binary& op, const Call& call) {
  const float y_scale = scale_of(call.output());
  const Multiplier product = Multiplier::of(scale_of(call.type(0)) * scale_of(call.type(1)) / y_scale);
  const Multiplier alone = Multiplier::of(scale_of(call.type(0)) / y_scale);
  return map_steps(op, call,
                   [&](Index a, Index b) { return op.kind == Kind::PRelu && a >= 0 ? alone(a) : product(a * b); });
}

/// Multiplies by the reciprocal, with a shifted as far left as it goes. A divisor of 0 saturates.
bool divide(const Binary& op, const Call& call) {
  const Multiplier to_output =
      Multiplier::of(scale_of(call.type(0)) / (scale_of(call.type(1)) * scale_of(call.output())));
  return map_steps(op, call, [&](Index a, Index b) {
    if (b == 0) return a << 16;
    if (b < 0) a = -a;
    const Multiplier reciprocal = Multiplier::reciprocal(std::abs(b), 31);
    const int room = 31 - std::bit_width(static_cast<std::uint64_t>(a < 0 ? ~a : a));
    return to_output.shifted(reciprocal.exponent - room)(kFixed32.times(a << room, reciprocal.mantissa));
  });
}

/// Compares the real numbers rounded to 1 / 256, so that close ones are equal.
bool compare(const Binary& op, const Call& call) {
  const Multiplier from_a = Multiplier::of(scale_of(call.type(0)));
  const Multiplier from_b = Multiplier::of(scale_of(call.type(1)));
  return map_steps(op, call, [&](Index a, Index b) -> Index {
    const Index difference = from_a(a << 8) - from_b(b << 8);
    const Kind kind = op.kind;
    if (difference == 0) return kind == Kind::Equal || kind == Kind::LessEqual || kind == Kind::GreaterEqual;
    if (difference < 0) return kind == Kind::NotEqual || kind == Kind::Less || kind == Kind::LessEqual;
    return kind == Kind::NotEqual || kind == Kind::Greater || kind == Kind::GreaterEqual;
  });
}

}  // namespace

bool binary(const Binary& op, const Call& call) {
  if (!is_activation(call.type(0)) || !is_activation(call.type(1))) return false;
  if (op.compares()) return is_8_bit_integer(call.dtype(0)) && compare(op, call);
  if (!is_activation(call.output())) return false;
  switch (op.kind) {
    case Kind::Add:
    case Kind::Sub:
    case Kind::SquaredDifference: return add_or_subtract(op, call);
    case Kind::Mul:
    case Kind::PRelu: return multiply(op, call);
    case Kind::Div: return divide(op, call);
    default: return false;
  }
}

}  // namespace ulna::reference::tflite
