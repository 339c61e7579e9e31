// Where indices point (addressing.hpp). The indexed tensor is a list of blocks, and what is gathered from it or
// scattered to it is a list of rows of the same length. `block_of` gives a row's block, or -1 after a FAULT.

INLINE int checked(long index, int size, bool* is_bad) {
  const bool fits = index >= -size && index < size;
  *is_bad |= !fits;
  return !fits ? 0 : index < 0 ? index + size : index;
}

#if BY_ELEMENTS
// AXES(X) names the indices' axes, innermost first. The fourth int of each is its stride in the indexed tensor, but 0
// for the axis that the indices run along. `along` has the size and the stride of that one.
#define AXIS_PARAMETER(axis) , Divisor axis
#define AXIS_ARGUMENT(axis) , axis
#define ADDRESSING INPUT(indices), int2 along AXES(AXIS_PARAMETER), WATCH
#define PASS_ADDRESSING PASS(indices), along AXES(AXIS_ARGUMENT), fault, fault_number

INLINE int block_of(int row, ADDRESSING) {
  bool is_bad = false;
  int block = checked(ELEMENTS(indices)[row], along.s0, &is_bad) * along.s1;
#define ALONG(axis) block += split_off(&row, axis) * axis.s3;
  AXES(ALONG)
  if (is_bad) FAULT;
  return is_bad ? -1 : block;
}

#else
// AXES(X) names the sizes of the axes that a position is on, outermost first. Each place on the axes in front of those
// has `count` positions, and `sharing` neighbouring places have the same ones.
#define AXIS_PARAMETER(axis) , int axis
#define AXIS_ARGUMENT(axis) , axis
#define ADDRESSING INPUT(indices), Divisor count, Divisor sharing AXES(AXIS_PARAMETER), WATCH
#define PASS_ADDRESSING PASS(indices), count, sharing AXES(AXIS_ARGUMENT), fault, fault_number

INLINE int block_of(int row, ADDRESSING) {
  int block = row;
  const int position = split_off(&block, count);
#define ONE_MORE(axis) +1
  int at = (divide(block, sharing) * SIZE(count) + position) * (0 AXES(ONE_MORE));
  bool is_bad = false;
#define ALONG(axis) block = block * axis + checked(ELEMENTS(indices)[at++], axis, &is_bad);
  AXES(ALONG)
  if (is_bad) FAULT;
  return is_bad ? -1 : block;
}
#endif
