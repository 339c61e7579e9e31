// The first of two launches over long sets.
#include "sets.cl"

kernel GROUP_OF(GROUP) void fold_parts(SETS) {
  FOLD_SETS(seat, batch, states)
  if (!seat.is_wanted || seat.member > 0) return;
  UNROLL for (int i = 0; i < APART; ++i) PART_STATES(seat.task, (int)get_group_id(1))[i] = states[i];
}
