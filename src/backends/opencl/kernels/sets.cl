// Folds each of many sets of elements to a state. The host's side is sets.hpp.
//
// A team of work-items shares a task. Long tasks are first cut into parts, one on each index of the range's axis 1,
// whose states a second launch joins. No order depends on timing.
#include "fixed_point.cl"
#include "folds.cl"
#include "walks.cl"

// `teams` has the logarithms of how many teams lie interleaved, and of their members. `counts` has the tasks, their
// steps, the steps of a part, and the parts.
#ifdef parts_STORED
#define SETS INPUT(x), OUTPUT(parts), int4 settings, int2 teams, int4 counts, WALK
#define PASS_SETS PASS(x), PASS(parts), settings, teams, counts, PASS_WALK
#define PART_STATES(task, part) ((global State*)ELEMENTS(parts) + ((task) * counts.s3 + (part)) * APART)
#else
#define SETS INPUT(x), int4 settings, int2 teams, int4 counts, WALK
#define PASS_SETS PASS(x), settings, teams, counts, PASS_WALK
#endif

// A member loads so many steps before it looks at any.
#define BATCH 4

typedef struct {
  int task;
  int member;
  int members;
  // A team that is left over repeats the last task with no steps, since it must reach the barriers.
  bool is_wanted;
  // The steps that are this member's: from `first`, every `members`-th before `end`.
  uint first;
  uint end;
  Set set;
} Seat;

INLINE Seat take_seat(SETS) {
  const int id = get_local_id(0);
  const int team = (id >> (teams.s0 + teams.s1) << teams.s0) + (id & ((1 << teams.s0) - 1));
  const int task = get_group_id(0) * (GROUP >> teams.s1) + team;
  const uint start = get_group_id(1) * counts.s2;
  Seat seat;
  seat.is_wanted = task < counts.s0;
  seat.task = min(task, counts.s0 - 1);
  seat.members = 1 << teams.s1;
  seat.member = (id >> teams.s0) & (seat.members - 1);
  seat.first = start + seat.member;
  seat.end = seat.is_wanted ? min(start + counts.s2, (uint)counts.s1) : 0;
  seat.set = find_set(PASS(x), PASS_WALK, seat.task);
  return seat;
}

typedef struct {
  // -1 where there is nothing.
  int offsets[BATCH];
  x_STORED elements[BATCH][WIDTH];
} Batch;

#define FOR_EACH_BATCH(seat, step) for (uint step = seat.first; step < seat.end; step += BATCH * seat.members)

INLINE void fetch(SETS, Seat seat, uint first, Batch* batch) {
  UNROLL for (int i = 0; i < BATCH; ++i) {
    const uint step = first + i * seat.members;
    batch->offsets[i] = step < seat.end ? offset_in(PASS(x), PASS_WALK, seat.set, step) : -1;
    if (batch->offsets[i] >= 0) READ(x, WIDTH, batch->offsets[i], batch->elements[i]);
  }
}

// Leaves every member with the same `join` of the team's `values`. `room` has GROUP places for each of APART.
#define SHARE(values, room, join)                                                  \
  for (int bit_ = 1 << teams.s0; bit_ < 1 << (teams.s0 + teams.s1); bit_ *= 2) {   \
    const int id_ = get_local_id(0);                                               \
    UNROLL for (int i_ = 0; i_ < APART; ++i_) room[i_ * GROUP + id_] = values[i_]; \
    barrier(CLK_LOCAL_MEM_FENCE);                                                  \
    UNROLL for (int i_ = 0; i_ < APART; ++i_) values[i_] =                         \
        join(room[i_ * GROUP + (id_ & ~bit_)], room[i_ * GROUP + (id_ | bit_)]);   \
    barrier(CLK_LOCAL_MEM_FENCE);                                                  \
  }

// Gives all members the states of their task's APART sets. Without parts, `batch` is left as the member's last.
INLINE void fold(SETS, Seat seat, local State* room, Batch* batch, State* states) {
  UNROLL for (int i = 0; i < APART; ++i) states[i] = empty();
#if JOINS_PARTS
  for (int part = seat.member; part < counts.s3; part += seat.members) {
    UNROLL for (int i = 0; i < APART; ++i) states[i] = joined(states[i], PART_STATES(seat.task, part)[i]);
  }
#else
  FOR_EACH_BATCH(seat, first) {
    fetch(PASS_SETS, seat, first, batch);
    UNROLL for (int i = 0; i < BATCH; ++i) {
      if (batch->offsets[i] < 0) continue;
      const int step = (first + i * seat.members) * (WIDTH / APART);
      UNROLL for (int lane = 0; lane < WIDTH; ++lane) {
        states[lane % APART] = with(states[lane % APART], ITEM(batch->elements[i][lane]), step + lane / APART);
      }
    }
  }
#endif
  SHARE(states, room, joined)
}

// How each of these kernels starts.
#define FOLD_SETS(seat, batch, states)    \
  local State room_[APART * GROUP];       \
  const Seat seat = take_seat(PASS_SETS); \
  Batch batch;                            \
  State states[APART];                    \
  fold(PASS_SETS, seat, room_, &batch, states);

// For a second pass. A set that takes one batch of each member is still in their registers.
INLINE void fetch_again(SETS, Seat seat, uint first, Batch* batch) {
  if (JOINS_PARTS || counts.s1 > BATCH * seat.members) fetch(PASS_SETS, seat, first, batch);
}
