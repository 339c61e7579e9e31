// Moves elements by a table for each axis, which says what place of x each place of the output shows, or -1 for `fill`.
#include "flat_store.cl"

// AXES(X) names the output's axes, innermost first. The fourth int of each is where its table starts, or -1 if every
// place shows itself. The innermost one counts vectors.
#define AXIS_PARAMETERS(axis) , Divisor axis, int axis##_stride
#define ALONG(axis)                                              \
  {                                                              \
    int place = split_off(&rest, axis);                          \
    if (axis.s3 >= 0) place = ELEMENTS(tables)[axis.s3 + place]; \
    is_filled |= place < 0;                                      \
    at += place * axis##_stride;                                 \
  }

kernel void remap(FLAT_STORE, INPUT(x), INPUT(fill), INPUT(tables) AXES(AXIS_PARAMETERS)) {
  const int item = get_global_id(0);
  if (item >= items) return;
  int rest = item;
  int at = 0;
  bool is_filled = false;
  AXES(ALONG)
  x_STORED elements[LANES];
  if (is_filled) {
    UNROLL for (int lane = 0; lane < LANES; ++lane) elements[lane] = ELEMENTS(fill)[0];
  } else {
    READ(x, LANES, at, elements);
  }
  put_moved(item, elements);
}
