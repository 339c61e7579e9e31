// One result for each set: reductions and pooling.
#include "sets.cl"
#include "store.cl"

// What RESULT may be. These make a stored element of a state. ROUND is ENCODE, or TRUNCATED for an integer.
#define TOTAL(state) ROUND(result, total_of(state))
#define DIVIDED(a, b) (sizeof(Item) == 4 ? quotient(a, b) : (a) / (b))
#define MEAN(state) ROUND(result, DIVIDED(total_of(state), (Item)max(seat.set.size, 1)))
#define PADDED_MEAN(state) ROUND(result, DIVIDED(total_of(state), (Item)fmax(seat.set.padded_size, 1.0f)))
#define SQUARE_ROOT(state) ROUND(result, sqrt(total_of(state)))
#define ROOT(state) ROUND(result, pow(total_of(state), 1 / (Item)as_float(settings.s0)))
#define TRUNCATED_MEAN(state) ENCODE(result, truncated_mean(state, seat.set.size))
#define STEP(state) (state).step
#define ROUNDED_MEAN(state) rounded_mean(total_of(state), max(seat.set.size, 1))
#define RESCALED(state) SATURATED(result_STORED, rescaled(total_of(state), settings.lo) + ZERO_POINT(result))
#define RESCALED_WIDE(state) SATURATED(result_STORED, rescaled_wide(state, settings.lo) + ZERO_POINT(result))

INLINE long rounded_mean(long sum, int count) { return (sum + (sum > 0 ? count : -count) / 2) / count; }

#ifdef positions_STORED
#define POSITIONS , OUTPUT(positions)
#else
#define POSITIONS
#endif

kernel GROUP_OF(GROUP) void reduce(SETS, STORE, Divisor vectors POSITIONS) {
  FOLD_SETS(seat, batch, states)
  if (!seat.is_wanted || seat.member > 0) return;
  result_STORED results[LANES];
  UNROLL for (int lane = 0; lane < LANES; ++lane) results[lane] = RESULT(states[lane]);
  int row = seat.task;
  const int column = split_off(&row, vectors) * LANES;
  store_encoded(row, column, results);
#ifdef positions_STORED
  UNROLL for (int lane = 0; lane < LANES; ++lane) {
    const int step = states[lane].step;
    ELEMENTS(positions)[seat.task * LANES + lane] = step < 0 ? -1 : cell_in(PASS_WALK, seat.set, step);
  }
#endif
}
