#pragma once

#include "backends/reference/tflite/fixed_point.hpp"
#include "graph/ops/elementwise.hpp"

namespace ulna::reference::tflite {

/// Whether TFLite computes it on integers.
bool has_integer_kernel(const Binary& op, const Element& a, const Element& b, const Element& y);

struct BinaryScaling {
  /// Sums and comparisons shift both operands left, and then bring them to one scale.
  int shift = 0;
  /// A PReLU takes a positive `a` to the output by this.
  Multiplier from_a = {};
  Multiplier from_b = {};
  Multiplier to_output = {};
};

/// For an operator that has an integer kernel.
BinaryScaling binary_scaling(const Binary& op, const Element& a, const Element& b, const Element& y);

}  // namespace ulna::reference::tflite
