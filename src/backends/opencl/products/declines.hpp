// The convolutions and matrix products that are left to another backend.
#pragma once

#include "backends/opencl/context.hpp"

namespace ulna::opencl {

/// Takes floats, perhaps with constant quantised weights; quantised products whose weights are no wider than x; and
/// integer products whose weights have no zero points, or are constants.
std::string decline_product(const DeviceFacts& facts, const Graph& graph, const Node& node);

/// These look at the window too. The first is for Conv and IntegerConv.
std::string decline_conv(const DeviceFacts& facts, const Graph& graph, const Node& node);
std::string decline_transposed(const DeviceFacts& facts, const Graph& graph, const Node& node);

}  // namespace ulna::opencl
