// Attention for many queries. A work-group keeps a block of them in local memory, where the keys and the values pass
// by in tiles. While it multiplies by one tile, the next is on its way in registers.
//
// The work-items are ROWS rows of 16. Each scores QUERIES_EACH queries against KEYS_EACH keys, and sums DEPTH / 16
// columns of their results. Queries, keys and values are padded with zeros to DEPTH, a multiple of 32.
#include "attention.cl"

#define GROUP (16 * ROWS)
#define QUERIES (ROWS * QUERIES_EACH)
#define KEYS (16 * KEYS_EACH)
// The spare vector in each row puts neighbouring rows in different banks.
#define PITCH (DEPTH + 4)
#define WEIGHTS_PITCH (KEYS + 4)
// A work-item's columns come in PIECES runs of PIECE.
#if DEPTH % 64 == 0
#define PIECE 4
#else
#define PIECE 2
#endif
#define PIECES (DEPTH / (16 * PIECE))
#if LANES == 1
#define OUTPUT_LANES 1
#else
#define OUTPUT_LANES PIECE
#endif

#define READ_LOCAL(lanes, from, array)                                     \
  do {                                                                     \
    union {                                                                \
      VECTOR(float, lanes) all;                                            \
      float each[lanes];                                                   \
    } bits_;                                                               \
    bits_.all = *(local const VECTOR(float, lanes)*)(from);                \
    UNROLL for (int i_ = 0; i_ < lanes; ++i_)(array)[i_] = bits_.each[i_]; \
  } while (0)

// A tile of `count` rows goes through `staged`, in vectors of 4 that are dealt out to the work-items.
#define STAGED(count) ((count) * DEPTH / (4 * GROUP))
#define STAGED_ROW(n) ((int)((id + (n) * GROUP) / (DEPTH / 4)))
#define STAGED_DEPTH(n) ((int)((id + (n) * GROUP) % (DEPTH / 4)) * 4)
#define GET(x, count, first, end, depth, staged)                                                          \
  UNROLL for (int n = 0; n < STAGED(count); ++n) {                                                        \
    float four[4] = {0.0f, 0.0f, 0.0f, 0.0f};                                                             \
    UNROLL for (int lane = 0; lane < 4; lane += LANES) {                                                  \
      if (first + STAGED_ROW(n) < end && STAGED_DEPTH(n) + lane < depth)                                  \
        LOAD(x, LANES, ELEMENT_AT(x, block, first + STAGED_ROW(n), STAGED_DEPTH(n) + lane), four + lane); \
    }                                                                                                     \
    staged[n] = (float4)(four[0], four[1], four[2], four[3]);                                             \
  }
#define PUT(count, staged, tile)                                                  \
  UNROLL for (int n = 0; n < STAGED(count); ++n) {                                \
    *(local float4*)(tile + STAGED_ROW(n) * PITCH + STAGED_DEPTH(n)) = staged[n]; \
  }

#define FOR_EACH_QUERY(i) UNROLL for (int i = 0; i < QUERIES_EACH; ++i)
#define FOR_EACH_KEY(j) UNROLL for (int j = 0; j < KEYS_EACH; ++j)
#define OWN_ROW(i) (row + (i) * ROWS)

kernel GROUP_OF(GROUP) void attention_tiles(ATTENTION) {
  local float queries[QUERIES * PITCH] __attribute__((aligned(16)));
  local float tile[KEYS * PITCH] __attribute__((aligned(16)));
  local float weights[QUERIES * WEIGHTS_PITCH] __attribute__((aligned(16)));
  // A number of each work-item for each of its queries.
  local float4 shared[QUERIES * 4];
  const uint id = get_local_id(0);
  const int row = id / 16;
  const int column = id % 16;
  const Block block = find_block(PASS_ATTENTION, get_group_id(0), QUERIES);
  const int last_query = min(block.first_query + QUERIES, QUERY_COUNT) - 1;
  const int first_key = visible_keys(PASS_ATTENTION, block, block.first_query).s0;
  const int end_key = visible_keys(PASS_ATTENTION, block, last_query).s1;

  float4 staged_queries[STAGED(QUERIES)];
  float4 staged[STAGED(KEYS)];
  GET(q, QUERIES, block.first_query, QUERY_COUNT, KEY_DEPTH, staged_queries)
  GET(k, KEYS, first_key, end_key, KEY_DEPTH, staged)
  PUT(QUERIES, staged_queries, queries)

  float tops[QUERIES_EACH];
  float totals[QUERIES_EACH];
  float sums[QUERIES_EACH][PIECES * PIECE];
  FOR_EACH_QUERY(i) {
    tops[i] = -FLT_MAX;
    totals[i] = 0.0f;
    UNROLL for (int c = 0; c < PIECES * PIECE; ++c) sums[i][c] = 0.0f;
  }

  for (int start = first_key; start < end_key; start += KEYS) {
    PUT(KEYS, staged, tile)
    barrier(CLK_LOCAL_MEM_FENCE);
    GET(v, KEYS, start, end_key, VALUE_DEPTH, staged)
    float scores[QUERIES_EACH][KEYS_EACH];
    FOR_EACH_QUERY(i) FOR_EACH_KEY(j) scores[i][j] = 0.0f;
    _Pragma("unroll 4") for (int d = 0; d < DEPTH; d += 4) {
      float a[QUERIES_EACH][4];
      float b[KEYS_EACH][4];
      FOR_EACH_QUERY(i) READ_LOCAL(4, queries + OWN_ROW(i) * PITCH + d, a[i]);
      FOR_EACH_KEY(j) READ_LOCAL(4, tile + (column + 16 * j) * PITCH + d, b[j]);
      UNROLL for (int n = 0; n < 4; ++n) {
        FOR_EACH_QUERY(i) FOR_EACH_KEY(j) scores[i][j] = fma(a[i][n], b[j][n], scores[i][j]);
      }
    }
    FOR_EACH_QUERY(i) {
      const int query = min(block.first_query + OWN_ROW(i), last_query);
      const int2 visible = visible_keys(PASS_ATTENTION, block, query);
      float top = tops[i];
      FOR_EACH_KEY(j) {
        scores[i][j] = score_of(PASS_ATTENTION, block, query, visible, start + column + 16 * j, scores[i][j]);
        top = fmax(top, scores[i][j]);
      }
      ((local float*)shared)[OWN_ROW(i) * 16 + column] = top;
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    PUT(KEYS, staged, tile)
    FOR_EACH_QUERY(i) {
      local const float4* all = shared + OWN_ROW(i) * 4;
      const float4 four = fmax(fmax(all[0], all[1]), fmax(all[2], all[3]));
      const float top = fmax(fmax(four.s0, four.s1), fmax(four.s2, four.s3));
      const float factor = exp(tops[i] - top);
      tops[i] = top;
      totals[i] *= factor;
      UNROLL for (int c = 0; c < PIECES * PIECE; ++c) sums[i][c] *= factor;
      FOR_EACH_KEY(j) {
        const float weight = exp(scores[i][j] - top);
        totals[i] += weight;
        weights[OWN_ROW(i) * WEIGHTS_PITCH + column + 16 * j] = weight;
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);

    GET(k, KEYS, start + KEYS, end_key, KEY_DEPTH, staged)
    const int keys = min(KEYS, end_key - start);
    _Pragma("unroll 2") for (int key = 0; key < keys; key += 4) {
      float a[QUERIES_EACH][4];
      FOR_EACH_QUERY(i) READ_LOCAL(4, weights + OWN_ROW(i) * WEIGHTS_PITCH + key, a[i]);
      UNROLL for (int n = 0; n < 4; ++n) {
        float b[PIECES * PIECE];
        UNROLL for (int p = 0; p < PIECES; ++p) {
          READ_LOCAL(PIECE, tile + (key + n) * PITCH + (column + 16 * p) * PIECE, b + p * PIECE);
        }
        FOR_EACH_QUERY(i) UNROLL for (int c = 0; c < PIECES * PIECE; ++c) sums[i][c] = fma(a[i][n], b[c], sums[i][c]);
      }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }

  FOR_EACH_QUERY(i)((local float*)shared)[OWN_ROW(i) * 16 + column] = totals[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  FOR_EACH_QUERY(i) {
    const int query = block.first_query + OWN_ROW(i);
    if (query > last_query) continue;
    local const float4* all = shared + OWN_ROW(i) * 4;
    const float4 four = (all[0] + all[1]) + (all[2] + all[3]);
    const float total = (four.s0 + four.s1) + (four.s2 + four.s3);
    UNROLL for (int p = 0; p < PIECES; ++p) {
      FINISH(PIECE, block, query, (column + 16 * p) * PIECE, tops[i], total, sums[i] + p * PIECE);
    }
  }
}
