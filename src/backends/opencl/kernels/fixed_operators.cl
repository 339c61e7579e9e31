// TFLite's integer kernels for binary operators (reference/tflite/binary.cpp), on steps from the zero points.
#include "fixed_point.cl"

#define STEPS_OF(x, stored) ((int)(stored) - ZERO_POINT(x))

INLINE int square_16(int x) { return min((uint)x * (uint)x, (uint)INT_MAX); }
INLINE int product_16(int a, int b) { return saturated_32((long)a * b); }

// Multiplies by the reciprocal, with a shifted as far left as it goes. A divisor of 0 saturates, and 0 / 0 gives the
// lowest number.
INLINE int fixed_quotient(int a, int b, int2 to_output) {
  if (b == 0) return a > 0 ? 65536 : -65536;
  const long dividend = b < 0 ? -a : a;
  const int2 reciprocal = fixed_reciprocal(abs(b), 31);
  const int room = 31 - bit_width(dividend < 0 ? ~dividend : dividend);
  return rescaled(fixed_times(dividend * (1L << room), reciprocal.s0), to_output + (int2)(0, reciprocal.s1 - room));
}
