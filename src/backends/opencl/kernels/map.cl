// Elementwise nodes that follow no other kernel. The hook fetches all their operands.
#include "store.cl"

kernel void map(STORE, int items, Divisor vectors) {
  int row = get_global_id(0);
  if (row >= items) return;
  const int column = split_off(&row, vectors) * LANES;
  const result_STORED nothing[LANES] = {0};
  store_encoded(row, column, nothing);
}
