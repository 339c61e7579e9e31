#pragma once

#include "backends/opencl/launch.hpp"

namespace ulna::opencl {

/// One side of a copy. These count elements, and strides may be 0 or negative.
struct CopySide {
  View view;
  Index offset = 0;
  Ints strides = {};
};

/// Moves a block of `shape` between two dense tensors, in the order of the block's own axes.
Launch copy_launch(const Shape& shape, const CopySide& from, const CopySide& to);

Launch copy_launch(const ShapedGraph& shaped, const BlockCopy& copy);

}  // namespace ulna::opencl
