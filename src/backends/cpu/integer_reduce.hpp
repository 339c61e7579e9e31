// Reductions of integers, of bool and of 16-bit quantised values, which are exact in 64 bits.
#pragma once

#include "backends/cpu/context.hpp"
#include "graph/ops/reduce.hpp"

namespace ulna::cpu {

bool is_integer_reduce(const Graph& graph, const Node& node);

/// Each pass reduces the middle axis of what the one before left.
void lower_integer_reduce(const Context& context, NodeId id, const std::vector<AxisSplit>& passes);

}  // namespace ulna::cpu
