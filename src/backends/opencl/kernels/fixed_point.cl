// TFLite's integer scaling, as in reference/tflite/fixed_point.hpp. A multiplier is a mantissa and an exponent.

INLINE long saturated_32(long x) { return clamp(x, (long)INT_MIN, (long)INT_MAX); }
INLINE long doubled_32(long x, int times) { return saturated_32(saturated_32(x) * (1L << min(times, 31))); }

// A tie goes away from zero.
INLINE long rounding_shift(long x, int shift) {
  if (shift <= 0 || shift > 62) return shift <= 0 ? x : 0;
  const long magnitude = ((x < 0 ? -x : x) + (1L << (shift - 1))) >> shift;
  return x < 0 ? -magnitude : magnitude;
}

INLINE long rescaled(long x, int2 by) {
  return rounding_shift(min((doubled_32(x, max(by.s1, 0)) * by.s0 + (1L << 30)) >> 31, (long)INT_MAX), -by.s1);
}

// The same in 32 bits, for a factor below 1: one widening multiply-add, and shifts.
INLINE int rescaled_down(int x, int2 by) {
  const int product = (int)(((long)x * by.s0 + (1 << 30)) >> 31);
  const int magnitude = (abs(product) + (1u << -by.s1 >> 1)) >> -by.s1;
  return product < 0 ? -magnitude : magnitude;
}

// The mantissa has 16 bits.
INLINE long rescaled_wide(long x, int2 by) {
  const long product = clamp(x, -(1L << 47), (1L << 47) - 1) * by.s0;
  const int shift = 15 - by.s1;
  return shift <= 0 ? doubled_32(product, -shift) : saturated_32((product + (1L << (shift - 1))) >> shift);
}

// Steps from the zero point as an element of y. The bounds are steps too, and lie within y's type.
#define BOUNDED(y, steps, bounds) ((y##_STORED)(clamp((int)(steps), (bounds).s0, (bounds).s1) + ZERO_POINT(y)))
