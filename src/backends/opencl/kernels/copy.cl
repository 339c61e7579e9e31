// Moves a block of elements between two layouts, LANES neighbours to a work-item.

// AXES(X) names the block's axes, innermost first. Each has a size, and a stride on either side.
#define AXIS_PARAMETERS(axis) , Divisor axis, int2 axis##_strides
#define ALONG(axis) at += split_off(&rest, axis) * axis##_strides;

// What is left of the item's number counts rows.
kernel void copy(INPUT(x), OUTPUT(y), int items, int2 starts AXES(AXIS_PARAMETERS)) {
  int rest = get_global_id(0);
  if (rest >= items) return;
  int2 at = starts;
  AXES(ALONG)
  x_STORED elements[LANES];
  READ(x, LANES, at.s0 + rest * STRIDE(x), elements);
  WRITE(y, LANES, at.s1 + rest * STRIDE(y), elements);
}
