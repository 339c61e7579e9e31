// Resamples two axes of x, which is [outer, height, middle, width, inner].
#include "flat_store.cl"

// `taps` has pairs of a place on an axis and a float's bits, its weight. The fourth ints of the output's `height` and
// `width` say where theirs start. `sizes` has x's height and width, and the taps for each place on either.
// ROW_TAPS and COLUMN_TAPS are those counts, as numbers if they are small. FINISHED makes a result of a sum.
kernel void resample(FLAT_STORE, INPUT(x), INPUT(taps), Divisor inner, Divisor width, Divisor middle, Divisor height,
                     int4 sizes) {
  const int item = get_global_id(0);
  if (item >= items) return;
  int outer = item;
  const int vector = split_off(&outer, inner);
  const int column = split_off(&outer, width);
  const int between = split_off(&outer, middle);
  const int row = split_off(&outer, height);
  global const int2* row_taps = (global const int2*)ELEMENTS(taps) + height.s3 + row * ROW_TAPS;
  global const int2* column_taps = (global const int2*)ELEMENTS(taps) + width.s3 + column * COLUMN_TAPS;

  // Taps of no weight are left out, so that an infinite neighbour does not become NaN.
  sum_STORED sums[LANES] = {0};
  for (int j = 0; j < COLUMN_TAPS; ++j) {
    const int2 across = column_taps[j];
    sum_STORED parts[LANES] = {0};
    for (int i = 0; i < ROW_TAPS; ++i) {
      const int2 down = row_taps[i];
      const int line = (outer * sizes.s0 + down.s0) * SIZE(middle) + between;
      x_VALUE values[LANES];
      LOAD(x, LANES, ((line * sizes.s1 + across.s0) * SIZE(inner) + vector) * LANES, values);
      const sum_STORED weight = as_float(down.s1);
      UNROLL for (int lane = 0; lane < LANES; ++lane) parts[lane] += weight == 0 ? 0 : weight * values[lane];
    }
    const sum_STORED weight = as_float(across.s1);
    UNROLL for (int lane = 0; lane < LANES; ++lane) sums[lane] += weight == 0 ? 0 : weight * parts[lane];
  }

#define ROUNDED(sum) (isnan(sum) ? 0 : SATURATED(whole_STORED, rint(sum)))
  result_VALUE results[LANES];
  UNROLL for (int lane = 0; lane < LANES; ++lane) results[lane] = FINISHED(sums[lane]);
  put(item, results);
}
