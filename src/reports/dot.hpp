#pragma once

#include "ulna/graph.hpp"

namespace ulna::reports {

/// In Graphviz's DOT language.
std::string to_dot(const GraphInfo& graph);

}  // namespace ulna::reports
