// Softmax and its logarithm, along any axis.
#include "sets.cl"
#include "store.cl"

kernel GROUP_OF(GROUP) void softmax(SETS, STORE, Divisor columns) {
  FOLD_SETS(seat, batch, states)
  float ends[APART];
  UNROLL for (int i = 0; i < APART; ++i) ends[i] = TAKES_LOG ? log(states[i].sum) : 1.0f / states[i].sum;
  FOR_EACH_BATCH(seat, first) {
    fetch_again(PASS_SETS, seat, first, &batch);
    UNROLL for (int i = 0; i < BATCH; ++i) {
      if (batch.offsets[i] < 0) continue;
      float values[LANES];
      UNROLL for (int lane = 0; lane < LANES; ++lane) {
        const float below = ITEM(batch.elements[i][lane]) - states[lane % APART].top;
        values[lane] = TAKES_LOG ? below - ends[lane % APART] : exp(below) * ends[lane % APART];
      }
      int row = batch.offsets[i];
      const int column = split_off(&row, columns);
      store(row, column, values);
    }
  }
}
