// Elementwise operators that broadcast their inputs.
#include <cmath>

#include "backends/reference/broadcast.hpp"
#include "backends/reference/families.hpp"
#include "graph/ops/elementwise.hpp"

namespace ulna::reference {
namespace {

using Kind = Binary::Kind;
using Bits = std::uint64_t;

template <class T>
bool compare(Kind kind, T a, T b) {
  switch (kind) {
    case Kind::Equal: return a == b;
    case Kind::NotEqual: return a != b;
    case Kind::Less: return a < b;
    case Kind::LessEqual: return a <= b;
    case Kind::Greater: return a > b;
    default: return a >= b;
  }
}

double real_binary(Kind kind, double a, double b) {
  switch (kind) {
    case Kind::Add: return a + b;
    case Kind::Sub: return a - b;
    case Kind::Mul: return a * b;
    case Kind::Div: return a / b;
    case Kind::FloorDiv: return std::floor(a / b);
    case Kind::FloorMod: {
      const double rest = std::fmod(a, b);
      return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
    }
    case Kind::TruncMod: return std::fmod(a, b);
    case Kind::Pow: return std::pow(a, b);
    case Kind::Max: return std::isnan(a) || a > b ? a : b;
    case Kind::Min: return std::isnan(a) || a < b ? a : b;
    case Kind::SquaredDifference: return (a - b) * (a - b);
    case Kind::PRelu: return a < 0 ? a * b : a;
    case Kind::Atan2: return std::atan2(a, b);
    default: return compare(kind, a, b) ? 1 : 0;
  }
}

/// Any of the four kinds that divide. The lowest number over -1 wraps to itself.
Bits divide(Kind kind, bool is_signed, Index a, Index b) {
  require(b != 0, "an integer is divided by zero");
  const bool wants_quotient = kind == Kind::Div || kind == Kind::FloorDiv;
  if (!is_signed) return wants_quotient ? Bits(a) / Bits(b) : Bits(a) % Bits(b);
  if (b == -1) return wants_quotient ? -Bits(a) : 0;
  const bool steps_down = (kind == Kind::FloorDiv || kind == Kind::FloorMod) && a % b != 0 && (a < 0) != (b < 0);
  return wants_quotient ? a / b - (steps_down ? 1 : 0) : a % b + (steps_down ? b : 0);
}

/// A negative exponent truncates, like a division.
Bits power(Index base, Index exponent, bool exponent_is_signed) {
  if (exponent_is_signed && exponent < 0 && base != 1 && base != -1) {
    require(base != 0, "the integer zero is raised to a negative power");
    return 0;
  }
  Bits result = 1;
  for (Bits square = base, left = exponent; left != 0; left >>= 1, square *= square) {
    if ((left & 1) != 0) result *= square;
  }
  return result;
}

/// Works on 64 bits, which storing wraps to the output's width. A shift by a negative amount shifts all out.
Bits integer_binary(Kind kind, DType dtype, DType b_dtype, Index a, Index b) {
  const bool is_signed = is_signed_integer(dtype);
  const Bits x = a;
  const Bits y = b;
  const bool is_less = is_signed ? a < b : x < y;
  switch (kind) {
    case Kind::Add: return x + y;
    case Kind::Sub: return x - y;
    case Kind::Mul: return x * y;
    case Kind::Div:
    case Kind::FloorDiv:
    case Kind::FloorMod:
    case Kind::TruncMod: return divide(kind, is_signed, a, b);
    case Kind::Pow: return power(a, b, is_signed_integer(b_dtype));
    case Kind::Max: return is_less ? y : x;
    case Kind::Min: return is_less ? x : y;
    case Kind::SquaredDifference: return (x - y) * (x - y);
    case Kind::PRelu: return is_signed && a < 0 ? x * y : x;
    case Kind::Atan2: fail("it is not defined on {}", dtype);
    case Kind::And: return x & y;
    case Kind::Or: return x | y;
    case Kind::Xor: return x ^ y;
    case Kind::ShiftLeft: return y < 64 ? x << y : 0;
    case Kind::ShiftRight: return is_signed ? a >> std::min<Bits>(y, 63) : y < 64 ? x >> y : 0;
    default: return (is_signed ? compare(kind, a, b) : compare(kind, x, y)) ? 1 : 0;
  }
}

void binary(const Binary& op, const Call& call) {
  if (is_real(call.type(0)) || is_real(call.type(1))) {
    std::vector<double> a = broadcast_reals(call, 0);
    const std::vector<double> b = broadcast_reals(call, 1);
    for (std::size_t i = 0; i < a.size(); ++i) a[i] = op.clamp.apply(real_binary(op.kind, a[i], b[i]));
    return call.set_reals(a);
  }
  std::vector<Index> a = broadcast_ints(call, 0);
  const std::vector<Index> b = broadcast_ints(call, 1);
  for (std::size_t i = 0; i < a.size(); ++i) {
    a[i] = static_cast<Index>(integer_binary(op.kind, call.dtype(0), call.dtype(1), a[i], b[i]));
  }
  call.set_ints(a);
}

void select(const Select& /*op*/, const Call& call) {
  const Shape& shape = call.output().shape;
  const std::vector<Index> condition = broadcast_ints(call, 0);
  const std::array strides = {broadcast_strides(call.shape(1), shape), broadcast_strides(call.shape(2), shape)};
  for_each_position(shape, [&](const Ints& at, Index to) {
    const int side = condition[to] != 0 ? 0 : 1;
    copy_element(call, 1 + side, dot(at, strides[side]), to);
  });
}

}  // namespace

std::vector<Kernel> binary_kernels() { return {kernel<Binary, binary>(), kernel<Select, select>()}; }

}  // namespace ulna::reference
