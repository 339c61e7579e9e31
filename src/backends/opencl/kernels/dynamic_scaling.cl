// The scale and the zero point that spread a tensor's range over a byte.
#include "sets.cl"

kernel GROUP_OF(GROUP) void dynamic_scaling(SETS, OUTPUT(scale), OUTPUT(zero_point)) {
  FOLD_SETS(seat, batch, ranges)
  if (!seat.is_wanted || seat.member > 0) return;
  const float2 range = ranges[0];
  const float step = range.s0 == range.s1 ? 1.0f : quotient(range.s1 - range.s0, 255.0f);
  ELEMENTS(scale)[0] = step;
  ELEMENTS(zero_point)[0] = (uchar)fmin(fmax(rint(quotient(-range.s0, step)), 0.0f), 255.0f);
}
