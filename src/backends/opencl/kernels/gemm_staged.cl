// A product whose work-groups stage DEPTH chunks of both factors in local memory at a time. A work-group is TEAMS by
// TEAMS_ACROSS teams. The next stage is fetched into registers while this one is multiplied.
#include "product.cl"
#include "tile.cl"

#define ITEMS (TEAM * TEAMS * TEAMS_ACROSS)
#define TILE_ROWS (TEAM_ROWS * TEAMS)
#define TILE_COLUMNS (TEAM_COLUMNS * TEAMS_ACROSS)
// The chunks that a work-item fetches for each stage.
#define X_FETCHES ((TILE_ROWS * DEPTH + ITEMS - 1) / ITEMS)
#define W_FETCHES ((TILE_COLUMNS * DEPTH + ITEMS - 1) / ITEMS)
// Spreads the chunks of one row over the banks.
#define SKEW (DEPTH == 2 ? 4 : 2)

kernel GROUP_OF(ITEMS) void gemm_staged(PRODUCT, END, Divisor column_tiles, Divisor row_tiles) {
  local uint4 staged_x[2][DEPTH][TILE_ROWS + SKEW];
  local uint4 staged_w[2][DEPTH][TILE_COLUMNS + SKEW];
  const uint id = get_local_id(0);
  int rest = get_group_id(0);
  const int first_column = split_off(&rest, column_tiles) * TILE_COLUMNS;
  const int first_row = split_off(&rest, row_tiles) * TILE_ROWS;
  const Matrix matrix = matrix_at(PASS_PRODUCT, rest);

#define X_ROW(i) (id / DEPTH + (i) * (ITEMS / DEPTH))
#define W_CHUNK(i) (id / TILE_COLUMNS + (i) * (ITEMS / TILE_COLUMNS))
#define HAS_X(i) (X_FETCHES * ITEMS == TILE_ROWS * DEPTH || X_ROW(i) < TILE_ROWS)
#define HAS_W(i) (W_FETCHES * ITEMS == TILE_COLUMNS * DEPTH || W_CHUNK(i) < DEPTH)
  Spot windows[X_FETCHES];
  UNROLL for (int i = 0; i < X_FETCHES; ++i) windows[i] = window_at(PASS_PRODUCT, matrix, first_row + X_ROW(i));

  const int item = id % TEAM;
  const int row = id / TEAM / TEAMS_ACROSS * TEAM_ROWS + row_of(item);
  const int column = id / TEAM % TEAMS_ACROSS * TEAM_COLUMNS;
  SUM sums[ITEM_ROWS][QUADS][4] = {{{0}}};
  // Each turn fetches the stage at `first`, and multiplies the one before it.
  for (int first = 0, side = 0; first < CHUNKS + DEPTH; first += DEPTH, side ^= 1) {
    Raw next_x[X_FETCHES];
    uint4 next_w[W_FETCHES];
    const Tap tap = tap_at(PASS_PRODUCT, first + id % DEPTH);
    UNROLL for (int i = 0; i < X_FETCHES; ++i) {
      if (HAS_X(i)) next_x[i] = read_x(PASS_PRODUCT, matrix, windows[i], tap);
    }
    UNROLL for (int i = 0; i < W_FETCHES; ++i) {
      if (HAS_W(i)) next_w[i] = read_w(PASS_PRODUCT, matrix, first + W_CHUNK(i), first_column + id % TILE_COLUMNS);
    }
    if (first > 0) {
      UNROLL for (int turn = 0; turn < DEPTH; turn += ALONG) {
        const int chunk = turn + chunk_of(item);
        uint4 b[ITEM_POSITIONS];
        UNROLL for (int j = 0; j < ITEM_POSITIONS; ++j) b[j] =
            staged_w[side ^ 1][chunk][column + position_of(item) + 8 * j];
        UNROLL for (int i = 0; i < ITEM_ROWS; i += ROW_STEP) {
          uint4 a[ROW_STEP];
          UNROLL for (int r = 0; r < ROW_STEP; ++r) a[r] = staged_x[side ^ 1][chunk][row + (i + r) * DOWN];
          multiply(sums + i, a, b);
        }
      }
    }
    UNROLL for (int i = 0; i < X_FETCHES; ++i) {
      if (HAS_X(i)) staged_x[side][id % DEPTH][X_ROW(i)] = to_chunk(matrix, next_x[i]);
    }
    UNROLL for (int i = 0; i < W_FETCHES; ++i) {
      if (HAS_W(i)) staged_w[side][W_CHUNK(i)][id % TILE_COLUMNS] = next_w[i];
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  UNROLL for (int run = 0; run < ITEM_ROWS * QUADS; ++run) {
    finish(PASS_PRODUCT, PASS_END, matrix, first_row + row + run / QUADS * DOWN,
           first_column + column + column_of(item, run % QUADS), sums[run / QUADS][run % QUADS]);
  }
}
