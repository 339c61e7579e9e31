// The first halves of the larger scatters, which look only at the indices.
#include "addressing.cl"

// A key for sorting the rows by block. Rows with a bad index come last.
kernel void scatter_keys(OUTPUT(y), int rows, ADDRESSING) {
  const int row = get_global_id(0);
  if (row < rows) ELEMENTS(y)[row] = block_of(row, PASS_ADDRESSING);
}

// y is all -1, and each of its entries becomes the last row that points to that block.
kernel void scatter_claim(OUTPUT(y), int rows, ADDRESSING) {
  const int row = get_global_id(0);
  if (row >= rows) return;
  const int block = block_of(row, PASS_ADDRESSING);
  if (block >= 0) atomic_max(ELEMENTS(y) + block, row);
}
