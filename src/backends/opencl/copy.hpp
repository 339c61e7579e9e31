#pragma once

#include "backends/opencl/launch.hpp"

namespace ulna::opencl {

/// One side of a copy. These count elements, and strides may be 0 or negative.
struct CopySide {
  View view;
  Index offset = 0;
  Ints strides = {};
};

/// An axis of a block, with its stride on either side.
struct CopyAxis {
  Index size;
  Index from;
  Index to;
};

/// Innermost first. Those of size 1 are left out, and neighbours are joined where they run on, on both sides.
std::vector<CopyAxis> merged_axes(const Shape& shape, const Ints& from, const Ints& to);

/// Defines AXES(X), and adds the parameters of each axis, as in copy.cl.
void add_axes(Launch& launch, std::span<const CopyAxis> axes);

/// Moves a block of `shape` between two dense tensors, in the order of the block's own axes.
Launch copy_launch(const Shape& shape, const CopySide& from, const CopySide& to);

Launch copy_launch(const ShapedGraph& shaped, const BlockCopy& copy);

}  // namespace ulna::opencl
