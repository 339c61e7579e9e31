// Attention that reads its tensors where they lie: for a few queries, for any depth, and for mobile GPUs.
//
// A work-group has QUERIES queries, and is cut into slices of `width` work-items, each with a softmax of its own. In a
// round, every work-item scores one key, and then adds its slice's keys to LANES columns of the results. Axis 1 of the
// range counts further columns, and axis 2 parts of the keys, which attention_parts joins.
#include "attention.cl"

#define OUTPUT_LANES LANES
#define FOR_EACH_QUERY(i) UNROLL for (int i = 0; i < QUERIES; ++i)
#define FOR_EACH_LANE(lane) UNROLL for (int lane = 0; lane < LANES; ++lane)

// A softmax over some of the keys.
typedef struct {
  float top;
  float total;
  float sums[LANES];
} Partial;

INLINE void raise_top(Partial* partial, float top) {
  const float factor = exp(partial->top - top);
  partial->top = top;
  partial->total *= factor;
  FOR_EACH_LANE(lane) partial->sums[lane] *= factor;
}

INLINE void absorb(Partial* partial, Partial other) {
  const float top = fmax(partial->top, other.top);
  raise_top(partial, top);
  raise_top(&other, top);
  partial->total += other.total;
  FOR_EACH_LANE(lane) partial->sums[lane] += other.sums[lane];
}

#ifdef parts_STORED
#define PARTS , OUTPUT(parts), int part_keys, int part_count
#define PART_AT(block, query, depth, part)                                                              \
  ((global Partial*)ELEMENTS(                                                                           \
      parts))[(((block.sample * SIZE(heads) + block.head) * QUERY_COUNT + query) * part_count + part) * \
                  (VALUE_DEPTH / LANES) +                                                               \
              depth / LANES]

// Axis 0 counts the vectors of a query's results, and then the queries.
kernel void attention_parts(ATTENTION PARTS, int items, Divisor vectors) {
  int number = get_global_id(0);
  if (number >= items) return;
  const int depth = split_off(&number, vectors) * LANES;
  const Block block = find_block(PASS_ATTENTION, number, 1);
  Partial whole = PART_AT(block, block.first_query, depth, 0);
  for (int part = 1; part < part_count; ++part) absorb(&whole, PART_AT(block, block.first_query, depth, part));
  FINISH(LANES, block, block.first_query, depth, whole.top, whole.total, whole.sums);
}
#else
#define PARTS
#endif

kernel GROUP_OF(GROUP) void attention_rows(ATTENTION PARTS, int width) {
  local float scores[GROUP][QUERIES];
  local float weights[GROUP][QUERIES];
  local Partial slices[GROUP];
  const int id = get_local_id(0);
  const int slice = id & -width;
  const int depth = (get_group_id(1) * width + id - slice) * LANES;
  const Block block = find_block(PASS_ATTENTION, get_group_id(0), QUERIES);
  int queries[QUERIES];
  Partial partials[QUERIES];
  FOR_EACH_QUERY(i) {
    queries[i] = min(block.first_query + i, QUERY_COUNT - 1);
    partials[i] = (Partial){-FLT_MAX, 0.0f, {0.0f}};
  }
  int first_key = visible_keys(PASS_ATTENTION, block, queries[0]).s0;
  int end_key = visible_keys(PASS_ATTENTION, block, queries[QUERIES - 1]).s1;
#ifdef parts_STORED
  first_key = max(first_key, (int)get_group_id(2) * part_keys);
  end_key = min(end_key, ((int)get_group_id(2) + 1) * part_keys);
#endif

  for (int start = first_key; start < end_key; start += GROUP) {
    float products[QUERIES] = {0.0f};
    if (start + id < end_key) {
      _Pragma("unroll 8") for (int d = 0; d < KEY_DEPTH; d += LANES) {
        float b[LANES];
        LOAD(k, LANES, ELEMENT_AT(k, block, start + id, d), b);
        FOR_EACH_QUERY(i) {
          float a[LANES];
          LOAD(q, LANES, ELEMENT_AT(q, block, queries[i], d), a);
          FOR_EACH_LANE(lane) products[i] = fma(a[lane], b[lane], products[i]);
        }
      }
    }
    FOR_EACH_QUERY(i) {
      const int2 visible = min(visible_keys(PASS_ATTENTION, block, queries[i]), (int2)(end_key));
      scores[id][i] = score_of(PASS_ATTENTION, block, queries[i], visible, start + id, products[i]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    FOR_EACH_QUERY(i) {
      float top = partials[i].top;
      for (int key = slice; key < slice + width; ++key) top = fmax(top, scores[key][i]);
      raise_top(partials + i, top);
      weights[id][i] = exp(scores[id][i] - top);
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    const int end = depth < VALUE_DEPTH ? min(slice + width, end_key - start) : 0;
    _Pragma("unroll 8") for (int key = slice; key < end; ++key) {
      float b[LANES];
      LOAD(v, LANES, ELEMENT_AT(v, block, start + key, depth), b);
      FOR_EACH_QUERY(i) {
        partials[i].total += weights[key][i];
        FOR_EACH_LANE(lane) partials[i].sums[lane] = fma(weights[key][i], b[lane], partials[i].sums[lane]);
      }
    }
  }

  FOR_EACH_QUERY(i) {
    barrier(CLK_LOCAL_MEM_FENCE);
    slices[id] = partials[i];
    barrier(CLK_LOCAL_MEM_FENCE);
    if (slice == 0 && depth < VALUE_DEPTH && block.first_query + i < QUERY_COUNT) {
      for (int other = id + width; other < GROUP; other += width) absorb(partials + i, slices[other]);
#ifdef parts_STORED
      PART_AT(block, queries[i], depth, (int)get_group_id(2)) = partials[i];
#else
      FINISH(LANES, block, queries[i], depth, partials[i].top, partials[i].total, partials[i].sums);
#endif
    }
  }
}
