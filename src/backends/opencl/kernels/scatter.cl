// Scatters. Only one work-item writes each element, and it takes that element's updates in the order of their rows.
// `block_vectors` counts the vectors of a block.

// As Combine in graph/ops/indexing.hpp.
enum { UPDATE, ADD, SUB, MUL, MAX, MIN };

// `how` has the Combine, and whether integers are signed: they all come as unsigned ones, which wrap.
INLINE y_STORED combined(int2 how, y_STORED stored_old, y_STORED stored_update) {
  if (how.s0 == UPDATE) return stored_update;
#if IS_FLOAT
  const y_VALUE old = DECODE(y, stored_old);
  const y_VALUE update = DECODE(y, stored_update);
  const bool is_less = update < old;
  if (isnan(old) || isnan(update)) how.s0 = ADD;
#else
  const ulong old = DECODE(y, stored_old);
  const ulong update = DECODE(y, stored_update);
  const ulong sign = (ulong)how.s1 << (8 * sizeof(y_STORED) - 1);
  const bool is_less = (update ^ sign) < (old ^ sign);
#endif
  if (how.s0 == MAX || how.s0 == MIN) return ENCODE(y, is_less == (how.s0 == MIN) ? update : old);
  return ENCODE(y, how.s0 == ADD ? old + update : how.s0 == SUB ? old - update : old * update);
}

#define TAKE_UPDATE(row)                                                                                           \
  do {                                                                                                             \
    y_STORED update_[LANES];                                                                                       \
    READ(updates, LANES, ((row) * SIZE(block_vectors) + vector) * LANES, update_);                                 \
    UNROLL for (int lane = 0; lane < LANES; ++lane) elements[lane] = combined(how, elements[lane], update_[lane]); \
  } while (0)

#define SCATTER OUTPUT(y), INPUT(x), INPUT(updates), int items, Divisor block_vectors, int2 how

#ifdef BY_ELEMENTS
#include "addressing.cl"

// For few rows: each vector of y looks through them all.
kernel void scatter_few(SCATTER, int rows, ADDRESSING) {
  const int item = get_global_id(0);
  if (item >= items) return;
  int block = item;
  const int vector = split_off(&block, block_vectors);
  y_STORED elements[LANES];
  READ(x, LANES, item * LANES, elements);
  for (int row = 0; row < rows; ++row) {
    if (block_of(row, PASS_ADDRESSING) == block) TAKE_UPDATE(row);
  }
  WRITE(y, LANES, item * LANES, elements);
}

#elif defined(keys_STORED)

// y is a copy of x already. The first of each block's rows takes all of them.
kernel void scatter_sorted(SCATTER, int rows, INPUT(keys), INPUT(order)) {
  int at = get_global_id(0);
  if (at >= items) return;
  const int vector = split_off(&at, block_vectors);
  const int block = ELEMENTS(keys)[at];
  if (block < 0 || (at > 0 && ELEMENTS(keys)[at - 1] == block)) return;
  const int place = (block * SIZE(block_vectors) + vector) * LANES;
  y_STORED elements[LANES];
  READ(x, LANES, place, elements);
  for (; at < rows && ELEMENTS(keys)[at] == block; ++at) TAKE_UPDATE(ELEMENTS(order)[at]);
  WRITE(y, LANES, place, elements);
}

#else

// For UPDATE, where only the last row of each block counts.
kernel void scatter_claimed(SCATTER, INPUT(claims)) {
  const int item = get_global_id(0);
  if (item >= items) return;
  int block = item;
  const int vector = split_off(&block, block_vectors);
  const int row = ELEMENTS(claims)[block];
  y_STORED elements[LANES];
  if (row < 0) {
    READ(x, LANES, item * LANES, elements);
  } else {
    READ(updates, LANES, (row * SIZE(block_vectors) + vector) * LANES, elements);
  }
  WRITE(y, LANES, item * LANES, elements);
}

#endif
