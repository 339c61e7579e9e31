// The hook through which kernels write their results, and where elementwise followers are spliced in (store.hpp).
//
// A row is the output's last axis. `store` takes LANES neighbours of one row, from a column that is a multiple of
// LANES, and so is the row's length. They have the type `result`, and `y` is what the followers make of them.
#include "fixed_operators.cl"
#include "operators.cl"

#define AS_INPUT(x) , INPUT(x)
#define AS_NUMBER(n) , int4 n
#define PASS_INPUT(x) , PASS(x)
#define PASS_NUMBER(n) , n
#if FOLLOWERS_WATCH
#define STORE OUTPUT(y) FOLLOWERS_INPUTS(AS_INPUT) FOLLOWERS_NUMBERS(AS_NUMBER), WATCH
#define PASS_STORE PASS(y) FOLLOWERS_INPUTS(PASS_INPUT) FOLLOWERS_NUMBERS(PASS_NUMBER), fault, fault_number
#else
#define STORE OUTPUT(y) FOLLOWERS_INPUTS(AS_INPUT) FOLLOWERS_NUMBERS(AS_NUMBER)
#define PASS_STORE PASS(y) FOLLOWERS_INPUTS(PASS_INPUT) FOLLOWERS_NUMBERS(PASS_NUMBER)
#endif

// What some neighbouring axes of the output add to the row of an operand that is broadcast over others. `inner` counts
// the output's rows inside them, `size` their own, and size.s3 the operand's rows inside them.
INLINE int axes_part(int row, Divisor inner, Divisor size) {
  int outer = divide(row, inner);
  return split_off(&outer, size) * size.s3;
}

// The statements of FOLLOWERS_FETCHES.
#define FETCH(x, its_row) \
  x##_STORED x[LANES];    \
  READ(x, LANES, (its_row) * STRIDE(x) + column, x);
#define FETCH_ONE(x, its_row) const x##_STORED x = ELEMENTS(x)[(its_row) * STRIDE(x)];

// The statements of FOLLOWERS_LINKS. Every link rounds to its node's own type.
#define LINK(name, value) const name##_STORED name = ENCODE(name, value);
#define LINK_STORED(name, stored) const name##_STORED name = (stored);
#define TRUNCATED(name, real) (isnan(real) ? 0 : SATURATED(name##_STORED, real))

// For results that are in their stored form already. The row and column must exist even where `wanted` is false: the
// operands are fetched regardless, so that the loads of neighbouring calls can overlap.
INLINE void store_encoded_if(STORE, bool wanted, int row, int column, const result_STORED* results) {
  FOLLOWERS_FETCHES
  y_STORED outputs[LANES];
  UNROLL for (int lane = 0; lane < LANES; ++lane) {
    const result_STORED result = results[lane];
    FOLLOWERS_LINKS
    outputs[lane] = FOLLOWERS_LAST;
  }
  if (wanted) WRITE(y, LANES, row * STRIDE(y) + column, outputs);
}

INLINE void store_if(STORE, bool wanted, int row, int column, const result_VALUE* values) {
  result_STORED results[LANES];
  UNROLL for (int lane = 0; lane < LANES; ++lane) results[lane] = ENCODE(result, values[lane]);
  store_encoded_if(PASS_STORE, wanted, row, column, results);
}

#define store(row, column, values) store_if(PASS_STORE, true, row, column, values)
#define store_encoded(row, column, results) store_encoded_if(PASS_STORE, true, row, column, results)
