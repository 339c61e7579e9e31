// The sliding window that convolution and pooling share. Tensors are channels-last: [N, D..., C].
#pragma once

#include <cstdint>

#include "core/shape.hpp"

namespace ulna {

enum class Padding : std::uint8_t {
  Explicit,
  /// The output is the input divided by the stride, rounded up. An odd cell of padding goes at the end.
  SameUpper,
  /// The same, with the odd cell at the start.
  SameLower,
};

/// A window on an input of a given size. Each list has one entry for each spatial axis.
/// Tap k of output position o reads the input at o * stride + k * dilation - before.
struct WindowGeometry {
  Shape input;
  Shape output;
  Shape kernel;
  Ints strides;
  Ints dilations;
  Ints before;
  Ints after;

  int rank() const { return kernel.size(); }
  Index taps() const { return element_count(kernel); }
  /// The input cells that the kernel spans on an axis.
  Index extent(int axis) const { return (kernel[axis] - 1) * dilations[axis] + 1; }
};

/// An empty list means 1 for strides and dilations, and 0 for padding.
struct Window {
  Ints strides = {};
  Ints dilations = {};
  Padding padding = Padding::Explicit;
  Ints before = {};
  Ints after = {};
  /// Keeps a last window that hangs over the padding, if it starts before the input ends.
  bool ceil_mode = false;

  /// Checks the attributes and fills in their defaults. Leaves `output` empty, and the padding as given.
  WindowGeometry unplaced(const Shape& x, const Shape& kernel) const;
  /// Where a size of x is unknown, so is that of the output, and the padding is not to be trusted.
  WindowGeometry place(const Shape& x, const Shape& kernel) const;
  /// Splits the padding that a Same mode needs on an axis into `before` and `after`.
  void share_padding(WindowGeometry& geometry, int axis, Index total) const;
};

/// [batch, spatial..., channels].
Shape channels_last(Index batch, const Shape& spatial, Index channels);

}  // namespace ulna
