// Where the elements of a set lie: along some axes of x, or in a window that slides over it.
//
// A task is APART neighbouring sets. Each step through it gives WIDTH neighbouring elements, or -1 for none.
#include "axes.cl"

#ifndef WINDOW_AXES

#define WALK AXES_OF(tasks), AXES_OF(steps), int set_size
#define PASS_WALK PASS_AXES(tasks), PASS_AXES(steps), set_size

typedef struct {
  int first;
  int size;
} Set;

INLINE Set find_set(INPUT(x), WALK, int task) {
  LOCATE(tasks, task, first)
  return (Set){first, set_size};
}

INLINE int offset_in(INPUT(x), WALK, Set set, int step) {
  LOCATE(steps, step, offset)
  return set.first + offset;
}

#else

// WINDOW_AXES(X) numbers the spatial axes, innermost first. A cell is a row of x, and `reach` the most taps that can
// fall inside it. `sizes` has the input, the kernel, the input with the padding after it, and the cells inside the
// axis.
#define AS_WINDOW_AXIS(i) , Divisor outputs##i, Divisor dilation##i, Divisor reach##i, int4 sizes##i
#define PASS_WINDOW_AXIS(i) , outputs##i, dilation##i, reach##i, sizes##i
#define WALK Divisor channels, int image_cells WINDOW_AXES(AS_WINDOW_AXIS)
#define PASS_WALK channels, image_cells WINDOW_AXES(PASS_WINDOW_AXIS)
#define WINDOW_STRIDE(i) outputs##i.s3
#define PADDING_BEFORE(i) dilation##i.s3
#define CELLS_PER_TAP(i) reach##i.s3

typedef struct {
  // Of the image's first cell.
  int first;
  // The first cell that the window has of the image, and how many it has in all and on each axis.
  int corner;
  int size;
  int taps[4];
  float padded_size;
} Set;

INLINE int taps_within(int distance, Divisor dilation, int taps) {
  return min(taps, divide(max(distance, 0) + SIZE(dilation) - 1, dilation));
}

#define PLACE_WINDOW(i)                                                                     \
  {                                                                                         \
    const int start = split_off(&task, outputs##i) * WINDOW_STRIDE(i) - PADDING_BEFORE(i);  \
    const int skipped = taps_within(-start, dilation##i, sizes##i.s1);                      \
    set.taps[i] = taps_within(sizes##i.s0 - start, dilation##i, sizes##i.s1) - skipped;     \
    if (set.taps[i] > 0) set.corner += (start + skipped * SIZE(dilation##i)) * sizes##i.s3; \
    set.size *= set.taps[i];                                                                \
    set.padded_size *= taps_within(sizes##i.s2 - start, dilation##i, sizes##i.s1);          \
  }

INLINE Set find_set(INPUT(x), WALK, int task) {
  Set set = {split_off(&task, channels) * WIDTH, 0, 1, {0, 0, 0, 0}, 1.0f};
  WINDOW_AXES(PLACE_WINDOW)
  set.first += task * image_cells * STRIDE(x);
  return set;
}

#define FIND_TAP(i)                             \
  {                                             \
    const int tap = split_off(&step, reach##i); \
    is_inside &= tap < set.taps[i];             \
    cell += (uint)tap * CELLS_PER_TAP(i);       \
  }

INLINE int cell_in(WALK, Set set, int step) {
  uint cell = set.corner;
  bool is_inside = true;
  WINDOW_AXES(FIND_TAP)
  return is_inside ? (int)cell : -1;
}

INLINE int offset_in(INPUT(x), WALK, Set set, int step) {
  const int cell = cell_in(PASS_WALK, set, step);
  return cell < 0 ? -1 : set.first + cell * STRIDE(x);
}

#endif
