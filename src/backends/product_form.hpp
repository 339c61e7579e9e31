// What the backends' convolutions and matrix products have in common.
#pragma once

#include "graph/graph.hpp"
#include "graph/ops/quantize.hpp"

namespace ulna {

/// Tap k of output o reads the input at o * stride + k * dilation - before, which may lie outside it.
struct WindowAxis {
  Index input = 1;
  Index output = 1;
  Index kernel = 1;
  Index stride = 1;
  Index dilation = 1;
  Index before = 0;

  /// The dilation of a single tap becomes 1.
  static WindowAxis of(const WindowGeometry& w, int i) {
    return {w.input[i], w.output[i], w.kernel[i], w.strides[i], w.kernel[i] > 1 ? w.dilations[i] : 1, w.before[i]};
  }

  /// The inputs from the first that `outputs` neighbours read to the last.
  Index span(Index outputs) const { return (outputs - 1) * stride + (kernel - 1) * dilation + 1; }
  /// Whether each output reads just the input at its own place.
  bool is_pointwise() const { return kernel == 1 && stride == 1 && input == output; }
  bool is_padded() const { return before > 0 || span(output) - before > input; }
};

inline bool is_integer_product(const Node& node) { return node.op.is<IntegerConv>() || node.op.is<IntegerMatMul>(); }

}  // namespace ulna
