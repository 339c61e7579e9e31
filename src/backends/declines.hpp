// Reasons to decline a node that several backends give. Each is as Backend::decline's.
#pragma once

#include <string>

#include "graph/graph.hpp"

namespace ulna {

/// The usual one: no kernel for the node's types.
std::string no_kernel_for_types(const Graph& graph, const Node& node);

/// For IntegerConv and IntegerMatMul: declines more than one zero point for x.
std::string decline_zero_points_of_x(const Graph& graph, const Node& node);

}  // namespace ulna
