// Layer, RMS, group and instance norms, which differ in their sets.
#include "sets.cl"
#include "store.cl"

// The scale and the bias are broadcast by their axes. One with a single column serves all lanes.
#ifdef scale_STORED
#define SCALE_PARAMETERS , INPUT(scale), AXES_OF(scale)
#else
#define SCALE_PARAMETERS
#endif
#ifdef bias_STORED
#define BIAS_PARAMETERS , INPUT(bias), AXES_OF(bias)
#else
#define BIAS_PARAMETERS
#endif
#define APPLY(operand, operation, offset, values)                                                           \
  do {                                                                                                      \
    float numbers[operand##_LANES];                                                                         \
    LOCATE(operand, offset, at)                                                                             \
    LOAD(operand, operand##_LANES, at, numbers);                                                            \
    UNROLL for (int lane = 0; lane < LANES; ++lane) values[lane] operation numbers[lane % operand##_LANES]; \
  } while (0)

#ifdef FOLD_MOMENTS
#define SQUARES(state) (state).squares
#define CENTRED(value, state) (((value) - (state).origin) - (state).mean)
#else
#define SQUARES(state) total_of(state)
#define CENTRED(value, state) (value)
#endif

kernel GROUP_OF(GROUP) void norm(SETS, STORE, Divisor columns, float epsilon SCALE_PARAMETERS BIAS_PARAMETERS) {
  FOLD_SETS(seat, batch, states)
  float factors[APART];
  UNROLL for (int i = 0; i < APART; ++i) factors[i] = rsqrt(SQUARES(states[i]) / seat.set.size + epsilon);
  FOR_EACH_BATCH(seat, first) {
    fetch_again(PASS_SETS, seat, first, &batch);
    UNROLL for (int i = 0; i < BATCH; ++i) {
      if (batch.offsets[i] < 0) continue;
      float values[LANES];
      UNROLL for (int lane = 0; lane < LANES; ++lane) {
        values[lane] = CENTRED(DECODE(x, batch.elements[i][lane]), states[lane % APART]) * factors[lane % APART];
      }
#ifdef scale_STORED
      APPLY(scale, *=, batch.offsets[i], values);
#endif
#ifdef bias_STORED
      APPLY(bias, +=, batch.offsets[i], values);
#endif
      int row = batch.offsets[i];
      const int column = split_off(&row, columns);
      store(row, column, values);
    }
  }
}
