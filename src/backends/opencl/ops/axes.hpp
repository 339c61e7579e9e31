// The host's side of kernels/axes.cl.
#pragma once

#include "backends/opencl/launch.hpp"

namespace ulna::opencl {

/// Positions in a tensor, counted in row-major order.
struct Axes {
  Shape sizes = {};
  Ints strides = {};

  /// Without those of size 1, and with neighbours joined where they run on.
  Axes simplified() const;
  /// Counting only every `lanes`-th position of the last axis.
  Axes in_vectors(int lanes) const;
  /// Adds the parameters AXES_OF(name).
  void add_to(Launch& launch, std::string_view name) const;
};

}  // namespace ulna::opencl
