// What the attention kernels share: where the heads lie, the edits of a score, and the end of a softmax.
//
// A softmax is taken online. Its `top` is the largest score so far, but never below -FLT_MAX, and its sums are of
// exp(score - top). Axis 0 of the range counts blocks of queries, then heads, then samples.

// The strides are of the sample, the head, the position and the depth. `sharing` is how many heads of the queries one
// head serves, with the offset as its extra.
#define HEADS(direction, x) direction(x), int4 x##_strides, Divisor x##_sharing
#define PASS_HEADS(x) PASS(x), x##_strides, x##_sharing
#define HEAD_START(x, block) \
  (x##_sharing.s3 + block.sample * x##_strides.s0 + divide(block.head, x##_sharing) * x##_strides.s1)
#define ELEMENT_AT(x, block, position, depth) \
  (HEAD_START(x, block) + (position) * x##_strides.s2 + (depth) * (LANES > 1 ? 1 : x##_strides.s3))

// EDITS(X) names each bias or mask, with the one of these that applies it.
#define EDIT_ADD(score, operand, fill) ((score) + (operand))
#define EDIT_WHERE_TRUE(score, operand, fill) ((operand) ? (fill) : (score))
#define EDIT_WHERE_FALSE(score, operand, fill) ((operand) ? (score) : (fill))
#define AS_EDIT(x, how) , INPUT(x), int4 x##_strides, float x##_fill
#define PASS_EDIT(x, how) , PASS(x), x##_strides, x##_fill

#ifdef starts_STORED
#define STARTS , INPUT(starts), int starts_stride
#define PASS_STARTS , PASS(starts), starts_stride
#else
#define STARTS
#define PASS_STARTS
#endif
#ifdef sinks_STORED
#define SINKS , INPUT(sinks)
#define PASS_SINKS , PASS(sinks)
#else
#define SINKS
#define PASS_SINKS
#endif

#define ATTENTION                                                                                                 \
  HEADS(INPUT, q), HEADS(INPUT, k), HEADS(INPUT, v), HEADS(OUTPUT, y), int4 sizes, Divisor blocks, Divisor heads, \
      float2 factors, long2 rules EDITS(AS_EDIT)                                                                  \
  STARTS SINKS
#define PASS_ATTENTION                                                                                              \
  PASS_HEADS(q), PASS_HEADS(k), PASS_HEADS(v), PASS_HEADS(y), sizes, blocks, heads, factors, rules EDITS(PASS_EDIT) \
  PASS_STARTS PASS_SINKS
#define QUERY_COUNT sizes.s0
#define KEY_COUNT sizes.s1
#define KEY_DEPTH sizes.s2
#define VALUE_DEPTH sizes.s3
#define SCORE_SCALE factors.s0
#define SOFTCAP factors.s1
// How many keys a causal query sees, or 0 if it is not causal.
#define WINDOW rules.s0
// As the enum Blind.
#define BLIND rules.s1

typedef struct {
  int sample;
  int head;
  int first_query;
  // Of query 0, among the keys.
  long position;
} Block;

INLINE Block find_block(ATTENTION, int number, int queries) {
  Block block;
  block.first_query = split_off(&number, blocks) * queries;
  block.head = split_off(&number, heads);
  block.sample = number;
  block.position = 0;
#ifdef starts_STORED
  block.position = clamp((long)ELEMENTS(starts)[block.sample * starts_stride], -(1L << 36), 1L << 36);
#endif
  return block;
}

// The first key that a query sees, and the one after its last.
INLINE int2 visible_keys(ATTENTION, Block block, int query) {
  if (WINDOW == 0) return (int2)(0, KEY_COUNT);
  const long end = block.position + query + 1;
  return convert_int2(clamp((long2)(end - WINDOW, end), (long2)(0), (long2)(KEY_COUNT)));
}

#define APPLY_EDIT(x, how)                                                                                       \
  score = how(score,                                                                                             \
              LOAD_ONE(x, block.sample * x##_strides.s0 + block.head * x##_strides.s1 + query * x##_strides.s2 + \
                              key * x##_strides.s3),                                                             \
              x##_fill);

// The query must exist, but the key need not.
INLINE float score_of(ATTENTION, Block block, int query, int2 visible, int wanted_key, float product) {
  const int key = min(wanted_key, KEY_COUNT - 1);
  float score = product * SCORE_SCALE;
  if (HAS_SOFTCAP) score = SOFTCAP * tanh(score / SOFTCAP);
  EDITS(APPLY_EDIT)
  return wanted_key >= visible.s0 && wanted_key < visible.s1 ? score : -INFINITY;
}

// Stores `count` neighbouring results of a query, given their weighted sums. Those past the depth are left out.
#define FINISH(count, block, query, depth, top, sum, sums)                                                             \
  do {                                                                                                                 \
    const float2 end_ = end_softmax(PASS_ATTENTION, block, top, sum);                                                  \
    y_STORED results_[count];                                                                                          \
    UNROLL for (int n_ = 0; n_ < count; ++n_) results_[n_] = ENCODE(y, end_.s1 != 0.0f ? 0.0f : (sums)[n_] * end_.s0); \
    UNROLL for (int n_ = 0; n_ < count; n_ += OUTPUT_LANES) {                                                          \
      if (depth + n_ < VALUE_DEPTH) WRITE(y, OUTPUT_LANES, ELEMENT_AT(y, block, query, depth + n_), results_ + n_);    \
    }                                                                                                                  \
  } while (0)

// The factor of a query's weighted sums, and whether it gets zeros instead.
INLINE float2 end_softmax(ATTENTION, Block block, float top, float sum) {
  float factor = 1.0f;
#ifdef sinks_STORED
  const float sink = LOAD_ONE(sinks, block.head);
  factor = exp(top - fmax(top, sink));
  sum = fma(sum, factor, exp(sink - fmax(top, sink)));
#endif
  const bool is_blind = BLIND == 0 ? sum == 0.0f : BLIND == 2 && !(sum > 0.0f);
  return (float2)(factor / sum, is_blind ? 1.0f : 0.0f);
}
