// TFLite's softmax of int16, bit for bit: its tables are many steps from the true function.
#include "sets.cl"
#include "store.cl"

// `exponentials` goes by the distance below the largest input.
#define EXPONENTIAL(i, lane) ELEMENTS(exponentials)[tops[lane % APART] - batch.elements[i][lane]]

kernel GROUP_OF(GROUP) void word_softmax(SETS, STORE, Divisor columns, INPUT(exponentials), INPUT(reciprocals)) {
  local long room[APART * GROUP];
  FOLD_SETS(seat, batch, tops)
  long sums[APART] = {0};
  FOR_EACH_BATCH(seat, first) {
    fetch_again(PASS_SETS, seat, first, &batch);
    UNROLL for (int i = 0; i < BATCH; ++i) {
      if (batch.offsets[i] < 0) continue;
      UNROLL for (int lane = 0; lane < LANES; ++lane) sums[lane % APART] += EXPONENTIAL(i, lane);
    }
  }
  SHARE(sums, room, any_add)
  if (!seat.is_wanted) return;

  // A sum is 2^shift times a number from 1 to 2, which is taken to 16 bits.
  int shifts[APART];
  long factors[APART];
  UNROLL for (int i = 0; i < APART; ++i) {
    shifts[i] = 63 - clz(sums[i]);
    factors[i] = ELEMENTS(reciprocals)[convert_ushort_sat(rounding_shift(sums[i] << 16, shifts[i]) - 65536)];
  }
  FOR_EACH_BATCH(seat, first) {
    fetch_again(PASS_SETS, seat, first, &batch);
    UNROLL for (int i = 0; i < BATCH; ++i) {
      if (batch.offsets[i] < 0) continue;
      short results[LANES];
      UNROLL for (int lane = 0; lane < LANES; ++lane) {
        const long product = EXPONENTIAL(i, lane) * factors[lane % APART];
        results[lane] = convert_short_sat(rounding_shift(product, shifts[lane % APART]));
      }
      int row = batch.offsets[i];
      const int column = split_off(&row, columns);
      store_encoded(row, column, results);
    }
  }
}
