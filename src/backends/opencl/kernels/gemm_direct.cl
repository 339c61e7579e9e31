// A product whose work-items read their factors straight from global memory: for mobile GPUs, and for layers too small
// to fill a device. A work-group is TEAMS teams on neighbouring rows, times SLICES that share out the depth (split-K)
// and add their sums up through local memory.
#include "product.cl"
#include "tile.cl"

#define SLICE (TEAM * TEAMS)

kernel GROUP_OF(SLICE* SLICES) void gemm_direct(PRODUCT, END, Divisor column_tiles, Divisor row_tiles) {
  const int item = get_local_id(0) % TEAM;
  const int slice = get_local_id(0) / SLICE;
  const int in_slice = get_local_id(0) % SLICE;
  int rest = get_group_id(0);
  const int first_column = split_off(&rest, column_tiles) * TEAM_COLUMNS;
  const int row = (split_off(&rest, row_tiles) * TEAMS + in_slice / TEAM) * TEAM_ROWS + row_of(item);
  const Matrix matrix = matrix_at(PASS_PRODUCT, rest);

  Spot windows[ITEM_ROWS];
  UNROLL for (int i = 0; i < ITEM_ROWS; ++i) windows[i] = window_at(PASS_PRODUCT, matrix, row + i * DOWN);
  SUM sums[ITEM_ROWS][QUADS][4] = {{{0}}};
  for (int first = slice * ALONG; first < CHUNKS; first += TURNS * SLICES * ALONG) {
    // The loads of all the turns are in flight together.
    Raw raws[TURNS][ITEM_ROWS];
    uint4 b[TURNS][ITEM_POSITIONS];
    UNROLL for (int turn = 0; turn < TURNS; ++turn) {
      const int chunk = first + turn * SLICES * ALONG + chunk_of(item);
      const Tap tap = tap_at(PASS_PRODUCT, chunk);
      UNROLL for (int j = 0; j < ITEM_POSITIONS; ++j) {
        b[turn][j] = read_w(PASS_PRODUCT, matrix, chunk, first_column + position_of(item) + 8 * j);
      }
      UNROLL for (int i = 0; i < ITEM_ROWS; ++i) raws[turn][i] = read_x(PASS_PRODUCT, matrix, windows[i], tap);
    }
    UNROLL for (int turn = 0; turn < TURNS; ++turn) {
      UNROLL for (int i = 0; i < ITEM_ROWS; i += ROW_STEP) {
        uint4 a[ROW_STEP];
        UNROLL for (int r = 0; r < ROW_STEP; ++r) a[r] = to_chunk(matrix, raws[turn][i + r]);
        multiply(sums + i, a, b[turn]);
      }
    }
  }

#if SLICES == 1
  UNROLL for (int run = 0; run < ITEM_ROWS * QUADS; ++run) {
    finish(PASS_PRODUCT, PASS_END, matrix, row + run / QUADS * DOWN, first_column + column_of(item, run % QUADS),
           sums[run / QUADS][run % QUADS]);
  }
#else
  local VECTOR(SUM, 4) parts[SLICES][ITEM_ROWS * QUADS][SLICE];
  UNROLL for (int run = 0; run < ITEM_ROWS * QUADS; ++run) {
    const SUM* own = sums[run / QUADS][run % QUADS];
    parts[slice][run][in_slice] = (VECTOR(SUM, 4))(own[0], own[1], own[2], own[3]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int run = slice; run < ITEM_ROWS * QUADS; run += SLICES) {
    VECTOR(SUM, 4) total = parts[0][run][in_slice];
    UNROLL for (int other = 1; other < SLICES; ++other) total += parts[other][run][in_slice];
    const SUM totals[4] = {total.x, total.y, total.z, total.w};
    finish(PASS_PRODUCT, PASS_END, matrix, row + run / QUADS * DOWN, first_column + column_of(item, run % QUADS),
           totals);
  }
#endif
}
