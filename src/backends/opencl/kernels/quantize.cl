// Quantize and Dequantize, whose scales and zero points are operands.
#include "store.cl"

#ifdef zero_points_STORED
#define ZERO_POINTS , INPUT(zero_points)
#define ZERO_POINT_AT(index) LOAD_ONE(zero_points, index)
#else
#define ZERO_POINTS
#define ZERO_POINT_AT(index) 0
#endif

// Around the scales' axis, the tensor is [outer, length, inner]. The extra of each divisor is the scales' stride for
// an outer index, an inner one, and a block along the axis.
INLINE int scale_index(int offset, Divisor length, Divisor inner, Divisor block) {
  const int inside = split_off(&offset, inner);
  const int along = split_off(&offset, length);
  return offset * length.s3 + divide(along, block) * block.s3 + inside * inner.s3;
}

kernel void quantize(STORE, INPUT(x), INPUT(scales) ZERO_POINTS, int items, Divisor vectors, Divisor length,
                     Divisor inner, Divisor block, long2 range) {
  const int item = get_global_id(0);
  if (item >= items) return;
  x_VALUE values[LANES];
  LOAD(x, LANES, item * LANES, values);
  result_STORED results[LANES];
  UNROLL for (int lane = 0; lane < LANES; ++lane) {
    const int which = HAS_ONE_SCALE ? 0 : scale_index(item * LANES + lane, length, inner, block);
    const float scale = LOAD_ONE(scales, which);
#ifdef ROUND
    // NaN gives the lowest.
    const float steps = fmin(fmax(ROUND(quotient(values[lane], scale)), -0x1p40f), 0x1p40f);
    results[lane] = clamp((long)steps + ZERO_POINT_AT(which), range.s0, range.s1);
#else
    results[lane] = ENCODE(result, (float)((Difference)values[lane] - ZERO_POINT_AT(which)) * scale);
#endif
  }
  int row = item;
  const int column = split_off(&row, vectors) * LANES;
  store_encoded(row, column, results);
}
