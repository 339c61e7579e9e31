// How a product reads x: `read_x` starts the loads of one chunk, and `to_chunk` makes factors of them.

#define IS_INSIDE(a) &&(uint)(window.a + tap.offset.a) < (uint)INPUT_SIZE(a)

#ifdef filter_STORED

// x first goes through a depthwise convolution on two axes, whose output is thus never stored. The rows of `filter`
// are the weights of each tap, then the bias, and then the two bounds of the clamp. Its channels are whole chunks.
typedef Chunk Raw;

INLINE Raw read_x(PRODUCT, Matrix matrix, Spot window, Tap tap) {
  const int channel = tap.exists ? tap.channel : 0;
  float sums[CHUNK];
  UNROLL for (int i = 0; i < CHUNK; i += 4)
      READ(filter, 4, FILTER_HEIGHT * FILTER_WIDTH * CHANNELS + channel + i, sums + i);
  UNROLL for (int at = 0; at < FILTER_HEIGHT * FILTER_WIDTH; ++at) {
    tap.offset.axis1 = at / FILTER_WIDTH;
    tap.offset.axis0 = at % FILTER_WIDTH;
    const bool is_inside = true AXES(IS_INSIDE);
    // A load behind a branch would have to wait for the one before it.
    const int row = is_inside ? window.row + tap.offset.axis1 * INPUT_SIZE(axis0) + tap.offset.axis0 : 0;
    float values[CHUNK];
    UNROLL for (int i = 0; i < CHUNK; i += X_LANES) LOAD(x, X_LANES, row * STRIDE(x) + channel + i, values + i);
    float weights[CHUNK];
    UNROLL for (int i = 0; i < CHUNK; i += 4) READ(filter, 4, at * CHANNELS + channel + i, weights + i);
    UNROLL for (int i = 0; i < CHUNK; ++i) sums[i] = is_inside ? mad(values[i], weights[i], sums[i]) : sums[i];
  }
  float bounds[2];
  READ(filter, 2, (FILTER_HEIGHT * FILTER_WIDTH + 1) * CHANNELS, bounds);
  Raw raw;
  UNROLL for (int i = 0; i < CHUNK; ++i) {
    const float value = clamped(sums[i], bounds[0], bounds[1]);
#if FACTORS == HALVES
    raw.each[i] = to_half(value);
#else
    raw.each[i] = value;
#endif
  }
  if (!tap.exists) raw.all = 0;
  return raw;
}

INLINE uint4 to_chunk(Matrix matrix, Raw raw) { return raw.all; }

#else

// A chunk's worth of x as it is stored, read in pieces of X_LANES elements. Converting it is left for later, so that
// nothing waits for the load.
typedef union {
  x_STORED each[CHUNK];
  X_PIECE pieces[CHUNK / X_LANES];
  uint4 all;
} Raw;

INLINE Raw read_x(PRODUCT, Matrix matrix, Spot window, Tap tap) {
  const bool is_inside = tap.exists AXES(IS_INSIDE);
  const uint row = window.row + tap.offset.row;
  const uint step = X_IS_PLANAR ? phase_columns.s3 : X_LANES;
  const uint first = X_IS_PLANAR ? row + tap.channel * step : row * STRIDE(x) + matrix.first_channel + tap.channel;
  Raw raw;
  UNROLL for (int i = 0; i < CHUNK; ++i) raw.each[i] = IN_STEPS ? matrix.zero_point : 0;
  UNROLL for (int i = 0; i < CHUNK / X_LANES; ++i) {
    if (is_inside && (i == 0 || tap.channel + i * X_LANES < CHANNELS))
      raw.pieces[i] = *(global const X_PIECE*)(ELEMENTS(x) + ((int)first + i * (int)step));
  }
  return raw;
}

INLINE uint4 to_chunk(Matrix matrix, Raw raw) {
#ifdef X_FLIP
  // Bytes keep their zero point, which `corrections` make up for.
  return raw.all ^ X_FLIP;
#else
  Chunk chunk;
  UNROLL for (int i = 0; i < CHUNK; ++i) chunk.each[i] = TO_FACTOR(x, raw.each[i], matrix.zero_point);
  return chunk.all;
#endif
}

#endif
