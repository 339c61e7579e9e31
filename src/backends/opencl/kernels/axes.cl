// Strided axes, which turn a count of positions into an offset. The host's side is axes.hpp.

#define AS_AXIS(axis) , Divisor axis
#define PASS_AXIS(axis) , axis
#define AXES_OF(name) int name##_stride name##_AXES(AS_AXIS)
#define PASS_AXES(name) name##_stride name##_AXES(PASS_AXIS)

// Declares `offset`.
#define ALONG_AXIS(axis) offset_ += split_off(&rest_, axis) * axis.s3;
#define LOCATE(name, position, offset)        \
  int offset;                                 \
  {                                           \
    int rest_ = position;                     \
    int offset_ = 0;                          \
    name##_AXES(ALONG_AXIS);                  \
    offset = offset_ + rest_ * name##_stride; \
  }
