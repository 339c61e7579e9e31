// Packs weights that are computed at run time, a chunk to a work-item.
#include "factors.cl"

// `steps` are the elements from one matrix, column, tap and channel to the next. positions.s3 counts the columns, and
// tap_chunks.s3 the channels.
kernel void pack(INPUT(w), OUTPUT(packed), int items, Divisor positions, Divisor tap_chunks, Divisor taps, int4 steps) {
  int rest = get_global_id(0);
  if (rest >= items) return;
  const int column = column_at(split_off(&rest, positions));
  const int channel = split_off(&rest, tap_chunks) * CHUNK;
  const int tap = split_off(&rest, taps);
  const int first = rest * steps.s0 + min(column, positions.s3 - 1) * steps.s1 + tap * steps.s2;
  Chunk chunk;
  UNROLL for (int i = 0; i < CHUNK; ++i) {
    const bool exists = channel + i < tap_chunks.s3;
    chunk.each[i] = exists ? TO_FACTOR(w, ELEMENTS(w)[first + (channel + i) * steps.s3], ZERO_POINT(w)) : 0;
  }
  ((global uint4*)ELEMENTS(packed))[get_global_id(0)] = chunk.all;
}
