// The convolutions that are not a plain implicit GEMM.
#pragma once

#include "backends/opencl/context.hpp"
#include "graph/ops/conv.hpp"

namespace ulna::opencl {

/// Of a Conv or an IntegerConv.
const Conv& conv_of(const Node& node);

/// Whether each output reads just the input at its own place.
bool is_pointwise(const WindowGeometry& w);

/// Each adds the step of a Conv with constant weights, unless it does not suit.
bool lower_if_depthwise(const Context& context, NodeId id, const ConvGeometry& g, Interval clamp);
bool lower_if_separable(const Context& context, NodeId id, const ConvGeometry& g, Interval clamp);
bool lower_if_winograd(const Context& context, NodeId id, const ConvGeometry& g, Interval clamp);

}  // namespace ulna::opencl
