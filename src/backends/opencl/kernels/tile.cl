// How a team of work-items multiplies chunks, by ordinary arithmetic or on tensor cores.
//
// The team's work-items stand DOWN by ACROSS by ALONG, on rows, positions and chunks. Each reads one chunk of each of
// ITEM_ROWS rows, which are DOWN apart, and of ITEM_POSITIONS positions, which are 8 apart. It holds the sums of those
// rows for QUADS runs of four columns.
#include "factors.cl"

#define TEAM (DOWN * ACROSS * ALONG)
#define TEAM_ROWS (DOWN * ITEM_ROWS)
#define TEAM_COLUMNS (8 * ITEM_POSITIONS)

#if TENSOR_CORES
#include "tile_ptx.cl"
#else

#define ALONG 1
#define QUADS (ITEM_POSITIONS / 4)
// The rows that one call of `multiply` takes.
#define ROW_STEP 1
// Two work-items that are 1 apart share a position, and two that are 2 apart a row: NVIDIA's local memory serves such
// pairs in one go. Global memory prefers plain neighbours.
INLINE int row_of(int item) { return IS_STAGED ? item / (2 * ACROSS) * 2 + item % 2 : item / ACROSS; }
INLINE int position_of(int item) { return (IS_STAGED ? item / 2 : item) % ACROSS; }
INLINE int chunk_of(int item) { return 0; }
INLINE int column_of(int item, int quad) { return quad * BLOCK + position_of(item) * 4; }

INLINE SUM add_products(uint a, uint b, SUM sum) {
#if FACTORS == FLOATS && IN_STEPS
  return sum + (SUM)(int)as_float(a) * (int)as_float(b);
#elif FACTORS == SHORTS && SUMS_ARE_LONG
  return sum + (long)((int)a >> 16) * ((int)b >> 16) + (long)(short)a * (short)b;
#elif FACTORS == FLOATS
  return mad(as_float(a), as_float(b), sum);
#elif FACTORS == HALVES
  return mad(from_half(a >> 16), from_half(b >> 16), mad(from_half(a), from_half(b), sum));
#elif FACTORS == SHORTS
  return mad24((int)a >> 16, (int)b >> 16, mad24((int)(short)a, (int)(short)b, sum));
#elif HAS_DP4A
  __asm__("dp4a.s32.s32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
#else
  const int4 products = convert_int4(as_char4(a)) * convert_int4(as_char4(b));
  return sum + products.x + products.y + products.z + products.w;
#endif
}

#define MULTIPLY_WORD(word)                                               \
  UNROLL for (int j = 0; j < ITEM_POSITIONS; ++j) sums[0][j / 4][j % 4] = \
      add_products(a[0].word, b[j].word, sums[0][j / 4][j % 4]);

INLINE void multiply(SUM (*sums)[QUADS][4], const uint4* a, const uint4* b) {
  MULTIPLY_WORD(x)
  MULTIPLY_WORD(y)
  MULTIPLY_WORD(z)
  MULTIPLY_WORD(w)
}

#endif
