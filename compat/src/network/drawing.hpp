// A graph, for people.
#pragma once

#include <ostream>

#include "network/graph.hpp"

namespace ulna::compat {

/// A line for each layer, at the level Info.
armnn::Status log_graph(const Graph& graph);

armnn::Status write_dot(const Graph& graph, std::ostream& out);

}  // namespace ulna::compat
