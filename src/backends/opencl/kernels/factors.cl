// The forms in which products multiply. A chunk is 16 bytes of neighbouring factors along the depth: four words, each
// of one float, two halves, two shorts or four signed bytes. Packed weights are [matrix][chunk][position].
#define FLOATS 0
#define HALVES 1
#define SHORTS 2
#define BYTES 3

#if FACTORS == FLOATS
#define CHUNK 4
#define FACTOR float
#elif FACTORS == HALVES
#define CHUNK 8
#define FACTOR ushort
#elif FACTORS == SHORTS
#define CHUNK 8
#define FACTOR short
#else
#define CHUNK 16
#define FACTOR char
#endif

typedef union {
  uint4 all;
  FACTOR each[CHUNK];
} Chunk;

// Integer factors count steps from a zero point.
#if FACTORS == HALVES
#define TO_FACTOR(x, stored, zero_point) to_half(DECODE(x, stored))
#elif IN_STEPS
#define TO_FACTOR(x, stored, zero_point) ((FACTOR)((int)(stored) - (zero_point)))
#else
#define TO_FACTOR(x, stored, zero_point) DECODE(x, stored)
#endif

// In each block of 32 columns, column 4 t + j has the position 8 j + t. So neighbouring work-items read neighbouring
// chunks, and yet each ends up with neighbouring columns.
#define BLOCK 32
INLINE int column_at(int position) { return position / BLOCK * BLOCK + position % 8 * 4 + position % BLOCK / 8; }
