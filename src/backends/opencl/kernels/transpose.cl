// Transposes that change the innermost axis. A plane has `columns`, which are x's innermost axis, and `rows`, which are
// y's. `strides` are those of a row in x and of a column in y. AXES(X) names the other axes, as in copy.cl.

#define AXIS_PARAMETERS(axis) , Divisor axis, int2 axis##_strides
#define ALONG(axis) at += split_off(&rest, axis) * axis##_strides;

#ifdef GROUP
#define TILE 32

// A group takes one tile through local memory, so that both its reads and its writes are of neighbours.
// `across` and `down` count a plane's tiles, and their fourth ints its columns and rows.
kernel GROUP_OF(GROUP) void transpose_tiles(INPUT(x), OUTPUT(y), int2 strides, Divisor across,
                                            Divisor down AXES(AXIS_PARAMETERS)) {
  // The odd length puts a column's elements in different banks.
  local x_STORED tile[TILE][TILE + 1];
  int rest = get_group_id(0);
  const int left = split_off(&rest, across) * TILE;
  const int top = split_off(&rest, down) * TILE;
  int2 at = (int2)(top * strides.s0 + left, left * strides.s1 + top);
  AXES(ALONG)
  const int columns = across.s3 - left;
  const int rows = down.s3 - top;
  const int fast = get_local_id(0) % TILE;
  const int first = get_local_id(0) / TILE;
  UNROLL for (int i = 0; i < TILE; i += GROUP / TILE) {
    const int slow = first + i;
    if (slow < rows && fast < columns) tile[slow][fast] = ELEMENTS(x)[at.s0 + slow * strides.s0 + fast];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLL for (int i = 0; i < TILE; i += GROUP / TILE) {
    const int slow = first + i;
    if (slow < columns && fast < rows) ELEMENTS(y)[at.s1 + slow * strides.s1 + fast] = tile[fast][slow];
  }
}

#else

// A work-item turns a block of ROWS by COLUMNS in its registers. `across` and `down` count a plane's blocks.
kernel void transpose_blocks(INPUT(x), OUTPUT(y), int2 strides, int items, Divisor across,
                             Divisor down AXES(AXIS_PARAMETERS)) {
  int rest = get_global_id(0);
  if (rest >= items) return;
  const int top = split_off(&rest, down) * ROWS;
  const int left = split_off(&rest, across) * COLUMNS;
  int2 at = (int2)(top * strides.s0 + left, left * strides.s1 + top);
  AXES(ALONG)
  x_STORED block[ROWS][COLUMNS];
  UNROLL for (int row = 0; row < ROWS; ++row) READ(x, COLUMNS, at.s0 + row * strides.s0, block[row]);
  UNROLL for (int column = 0; column < COLUMNS; ++column) {
    x_STORED turned[ROWS];
    UNROLL for (int row = 0; row < ROWS; ++row) turned[row] = block[row][column];
    WRITE(y, ROWS, at.s1 + column * strides.s1, turned);
  }
}

#endif
