// TFLite's integer softmax and log-softmax, bit for bit (reference/tflite/softmax.cpp).
//
// Each form has TERM, what an element adds to its set's sum; NORM, two ints made of that sum; and STEPS, an output's
// steps from its zero point. The tables go by the distance below the largest input.
#include "sets.cl"
#include "store.cl"

#if defined OF_WORDS

#define TABLES INPUT(exponentials), INPUT(reciprocals)
#define TERM(distance) ELEMENTS(exponentials)[distance]
// A sum is 2^shift times a number from 1 to 2, which is taken to 16 bits.
#define SHIFT_OF(sum) (bit_width(sum) - 1)
#define NORM(sum) \
  (int2)(ELEMENTS(reciprocals)[convert_ushort_sat(rounding_shift(sum << 16, SHIFT_OF(sum)) - 65536)], SHIFT_OF(sum))
#define STEPS(distance, norm) rounding_shift((long)TERM(distance) * norm.s0, norm.s1)

#else

// The integer bits of a sum.
#define SUM_BITS 12
#define TERM(distance) (((uint)ELEMENTS(exponentials)[distance] + (1u << (SUM_BITS - 1))) >> SUM_BITS)

#if defined OF_BYTES

#define TABLES INPUT(exponentials)
#define NORM(sum) (fixed_reciprocal(sum, SUM_BITS) + (int2)(0, 8 * (int)sizeof(result_STORED) - 31))
#define STEPS(distance, norm) rescaled(ELEMENTS(exponentials)[distance], norm)

#else

// From 12 integer bits to 5. With q the fourth root of 2, the constants are these times 2^31.
#define SQRT_HALF 1518500250
#define ONE_OVER_Q 1805811301
#define Q_11_240THS 117049297
#define TWO_OVER_Q_LESS_Q 1057819769
#define Q_20TH 127690142
#define Q_QUARTER 638450708
#define LN_2 1488522236
INLINE long fixed_log(long x) {
  const long one = 1 << 25;
  const int power_a = bit_width(x) - 32;
  const int power_b = bit_width(fixed_times(x, SQRT_HALF)) - 31;
  const long r = min(doubled_32(fixed_times(normalized(x), SQRT_HALF), 1), doubled_32(x, -power_b));
  const long power = max((SUM_BITS + power_a) * one + one / 4, (SUM_BITS + power_b) * one - one / 4);
  const long mean = rounding_shift(r + ONE_OVER_Q, 1);
  const long gap = 2 * (r - ONE_OVER_Q);
  const long square = fixed_times(gap, gap);
  const long numerator = fixed_times(gap, r) + fixed_times(fixed_times(gap, square), Q_11_240THS);
  const long denominator_less_one =
      fixed_times(mean, TWO_OVER_Q_LESS_Q + gap + fixed_times(Q_20TH, square)) + fixed_times(Q_QUARTER, gap);
  const long ratio = fixed_times(rounding_shift(numerator, 6), reciprocal_of_one_plus(denominator_less_one));
  return doubled_32(fixed_times(power, LN_2) + ratio, 1);
}

// The sum's logarithm, and the least difference from the largest input that does not saturate. `limits` has the
// multiplier from an argument back to its difference, and the least difference that has an argument.
INLINE int2 log_norm(long sum, int4 limits) {
  const long logarithm = fixed_log(saturated_32(sum));
  return (int2)((int)logarithm, (int)max((long)limits.s2, rescaled(logarithm - (1L << 31), limits.lo) + 1));
}

#define TABLES INPUT(exponentials), INPUT(arguments), int4 limits
#define NORM(sum) log_norm(sum, limits)
// From 5 integer bits out of 32 to 4 out of 8 and a sign.
#define STEPS(distance, norm) \
  (-(distance) < norm.s1 ? -256 : rounding_shift((long)ELEMENTS(arguments)[distance] - norm.s0, 22))

#endif
#endif

#define DISTANCE(i, lane) (tops[lane % APART] - batch.elements[i][lane])

kernel GROUP_OF(GROUP) void fixed_softmax(SETS, STORE, Divisor columns, TABLES) {
  local long room[APART * GROUP];
  FOLD_SETS(seat, batch, tops)
  long sums[APART] = {0};
  FOR_EACH_BATCH(seat, first) {
    fetch_again(PASS_SETS, seat, first, &batch);
    UNROLL for (int i = 0; i < BATCH; ++i) {
      if (batch.offsets[i] < 0) continue;
      UNROLL for (int lane = 0; lane < LANES; ++lane) sums[lane % APART] += TERM(DISTANCE(i, lane));
    }
  }
  SHARE(sums, room, any_add)
  if (!seat.is_wanted) return;

  int2 norms[APART];
  UNROLL for (int i = 0; i < APART; ++i) norms[i] = NORM(sums[i]);
  FOR_EACH_BATCH(seat, first) {
    fetch_again(PASS_SETS, seat, first, &batch);
    UNROLL for (int i = 0; i < BATCH; ++i) {
      if (batch.offsets[i] < 0) continue;
      result_STORED results[LANES];
      UNROLL for (int lane = 0; lane < LANES; ++lane) {
        const int steps = STEPS(DISTANCE(i, lane), norms[lane % APART]);
        results[lane] = SATURATED(result_STORED, steps + ZERO_POINT(result));
      }
      int row = batch.offsets[i];
      const int column = split_off(&row, columns);
      store_encoded(row, column, results);
    }
  }
}
