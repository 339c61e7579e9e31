// The tile on NVIDIA's tensor cores, for halves and bytes. A team is a warp.
//
// One mma multiplies 16 rows by 8 positions over 8 words, of which a work-item brings two for each of its rows and
// positions. Which words of the depth those are does not matter as long as both sides agree, so each work-item simply
// brings its own chunk, in two halves. It gets the sums of two neighbouring positions, which are columns 4 apart.

#define ALONG 4
#define QUADS (ITEM_POSITIONS / 2)
#define ROW_STEP 2
INLINE int row_of(int item) { return item / 4; }
INLINE int position_of(int item) { return item / 4; }
INLINE int chunk_of(int item) { return item % 4; }
INLINE int column_of(int item, int quad) { return quad / 2 * BLOCK + item % 4 * 8 + quad % 2 * 4; }

#if FACTORS == HALVES
#define MMA_NAME "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"
#define MMA_SUM "+f"
#else
#define MMA_NAME "mma.sync.aligned.m16n8k32.row.col.s32.s8.s8.s32"
#define MMA_SUM "+r"
#endif

// clang-format off
#define MMA(first, second)                                                                         \
  UNROLL for (int j = 0; j < ITEM_POSITIONS; ++j) {                                                \
    __asm__ volatile(MMA_NAME " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"   \
            : MMA_SUM(sums[0][j / 4 * 2][j % 4]), MMA_SUM(sums[0][j / 4 * 2 + 1][j % 4]),          \
              MMA_SUM(sums[1][j / 4 * 2][j % 4]), MMA_SUM(sums[1][j / 4 * 2 + 1][j % 4])           \
            : "r"(a[0].first), "r"(a[1].first), "r"(a[0].second), "r"(a[1].second),                \
              "r"(b[j].first), "r"(b[j].second));                                                  \
  }
// clang-format on

INLINE void multiply(SUM (*sums)[QUADS][4], const uint4* a, const uint4* b) {
  MMA(x, y)
  MMA(z, w)
}
