// y[i] = start + i * step. The bits of both come as ulongs, and a float's are the low ones.

kernel void range(OUTPUT(y), int items, ulong2 start_and_step) {
  const int i = get_global_id(0);
  if (i >= items) return;
#if IS_DOUBLE
  ELEMENTS(y)[i] = as_double(start_and_step.s0) + i * as_double(start_and_step.s1);
#elif IS_FLOAT
  // A float does not hold every int, but it does hold either of these parts.
  const int low = i & 0xffffff;
  const float start = as_float((uint)start_and_step.s0);
  const float step = as_float((uint)start_and_step.s1);
  ELEMENTS(y)[i] = ENCODE(y, fma((float)low, step, fma((float)(i - low), step, start)));
#else
  ELEMENTS(y)[i] = ENCODE(y, start_and_step.s0 + i * start_and_step.s1);
#endif
}
