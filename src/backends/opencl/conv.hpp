// The convolutions that are not an implicit GEMM.
#pragma once

#include "backends/opencl/context.hpp"
#include "graph/ops/conv.hpp"

namespace ulna::opencl {

/// Each adds the step of a Conv with constant weights, unless it does not suit.
bool lower_if_depthwise(const Context& context, NodeId id, const ConvGeometry& g, Interval clamp);
bool lower_if_winograd(const Context& context, NodeId id, const ConvGeometry& g, Interval clamp);

}  // namespace ulna::opencl
