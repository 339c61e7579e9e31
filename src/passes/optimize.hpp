#pragma once

#include "graph/declined.hpp"

namespace ulna {

/// Rewrites a sorted graph and its sub-graphs, for all the shapes that its inputs allow, and leaves them sorted.
void optimize(Graph& graph);

/// The fusions that were looked at and left, in a graph that is optimised. Its sub-graphs are passed over.
std::vector<Declined> declined_rewrites(Graph graph);

}  // namespace ulna
