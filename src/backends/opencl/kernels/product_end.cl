// What becomes of a product's sums: the bias, the clamp or the scaling to steps, and the store.
#include "fixed_point.cl"
#include "store.cl"

#define END float2 bounds END_INPUTS(AS_INPUT), STORE
#define PASS_END bounds END_INPUTS(PASS_INPUT), PASS_STORE

// For LANES sums. `channel` counts for the bias and the scales, and `bounds` are in steps if the result is. BIASED is
// the type of a sum with its bias.
INLINE void end_product(END, bool wanted, int row, int column, int channel, const SUM* sums) {
  BIASED totals[LANES];
  UNROLL for (int lane = 0; lane < LANES; ++lane) totals[lane] = sums[lane];
#ifdef bias_STORED
  bias_VALUE biases[LANES];
  LOAD(bias, LANES, channel, biases);
  UNROLL for (int lane = 0; lane < LANES; ++lane) totals[lane] = ADD_BIAS(totals[lane], (BIASED)biases[lane]);
#endif
#ifdef mantissas_STORED
  int own_mantissas[LANES];
  char own_exponents[LANES];
  READ(mantissas, LANES, channel, own_mantissas);
  READ(exponents, LANES, channel, own_exponents);
  result_STORED results[LANES];
  UNROLL for (int lane = 0; lane < LANES; ++lane) {
    const int steps = RESCALE(totals[lane], (int2)(own_mantissas[lane], own_exponents[lane]));
    results[lane] = BOUNDED(result, steps, convert_int2(bounds));
  }
  store_encoded_if(PASS_STORE, wanted, row, column, results);
#elif defined scales_STORED
  float factors[LANES];
  READ(scales, LANES, channel, factors);
  result_STORED results[LANES];
  UNROLL for (int lane = 0; lane < LANES; ++lane) {
    results[lane] = FROM_STEPS(result, clamp(rint((float)totals[lane] * factors[lane]), bounds.x, bounds.y));
  }
  store_encoded_if(PASS_STORE, wanted, row, column, results);
#else
#if CLAMPS
  UNROLL for (int lane = 0; lane < LANES; ++lane) totals[lane] = clamped(totals[lane], bounds.x, bounds.y);
#endif
  store_if(PASS_STORE, wanted, row, column, totals);
#endif
}
