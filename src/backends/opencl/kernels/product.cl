// A convolution as an implicit matrix product (product.hpp): where its factors come from, and where its sums go.
// A row is a pixel of the output, and the depth runs over the taps and then over the channels of each, in chunks.
#include "factors.cl"
#include "product_end.cl"

// AXES(X) names the window's axes, innermost first; a pointwise product has none. a_outputs.s3 is the input's size,
// a_taps.s3 the dilation, and a_walk the stride and the padding. A transposed convolution has a_phases, whose .s3 is
// the size of y, and a_walk.s2 is what it crops.
#define AXIS_PARAMETERS(a) , Divisor a##_outputs, Divisor a##_taps, Divisor a##_phases, int4 a##_walk
#define PASS_AXIS(a) , a##_outputs, a##_taps, a##_phases, a##_walk
#define INPUT_SIZE(a) a##_outputs.s3

// `sizes` are the rows, columns, chunks and packed columns of one matrix. `steps` lead from one matrix to the next: in
// x's images and channels, and in y's rows and columns. tap_chunks.s3 counts a tap's channels, and phase_columns.s3 the
// elements from one channel of a planar x to the next.
#define PRODUCT                                                                            \
  INPUT(x), INPUT(w) PRODUCT_INPUTS(AS_INPUT), int4 sizes, int4 steps, Divisor tap_chunks, \
      Divisor phase_columns AXES(AXIS_PARAMETERS)
#define PASS_PRODUCT \
  PASS(x), PASS(w) PRODUCT_INPUTS(PASS_INPUT), sizes, steps, tap_chunks, phase_columns AXES(PASS_AXIS)
#define ROWS sizes.s0
#define COLUMNS sizes.s1
#define CHUNKS sizes.s2
#define POSITIONS sizes.s3
#define CHANNELS tap_chunks.s3

// One of a batch of products, or one group of a convolution.
typedef struct {
  int number;
  int first_image;
  int first_channel;
  int zero_point;
  global const uint4* weights;
} Matrix;

INLINE Matrix matrix_at(PRODUCT, int number) {
#ifdef pairs_STORED
  const int2 pair = vload2(number, ELEMENTS(pairs));
#else
  const int2 pair = number;
#endif
#ifdef x_zero_point_STORED
  const int zero_point = ELEMENTS(x_zero_point)[0];
#else
  const int zero_point = ZERO_POINT(x);
#endif
  const Matrix matrix = {number, pair.x * steps.s0, number * steps.s1, zero_point,
                         (global const uint4*)ELEMENTS(w) + (size_t)pair.y * CHUNKS * POSITIONS};
  return matrix;
}

// A pixel of x, or the way from one to another. Far out in the padding `row` wraps, and it wraps back with a tap that
// leads inside.
#define AXIS_FIELD(a) int a;
typedef struct {
  uint row;
  AXES(AXIS_FIELD)
} Spot;

// The corner of a row's window, which may lie in the padding. Rows past the end repeat the last.
#define CORNER_ON(a)                                                  \
  spot.a = split_off(&rest, a##_outputs) * a##_walk.s0 - a##_walk.s1; \
  spot.row += spot.a * step;                                          \
  step *= INPUT_SIZE(a);
INLINE Spot window_at(PRODUCT, Matrix matrix, int row) {
  Spot spot = {0};
  int rest = min(row, ROWS - 1);
  uint step = 1;
  AXES(CORNER_ON)
  spot.row += (matrix.first_image + rest) * step * (X_IS_PLANAR ? CHANNELS : 1);
  return spot;
}

typedef struct {
  Spot offset;
  int channel;
  bool exists;
} Tap;

#define TAP_ON(a)                                          \
  tap.offset.a = split_off(&rest, a##_taps) * a##_taps.s3; \
  tap.offset.row += tap.offset.a * step;                   \
  step *= INPUT_SIZE(a);
INLINE Tap tap_at(PRODUCT, int chunk) {
  Tap tap = {{0}, chunk * CHUNK, chunk < CHUNKS};
#if HAS_TAPS
  int rest = chunk;
  uint step = 1;
  tap.channel = split_off(&rest, tap_chunks) * CHUNK;
  AXES(TAP_ON)
#else
#define NO_TAP_ON(a) tap.offset.a = 0;
  AXES(NO_TAP_ON)
#endif
  return tap;
}

#include "product_x.cl"

// Positions past the end repeat the last.
INLINE uint4 read_w(PRODUCT, Matrix matrix, int chunk, int position) {
  return chunk < CHUNKS ? matrix.weights[chunk * POSITIONS + min(position, POSITIONS - 1)] : (uint4)(0);
}

// A transposed convolution has columns for each phase: for each of the pixels of y that a row stands for.
#define SPREAD_ON(a)                                                                                               \
  {                                                                                                                \
    const int at = split_off(&rest, a##_outputs) * SIZE(a##_phases) + split_off(&phase, a##_phases) - a##_walk.s2; \
    wanted = wanted && (uint)at < (uint)a##_phases.s3;                                                             \
    spread += at * step;                                                                                           \
    step *= a##_phases.s3;                                                                                         \
  }

// For the sums of four neighbouring columns.
INLINE void finish(PRODUCT, END, Matrix matrix, int row, int first_column, const SUM* sums) {
  UNROLL for (int part = 0; part < 4; part += LANES) {
    bool wanted = row < ROWS && first_column + part < COLUMNS;
    int rest = min(row, ROWS - 1);
    int column = min(first_column + part, COLUMNS - LANES);
    SUM totals[LANES] = {0};
#ifdef corrections_STORED
    READ(corrections, LANES, matrix.number * COLUMNS + column, totals);
#endif
    UNROLL for (int lane = 0; lane < LANES; ++lane) totals[lane] =
        IN_STEPS ? totals[lane] + sums[part + lane] : sums[part + lane];
#if SPREADS
    int phase = column;
    uint step = 1;
    uint spread = 0;
    column = split_off(&phase, phase_columns);
    AXES(SPREAD_ON)
    int y_row = wanted ? spread + rest * step : 0;
#else
    int y_row = matrix.number * steps.s2 + rest;
#endif
    const int channel = matrix.number * steps.s3 + column;
    // The product of a matrix and a vector has no axis of columns.
    const int y_column = Y_IS_FLAT ? split_off(&y_row, phase_columns) : channel;
    end_product(PASS_END, wanted, y_row, y_column, channel, totals);
  }
}
