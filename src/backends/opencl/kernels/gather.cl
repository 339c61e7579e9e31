// Gather, GatherElements and GatherND. `block_vectors` counts the vectors of a block.
#include "addressing.cl"
#include "flat_store.cl"

kernel void gather(FLAT_STORE, INPUT(x), Divisor block_vectors, ADDRESSING) {
  const int item = get_global_id(0);
  if (item >= items) return;
  int row = item;
  const int vector = split_off(&row, block_vectors);
  const int block = max(block_of(row, PASS_ADDRESSING), 0);
  x_STORED elements[LANES];
  READ(x, LANES, (block * SIZE(block_vectors) + vector) * LANES, elements);
  put_moved(item, elements);
}
