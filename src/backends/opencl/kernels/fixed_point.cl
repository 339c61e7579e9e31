// TFLite's integer scaling, as in reference/tflite/fixed_point.hpp. A multiplier is a mantissa and an exponent.

INLINE long saturated_32(long x) { return clamp(x, (long)INT_MIN, (long)INT_MAX); }
INLINE long doubled_32(long x, int times) { return saturated_32(saturated_32(x) * (1L << min(times, 31))); }

// A tie goes away from zero.
INLINE long rounding_shift(long x, int shift) {
  if (shift <= 0 || shift > 62) return shift <= 0 ? x : 0;
  const long magnitude = ((x < 0 ? -x : x) + (1L << (shift - 1))) >> shift;
  return x < 0 ? -magnitude : magnitude;
}

// Of numbers with 31 fractional bits. A tie goes upwards.
INLINE long fixed_times(long a, long b) { return min((a * b + (1L << 30)) >> 31, (long)INT_MAX); }

INLINE long rescaled(long x, int2 by) {
  return rounding_shift(fixed_times(doubled_32(x, max(by.s1, 0)), by.s0), -by.s1);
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

INLINE int bit_width(long x) { return 64 - clz(x); }
// x shifted until its highest bit is bit 30.
INLINE long normalized(long x) { return (x << (clz(x) - 1)) >> 32; }

// 1 / (1 + x), by three of Newton's steps from the line 48 / 17 - 32 / 17 d. They have 2 integer bits.
INLINE long reciprocal_of_one_plus(long x) {
  const long divisor = rounding_shift(x + INT_MAX, 1);
  long y = 1515870810 + fixed_times(divisor, -1010580540);
  for (int step = 0; step < 3; ++step) y += doubled_32(fixed_times(y, (1 << 29) - fixed_times(divisor, y)), 2);
  return doubled_32(y, 1);
}

// The multiplier 1 / x, for x > 0 with so many integer bits out of 32.
INLINE int2 fixed_reciprocal(long x, int integer_bits) {
  return (int2)((int)reciprocal_of_one_plus(2 * normalized(x) - (1L << 31)), 32 - bit_width(x) - integer_bits);
}
