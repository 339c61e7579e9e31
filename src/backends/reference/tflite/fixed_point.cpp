#include "backends/reference/tflite/fixed_point.hpp"

#include <array>
#include <bit>
#include <cmath>
#include <numbers>

namespace ulna::reference::tflite {
namespace {

constexpr Index kLargest32 = 0x7fffffff;

int bit_width(Index x) { return std::bit_width(static_cast<std::uint64_t>(x)); }

/// A real number below 1, in 32 bits.
Index fraction(double value) { return std::llround(value * 0x1p31); }

Index half_sum(Index a, Index b) { return rounding_shift(a + b, 1); }

/// x shifted until its highest bit is bit 30.
Index normalized(Index x) {
  const int room = 31 - bit_width(x);
  return room >= 0 ? x << room : x >> -room;
}

}  // namespace

Index rounding_shift(Index x, int shift) {
  if (shift <= 0 || shift > 62) return shift <= 0 ? x : 0;
  const Index magnitude = (std::abs(x) + (Index{1} << (shift - 1))) >> shift;
  return x < 0 ? -magnitude : magnitude;
}

Index FixedPoint::times(Index a, Index b) const {
  return std::min(one(), (a * b + (Index{1} << (bits_ - 2))) >> (bits_ - 1));
}

Index FixedPoint::scaled(Index x, int exponent) const {
  if (exponent < 0) return rounding_shift(x, -exponent);
  return saturate(saturate(x, bits_) * (Index{1} << std::min(exponent, 31)), bits_);
}

/// A 16-bit constant is the 32-bit one, rounded again.
Index FixedPoint::constant(double value, int integer_bits) const {
  return rounding_shift(fraction(value / (1 << integer_bits)), 32 - bits_);
}

/// From -1/4 to 0: a Taylor series of degree 4 around -1/8.
Index FixedPoint::exp_near_zero(Index x) const {
  const Index centre = constant(std::exp(-0.125));
  const Index d = x + constant(0.125);
  const Index d2 = times(d, d);
  const Index d3 = times(d2, d);
  const Index d4 = times(d2, d2);
  const Index higher_terms = scaled(times(scaled(d4, -2) + d3, constant(1.0 / 3)) + d2, -1);
  return saturate(centre + times(centre, d + higher_terms), bits_);
}

/// -x is a fraction of a quarter and some whole quarters, whose bits each bring a constant factor.
Index FixedPoint::exp(Index x, int integer_bits) const {
  static const std::array kFactors = {fraction(std::exp(-0.25)), fraction(std::exp(-0.5)), fraction(std::exp(-1.0)),
                                      fraction(std::exp(-2.0)),  fraction(std::exp(-4.0)), fraction(std::exp(-8.0)),
                                      fraction(std::exp(-16.0))};
  if (x == 0) return one();
  const int quarter_bit = bits_ - 3 - integer_bits;
  const Index quarter = Index{1} << quarter_bit;
  const Index rest = (x & (quarter - 1)) - quarter;
  Index quarters = (rest - x) >> quarter_bit;
  Index result = exp_near_zero(scaled(rest, integer_bits));
  for (const Index factor : kFactors) {
    if (quarters == 0) break;
    if ((quarters & 1) != 0) result = times(result, rounding_shift(factor, 32 - bits_));
    quarters >>= 1;
  }
  return quarters == 0 ? result : 0;
}

/// Three of Newton's steps, from the best straight line.
Index FixedPoint::twice_the_reciprocal(Index x) const {
  const Index divisor = half_sum(x, one());
  Index y = constant(48.0 / 17, 2) + times(divisor, constant(-32.0 / 17, 2));
  for (int step = 0; step < 3; ++step) y += scaled(times(y, constant(1, 2) - times(divisor, y)), 2);
  return y;
}

Index FixedPoint::reciprocal_of_one_plus(Index x) const { return scaled(twice_the_reciprocal(x), 1); }

Index FixedPoint::sigmoid(Index x, int integer_bits) const {
  if (x == 0) return constant(0.5);
  const Index upper = reciprocal_of_one_plus(exp(-std::abs(x), integer_bits));
  return x > 0 ? upper : one() - upper;
}

Index FixedPoint::tanh(Index x, int integer_bits) const {
  if (x == 0) return 0;
  const Index magnitude = scaled(twice_the_reciprocal(exp(-std::abs(x), integer_bits + 1)) - constant(1, 2), 2);
  return x > 0 ? magnitude : -magnitude;
}

/// Inlining turns the constants into numbers. Both functions see x only through an exponential, which soon changes
/// more slowly than x does.
[[gnu::flatten]] void FixedPoint::tabulate(bool is_sigmoid, int integer_bits, std::int16_t* table) {
  Index previous = -1;
  for (Index x = 0; x >= INT16_MIN; --x) {
    const Index exponential = x == 0 ? -1 : kFixed16.exp(x, is_sigmoid ? integer_bits : integer_bits + 1);
    if (x != 0 && exponential == previous) {
      table[x] = table[x + 1];
      continue;
    }
    table[x] =
        static_cast<std::int16_t>(is_sigmoid ? kFixed16.sigmoid(x, integer_bits) : kFixed16.tanh(x, integer_bits));
    previous = exponential;
  }
}

Multiplier Multiplier::of(double factor) {
  require(std::isfinite(factor), "its quantisation scales give the factor {}", factor);
  Multiplier m;
  m.mantissa = fraction(std::frexp(factor, &m.exponent));
  if (m.mantissa > kLargest32) m = {m.mantissa / 2, m.exponent + 1};
  return m.exponent < -31 ? Multiplier{} : m;
}

Multiplier Multiplier::reciprocal(Index x, int integer_bits) {
  return {kFixed32.reciprocal_of_one_plus(2 * normalized(x) - (Index{1} << 31)), 32 - bit_width(x) - integer_bits};
}

/// Brings x between 2^27 and 2^29 by a power of 4, then takes five of Newton's steps with 3 integer bits.
Multiplier Multiplier::reciprocal_root(Index x) {
  if (x <= 1) return {kLargest32, 0};
  int exponent = -11;
  for (; x >= Index{1} << 29; x /= 4) --exponent;
  for (; x < Index{1} << 27; x *= 4) ++exponent;
  constexpr Index kOne = Index{1} << 28;
  const FixedPoint& f = kFixed32;
  const Index half_x = rounding_shift(x >> 1, 1);
  Index y = kOne;
  for (int step = 0; step < 5; ++step) {
    const Index cube = f.scaled(f.times(f.times(y, y), y), 6);
    y = f.scaled(f.times(kOne + kOne / 2, y) - f.times(half_x, cube), 3);
  }
  y = f.times(y, fraction(std::numbers::sqrt2 / 2));
  return exponent > 0 ? Multiplier{f.scaled(y, exponent), 0} : Multiplier{y, exponent};
}

Multiplier Multiplier::divided(Index count) const {
  const int shift = std::min({bit_width(count) - 1, 32, 31 + exponent});
  return {(mantissa << shift) / count, exponent - shift};
}

Index Multiplier::operator()(Index x) const {
  return rounding_shift(kFixed32.times(kFixed32.scaled(x, std::max(exponent, 0)), mantissa), -exponent);
}

Index Multiplier::wide(Index x) const {
  const Index product = saturate(x, 48) * mantissa_16();
  const int shift = 15 - exponent;
  if (shift <= 0) return kFixed32.scaled(product, -shift);
  return saturate((product + (Index{1} << (shift - 1))) >> shift, 32);
}

/// x is r times a power of sqrt(2), with r near 2^(-1/4). A rational function gives the logarithm of r.
Index fixed_log(Index x) {
  constexpr int kInputBits = 12;
  constexpr Index kOne = Index{1} << 25;
  const FixedPoint& f = kFixed32;
  const double root = std::pow(2, 0.25);
  const Index sqrt_half = fraction(std::numbers::sqrt2 / 2);
  const int power_a = bit_width(x) - 32;
  const int power_b = bit_width(f.times(x, sqrt_half)) - 31;
  const Index r = std::min(f.scaled(f.times(normalized(x), sqrt_half), 1), f.scaled(x, -power_b));
  const Index power = std::max((kInputBits + power_a) * kOne + kOne / 4, (kInputBits + power_b) * kOne - kOne / 4);

  const Index p = half_sum(r, fraction(1 / root));
  const Index q = 2 * (r - fraction(1 / root));
  const Index q2 = f.times(q, q);
  const Index numerator = f.times(q, r) + f.times(f.times(q, q2), fraction(11 * root / 240));
  const Index denominator_less_one =
      f.times(p, fraction(2 / root - root) + q + f.times(fraction(root / 20), q2)) + f.times(fraction(root / 4), q);
  const Index quotient = f.times(f.scaled(numerator, -6), f.reciprocal_of_one_plus(denominator_less_one));
  return f.scaled(f.times(power, fraction(std::numbers::ln2)) + quotient, 1);
}

}  // namespace ulna::reference::tflite
