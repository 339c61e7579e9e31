// TFLite's bilinear resizing of stored numbers, bit for bit. x is [image, height, width, channels].
#include "flat_store.cl"

// Sum is float for uint8. Otherwise it is an integer, and weights have 10 fractional bits.
#if IS_FIXED
#define WEIGHT_OF(neighbours, second) ((second) ? (neighbours).s2 : 1024 - (neighbours).s2)
#define FINISHED(sum) (((sum) + (1 << 19) - ((sum) < 0)) >> 20)
#else
#define WEIGHT_OF(neighbours, second) ((second) ? as_float((neighbours).s2) : 1.0f - as_float((neighbours).s2))
#define FINISHED(sum) ((int)floor((sum) + 0.5f))
#endif

// `neighbours` has two places and the second's weight for each row of the output, and then for each column. The fourth
// ints of `height` and `width` are those of x.
kernel void blend(FLAT_STORE, INPUT(x), INPUT(neighbours), Divisor width, Divisor height) {
  if (get_global_id(0) >= items) return;
  int pixel = get_global_id(0);
  const int channel = split_off(&pixel, vectors) * LANES;
  int image = pixel;
  const int4 across = ((global const int4*)ELEMENTS(neighbours))[SIZE(height) + split_off(&image, width)];
  const int4 down = ((global const int4*)ELEMENTS(neighbours))[split_off(&image, height)];
  Sum sums[LANES] = {0};
  UNROLL for (int corner = 0; corner < 4; ++corner) {
    const int row = image * height.s3 + (corner % 2 ? down.s1 : down.s0);
    x_STORED cells[LANES];
    READ(x, LANES, (row * width.s3 + (corner / 2 ? across.s1 : across.s0)) * STRIDE(x) + channel, cells);
    UNROLL for (int lane = 0; lane < LANES; ++lane) {
      sums[lane] += (Sum)cells[lane] * WEIGHT_OF(down, corner % 2) * WEIGHT_OF(across, corner / 2);
    }
  }
  result_STORED results[LANES];
  UNROLL for (int lane = 0; lane < LANES; ++lane) results[lane] = FINISHED(sums[lane]);
  store_encoded(pixel, channel, results);
}
