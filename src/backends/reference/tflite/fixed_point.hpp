// The integer arithmetic that TFLite's quantised kernels are defined by. Every rounding here is part of that
// definition. Where TFLite's 32 bits would overflow, these saturate.
#pragma once

#include <algorithm>

#include "core/arithmetic.hpp"

namespace ulna::reference::tflite {

/// To the range of a signed integer of so many bits.
constexpr Index saturate(Index x, int bits) {
  const Index highest = (Index{1} << (bits - 1)) - 1;
  return std::clamp(x, -highest - 1, highest);
}

/// x / 2^shift, with a tie going away from zero.
Index rounding_shift(Index x, int shift);

/// Signed fixed-point numbers of 16 or 32 bits. A value with n integer bits is its raw number / 2^(bits - 1 - n).
/// Unless a function says otherwise, its operands and its result have none.
class FixedPoint {
 public:
  constexpr explicit FixedPoint(int bits) : bits_(bits) {}

  /// The integer bits of the operands add up. A tie goes upwards.
  Index times(Index a, Index b) const;
  /// x * 2^exponent, saturated or rounded.
  Index scaled(Index x, int exponent) const;
  /// For x <= 0.
  Index exp(Index x, int integer_bits) const;
  /// 1 / (1 + x), for x >= 0.
  Index reciprocal_of_one_plus(Index x) const;
  Index sigmoid(Index x, int integer_bits) const;
  Index tanh(Index x, int integer_bits) const;
  /// Sets `table[-i]` to the 16-bit sigmoid or tanh of -i, for i from 0 to 2^15, at a fraction of the calls' cost.
  static void tabulate(bool is_sigmoid, int integer_bits, std::int16_t* table);

 private:
  Index one() const { return (Index{1} << (bits_ - 1)) - 1; }
  Index constant(double value, int integer_bits = 0) const;
  Index exp_near_zero(Index x) const;
  /// 2 / (1 + x), with 2 integer bits.
  Index twice_the_reciprocal(Index x) const;

  int bits_;
};

inline constexpr FixedPoint kFixed16{16};
inline constexpr FixedPoint kFixed32{32};

/// A real factor: mantissa * 2^(exponent - 31).
struct Multiplier {
  Index mantissa = 0;
  int exponent = 0;

  /// Throws if it is not finite.
  static Multiplier of(double factor);
  /// 1 / x, for x > 0 with so many integer bits out of 32.
  static Multiplier reciprocal(Index x, int integer_bits);
  /// 1 / sqrt(x), for an integer x >= 1.
  static Multiplier reciprocal_root(Index x);

  Multiplier shifted(int by) const { return {mantissa, exponent + by}; }
  /// Over `count`, after a shift that keeps most of the mantissa's bits.
  Multiplier divided(Index count) const;
  /// For 32-bit numbers. It rounds twice: the product, then the shift.
  Index operator()(Index x) const;
  /// For 64-bit sums. It rounds once, with a mantissa cut to 16 bits.
  Index wide(Index x) const;
  Index mantissa_16() const { return std::min<Index>((mantissa + (1 << 15)) >> 16, 0x7fff); }
};

/// The logarithm of x >= 1, from 12 integer bits to 5, in 32 bits.
Index fixed_log(Index x);

}  // namespace ulna::reference::tflite
