// Winograd's transforms for a 3x3 kernel and tiles of TILE by TILE outputs, on the points 0, 1, -1, (2, -2) and
// infinity. Between the two kernels, each of the POINTS * POINTS planes [tile][channel] goes through a matrix product.
#define POINTS (TILE + 2)

// The parameters that place a work-item. The .s3 of `down` and `across` are the height and width of its image.
#define TILES int items, Divisor vectors, Divisor across, Divisor down
#define FIND_TILE                                         \
  int image = get_global_id(0);                           \
  if (image >= items) return;                             \
  const int first = image * LANES;                        \
  const int channel = split_off(&image, vectors) * LANES; \
  const int left = split_off(&image, across) * TILE;      \
  const int top = split_off(&image, down) * TILE;

#ifdef x_STORED

// In place, on POINTS elements that are `step` apart.
INLINE void transform(float* v, int step) {
  const float a = v[0], b = v[step], c = v[2 * step], d = v[3 * step];
#if TILE == 2
  v[0] = a - c;
  v[step] = b + c;
  v[2 * step] = c - b;
  v[3 * step] = b - d;
#else
  const float e = v[4 * step], f = v[5 * step];
  v[0] = mad(4.0f, a, mad(-5.0f, c, e));
  v[step] = mad(-4.0f, c, e) + mad(-4.0f, b, d);
  v[2 * step] = mad(-4.0f, c, e) - mad(-4.0f, b, d);
  v[3 * step] = mad(2.0f, d - b, e - c);
  v[4 * step] = mad(-2.0f, d - b, e - c);
  v[5 * step] = mad(4.0f, b, mad(-5.0f, d, f));
#endif
}

kernel void winograd_input(INPUT(x), OUTPUT(planes), TILES, int2 before) {
  FIND_TILE
  float v[POINTS * POINTS * LANES] = {0};
  UNROLL for (int point = 0; point < POINTS * POINTS; ++point) {
    const int i = top + point / POINTS - before.x;
    const int j = left + point % POINTS - before.y;
    if ((uint)i < (uint)down.s3 && (uint)j < (uint)across.s3)
      LOAD(x, LANES, ((image * down.s3 + i) * across.s3 + j) * STRIDE(x) + channel, v + point * LANES);
  }
  UNROLL for (int i = 0; i < POINTS * LANES; ++i) transform(v + i, POINTS * LANES);
  UNROLL for (int i = 0; i < POINTS * LANES; ++i) transform(v + i / LANES * POINTS * LANES + i % LANES, LANES);
  UNROLL for (int point = 0; point < POINTS * POINTS; ++point)
      WRITE(planes, LANES, point * items * LANES + first, v + point * LANES);
}

#else
#include "product_end.cl"

// The same, but it leaves TILE elements.
INLINE void transform(float* v, int step) {
  const float sum = v[step] + v[2 * step], difference = v[step] - v[2 * step];
#if TILE == 2
  v[0] += sum;
  v[step] = difference - v[3 * step];
#else
  const float far_sum = v[3 * step] + v[4 * step], far_difference = v[3 * step] - v[4 * step];
  v[0] += sum + far_sum;
  v[step] = mad(2.0f, far_difference, difference);
  v[2 * step] = mad(4.0f, far_sum, sum);
  v[3 * step] = mad(8.0f, far_difference, difference) + v[5 * step];
#endif
}

kernel void winograd_output(INPUT(planes), END, TILES) {
  FIND_TILE
  float v[POINTS * POINTS * LANES];
  UNROLL for (int point = 0; point < POINTS * POINTS; ++point)
      READ(planes, LANES, point * items * LANES + first, v + point * LANES);
  UNROLL for (int i = 0; i < POINTS * LANES; ++i) transform(v + i, POINTS * LANES);
  UNROLL for (int i = 0; i < TILE * LANES; ++i) transform(v + i / LANES * POINTS * LANES + i % LANES, LANES);
  UNROLL for (int pixel = 0; pixel < TILE * TILE; ++pixel) {
    const int i = top + pixel / TILE;
    const int j = left + pixel % TILE;
    const bool wanted = i < down.s3 && j < across.s3;
    end_product(PASS_END, wanted, wanted ? (image * down.s3 + i) * across.s3 + j : 0, channel, channel,
                v + (pixel / TILE * POINTS + pixel % TILE) * LANES);
  }
}

#endif
