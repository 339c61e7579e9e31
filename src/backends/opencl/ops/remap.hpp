// The host's side of kernels/remap.cl.
#pragma once

#include "backends/opencl/ops/flat_store.hpp"

namespace ulna::opencl {

/// For each place along an axis of the output, the place of x that it shows, or -1. Empty means that each shows itself.
using AxisMap = std::vector<Index>;

/// x is dense, and there is a map for each of its axes. `fill` is one element of x's type.
Launch remap_launch(const Context& context, const FlatStore& store, const View& x, const Shape& shape,
                    std::vector<AxisMap> maps, const View& fill);

/// A tensor of one element that holds `value`.
View real_constant(const Context& context, const Element& element, double value, Arithmetic arithmetic);

}  // namespace ulna::opencl
