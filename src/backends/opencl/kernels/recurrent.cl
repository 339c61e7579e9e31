// Plain recurrent layers, GRUs and LSTMs. A work-group takes one sample in one direction through all its steps.
//
// A matrix of weights has GATES * hidden rows, of which a work-item multiplies LANES. Its strides are of the direction,
// the row and the depth.
#include "operators.cl"

#define MATRIX(w) INPUT(w), int4 w##_strides
#define STEPS sizes.s0
#define BATCH sizes.s1
#define FEATURES sizes.s2
#define HIDDEN sizes.s3
#define ROWS (GATES * HIDDEN)
#define FOR_EACH_LANE(lane) UNROLL for (int lane = 0; lane < LANES; ++lane)

#define LOAD_ROWS(w, direction, row, k, array)                                                    \
  do {                                                                                            \
    const int at_ = (direction) * w##_strides.s0 + (row) * w##_strides.s1 + (k) * w##_strides.s2; \
    if (w##_IS_PACKED) {                                                                          \
      LOAD(w, LANES, at_, array);                                                                 \
    } else {                                                                                      \
      FOR_EACH_LANE(lane_)(array)[lane_] = LOAD_ONE(w, at_ + lane_ * w##_strides.s1);             \
    }                                                                                             \
  } while (0)

#ifndef GROUP

// The inputs' part of all steps, as [direction, step, sample, row], for 4 inputs to a work-item. Axis 1 of the range is
// the direction.
kernel void recurrent_inputs(INPUT(x), MATRIX(weights), int4 sizes, OUTPUT(products), int items, Divisor vectors) {
  int first = get_global_id(0);
  if (first >= items) return;
  const int row = split_off(&first, vectors) * LANES;
  first *= 4;
  const int direction = get_global_id(1);
  const int count = STEPS * BATCH;
  float sums[4][LANES] = {{0.0f}};
  _Pragma("unroll 4") for (int k = 0; k < FEATURES; ++k) {
    float factors[LANES];
    LOAD_ROWS(weights, direction, row, k, factors);
    UNROLL for (int i = 0; i < 4; ++i) {
      const float value = LOAD_ONE(x, min(first + i, count - 1) * FEATURES + k);
      FOR_EACH_LANE(lane) sums[i][lane] = fma(value, factors[lane], sums[i][lane]);
    }
  }
  UNROLL for (int i = 0; i < 4; ++i) {
    if (first + i < count) WRITE(products, LANES, (direction * count + first + i) * ROWS + row, sums[i]);
  }
}

#else

// `kind` is as in Recurrent::Activation.
INLINE float activate(int kind, float2 p, float x) {
  switch (kind) {
    case 0: return real_sigmoid(x);
    case 1: return tanh(x);
    case 2: return x < 0.0f ? 0.0f : x;
    case 3: return fma(p.x, x, p.y);
    case 4: return real_leaky_relu(x, p);
    case 5: return x > p.x ? x : 0.0f;
    case 6: return p.x * tanh(p.y * x);
    case 7: return real_hard_sigmoid(x, p);
    case 8: return real_elu(x, p);
    case 9: return x / (1.0f + fabs(x));
    default: return real_softplus(x);
  }
}

// An activation's parameters are those of the first direction, and then of the second.
#define ACTIVATE(n, x)                                                     \
  (direction == 0 ? activate(KIND_##n##_0, as_float2(activation##n.lo), x) \
                  : activate(KIND_##n##_1, as_float2(activation##n.hi), x))
#define SQUASH(n, x) ACTIVATE(n, clamped(x, clip.s0, clip.s1))

// OPTIONAL(X) names the tensors that the layer has, with INPUT or OUTPUT.
#define AS_PARAMETER(direction, x) , direction(x)
#ifdef biases_STORED
#define BIAS(which, row) LOAD_ONE(biases, (2 * direction + which) * ROWS + (row))
#else
#define BIAS(which, row) 0.0f
#endif
#ifdef peepholes_STORED
#define PEEP(gate, cell) LOAD_ONE(peepholes, (3 * direction + gate) * HIDDEN + unit) * (cell)
#else
#define PEEP(gate, cell) 0.0f
#endif
#ifdef lengths_STORED
#define LENGTHS_WATCH , WATCH
#else
#define LENGTHS_WATCH
#endif

// Multiplies rows from `first` up to `end` by a vector, whose element `k` is `value`. The depth is dealt out to
// `slices` work-items, each of which leaves its own row of `sums`.
#define MULTIPLY(w, first, end, depth, value, sums)                           \
  for (int task = id; task < (end - first) / LANES * slices; task += GROUP) { \
    const int slice = task / ((end - first) / LANES);                         \
    const int row = first + task % ((end - first) / LANES) * LANES;           \
    float own[LANES] = {0.0f};                                                \
    _Pragma("unroll 8") for (int k = slice; k < depth; k += slices) {         \
      float factors[LANES];                                                   \
      LOAD_ROWS(w, direction, row, k, factors);                               \
      FOR_EACH_LANE(lane) own[lane] = fma(value, factors[lane], own[lane]);   \
    }                                                                         \
    FOR_EACH_LANE(lane) sums[slice * ROWS + row + lane] = own[lane];          \
  }

INLINE float sum_of_slices(global const float* sums, int slices, int rows) {
  float sum = 0.0f;
  for (int slice = 0; slice < slices; ++slice) sum += sums[slice * rows];
  return sum;
}

#define GATE_ROW(gate) ((gate) * HIDDEN + unit)
#if HAS_PRODUCTS
#define INPUT_SUM(row) ELEMENTS(work)[((direction * STEPS + t) * BATCH + sample) * ROWS + (row)]
#else
#define INPUT_SUM(row) sum_of_slices(input_sums + (row), slices, ROWS)
#endif
#define FROM_INPUT(gate) (INPUT_SUM(GATE_ROW(gate)) + BIAS(0, GATE_ROW(gate)))
#define FROM_STATE(gate) (sum_of_slices(state_sums + GATE_ROW(gate), slices, ROWS) + BIAS(1, GATE_ROW(gate)))
#define FROM_BOTH(gate) (FROM_INPUT(gate) + FROM_STATE(gate))
#define FOR_EACH_UNIT(unit) for (int unit = id; unit < HIDDEN; unit += GROUP)

// `work` starts with what recurrent_inputs left. From `rooms.s0`, each work-group has `rooms.s1` floats of its own.
kernel GROUP_OF(GROUP) void recurrent(INPUT(x), MATRIX(weights), int4 sizes, MATRIX(feedback), OUTPUT(y), OUTPUT(work),
                                      int2 rooms, int slices, int2 directions, float2 clip, float2 cell_clip,
                                      int4 activation0, int4 activation1,
                                      int4 activation2 OPTIONAL(AS_PARAMETER) LENGTHS_WATCH) {
  const int id = get_local_id(0);
  const int sample = get_group_id(0);
  const int direction = get_group_id(1);
  const bool is_backwards = direction == 1 || directions.s1;
  const int state = (direction * BATCH + sample) * HIDDEN;
  const int step_size = directions.s0 * BATCH * HIDDEN;
  global float* hidden = ELEMENTS(work) + rooms.s0 + (direction * BATCH + sample) * rooms.s1;
  // For a GRU, the hidden state after its reset gate.
  global float* cells = hidden + HIDDEN;
  global float* state_sums = cells + HIDDEN;
  global float* input_sums = state_sums + slices * ROWS;

  int length = STEPS;
#ifdef lengths_STORED
  const long given = ELEMENTS(lengths)[sample];
  if (given < 0 || given > STEPS) FAULT;
  length = clamp(given, 0L, (long)STEPS);
#endif
  FOR_EACH_UNIT(unit) {
    hidden[unit] = cells[unit] = 0.0f;
#ifdef first_hidden_STORED
    if (length > 0) hidden[unit] = LOAD_ONE(first_hidden, state + unit);
#endif
#ifdef first_cells_STORED
    if (length > 0) cells[unit] = LOAD_ONE(first_cells, state + unit);
#endif
    for (int t = length; t < STEPS; ++t) ELEMENTS(y)[t * step_size + state + unit] = ENCODE(y, 0.0f);
  }

  for (int step = 0; step < length; ++step) {
    const int t = is_backwards ? length - 1 - step : step;
    barrier(CLK_GLOBAL_MEM_FENCE);
#if !HAS_PRODUCTS
    MULTIPLY(weights, 0, ROWS, FEATURES, LOAD_ONE(x, (t * BATCH + sample) * FEATURES + k), input_sums)
#endif
#if GATES == 3 && !LINEAR_BEFORE_RESET
    MULTIPLY(feedback, 0, 2 * HIDDEN, HIDDEN, hidden[k], state_sums)
    barrier(CLK_GLOBAL_MEM_FENCE);
    FOR_EACH_UNIT(unit) cells[unit] = SQUASH(0, FROM_BOTH(1)) * hidden[unit];
    barrier(CLK_GLOBAL_MEM_FENCE);
    MULTIPLY(feedback, 2 * HIDDEN, ROWS, HIDDEN, cells[k], state_sums)
#else
    MULTIPLY(feedback, 0, ROWS, HIDDEN, hidden[k], state_sums)
#endif
    barrier(CLK_GLOBAL_MEM_FENCE);
    FOR_EACH_UNIT(unit) {
#if GATES == 1
      const float next = SQUASH(0, FROM_BOTH(0));
#elif GATES == 3
      const float update = SQUASH(0, FROM_BOTH(0));
      const float kept = LINEAR_BEFORE_RESET ? SQUASH(0, FROM_BOTH(1)) * FROM_STATE(2) : FROM_STATE(2);
      const float next = fma(1.0f - update, SQUASH(1, FROM_INPUT(2) + kept), update * hidden[unit]);
#else
      const float before = cells[unit];
      const float admitted = SQUASH(0, FROM_BOTH(0) + PEEP(0, before));
      const float kept = COUPLED_GATES ? 1.0f - admitted : SQUASH(0, FROM_BOTH(2) + PEEP(2, before));
      const float cell = clamped(fma(kept, before, admitted * SQUASH(1, FROM_BOTH(3))), cell_clip.x, cell_clip.y);
      const float next = SQUASH(0, FROM_BOTH(1) + PEEP(1, cell)) * ACTIVATE(2, cell);
      cells[unit] = cell;
#endif
      hidden[unit] = next;
      ELEMENTS(y)[t * step_size + state + unit] = ENCODE(y, next);
    }
  }

  FOR_EACH_UNIT(unit) {
#ifdef last_hidden_STORED
    ELEMENTS(last_hidden)[state + unit] = ENCODE(last_hidden, hidden[unit]);
#endif
#ifdef last_cells_STORED
    ELEMENTS(last_cells)[state + unit] = ENCODE(last_cells, cells[unit]);
#endif
  }
}

#endif
