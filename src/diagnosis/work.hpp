// What a step has to do, by the plain algorithm: the figures that a roofline needs.
#pragma once

#include "backends/shaped_graph.hpp"
#include "backends/step.hpp"

namespace ulna::diagnosis {

struct Work {
  Index flops = 0;
  Index activation_bytes = 0;
  Index weight_bytes = 0;
  /// Whether its products are of 8-bit integers.
  bool multiplies_bytes = false;
};

/// The values that a step reads, and the weights that it has packed. Each is there once.
std::vector<ValueId> operands_of(const ShapedGraph& shaped, const Step& step);

Work work_of(const ShapedGraph& shaped, const Step& step);

}  // namespace ulna::diagnosis
