// A depthwise convolution on two axes. A work-item has LANES channels of ITEM_HEIGHT by ITEM_WIDTH pixels, and reads
// each input pixel that they need once. Weights are [tap][channel], and quantised factors are ints that count steps.
#include "product_end.cl"

#define SPAN(pixels, axis) ((pixels - 1) * STRIDE_##axis + (KERNEL_##axis - 1) * DILATION_##axis + 1)
#if UNROLLS
#define UNROLL_WINDOW UNROLL
#else
#define UNROLL_WINDOW
#endif
#if IN_STEPS
#define MULTIPLY_ADD(a, b, sum) ((SUM)(a) * (b) + (sum))
#else
#define MULTIPLY_ADD mad
#endif

INLINE void read_pixel(INPUT(x), Divisor multiplier, bool is_inside, int pixel, int channel, w_STORED* values) {
  x_STORED stored[LANES];
  UNROLL for (int lane = 0; lane < LANES; ++lane) stored[lane] = ZERO_POINT(x);
  if (is_inside) {
#if MULTIPLIES
    UNROLL for (int lane = 0; lane < LANES; ++lane) stored[lane] =
        ELEMENTS(x)[pixel * STRIDE(x) + divide(channel + lane, multiplier)];
#else
    READ(x, LANES, pixel * STRIDE(x) + channel, stored);
#endif
  }
  UNROLL for (int lane = 0; lane < LANES; ++lane) {
    values[lane] = IN_STEPS ? (int)stored[lane] - ZERO_POINT(x) : (w_STORED)DECODE(x, stored[lane]);
  }
}

// `input` is x's height and width and the padding before each. The .s3 of `down` and `across` are y's height and width.
kernel void depthwise(INPUT(x), INPUT(w), END, int items, Divisor vectors, Divisor across, Divisor down, int4 input,
                      Divisor multiplier) {
  int image = get_global_id(0);
  if (image >= items) return;
  const int channel = split_off(&image, vectors) * LANES;
  const int left = split_off(&image, across) * ITEM_WIDTH;
  const int top = split_off(&image, down) * ITEM_HEIGHT;
  const int x_top = top * STRIDE_Y - input.s2;
  const int x_left = left * STRIDE_X - input.s3;

  SUM sums[ITEM_HEIGHT][ITEM_WIDTH][LANES] = {{{0}}};
  UNROLL_WINDOW for (int i = 0; i < SPAN(ITEM_HEIGHT, Y); i += ITEM_HEIGHT == 1 ? DILATION_Y : 1) {
    UNROLL_WINDOW for (int j = 0; j < SPAN(ITEM_WIDTH, X); j += ITEM_WIDTH == 1 ? DILATION_X : 1) {
      const bool is_inside = (uint)(x_top + i) < (uint)input.s0 && (uint)(x_left + j) < (uint)input.s1;
      w_STORED values[LANES];
      // Far out in the padding it wraps.
      const int source = ((uint)image * input.s0 + x_top + i) * input.s1 + x_left + j;
      read_pixel(PASS(x), multiplier, is_inside, source, channel, values);
      UNROLL for (int pixel = 0; pixel < ITEM_HEIGHT * ITEM_WIDTH; ++pixel) {
        const int dy = i - pixel / ITEM_WIDTH * STRIDE_Y;
        const int dx = j - pixel % ITEM_WIDTH * STRIDE_X;
        if (dy < 0 || dy >= SPAN(1, Y) || dy % DILATION_Y != 0 || dx < 0 || dx >= SPAN(1, X) || dx % DILATION_X != 0)
          continue;
        w_STORED weights[LANES];
        READ(w, LANES, (dy / DILATION_Y * KERNEL_X + dx / DILATION_X) * SIZE(vectors) * LANES + channel, weights);
        SUM* own = sums[pixel / ITEM_WIDTH][pixel % ITEM_WIDTH];
        UNROLL for (int lane = 0; lane < LANES; ++lane) own[lane] =
            MULTIPLY_ADD(values[lane], weights[lane], own[lane]);
      }
    }
  }
  UNROLL for (int pixel = 0; pixel < ITEM_HEIGHT * ITEM_WIDTH; ++pixel) {
    const int i = top + pixel / ITEM_WIDTH;
    const int j = left + pixel % ITEM_WIDTH;
    const bool wanted = i < down.s3 && j < across.s3;
    end_product(PASS_END, wanted, wanted ? (image * down.s3 + i) * across.s3 + j : 0, channel, channel,
                sums[pixel / ITEM_WIDTH][pixel % ITEM_WIDTH]);
  }
}
