#pragma once

#include "graph/graph.hpp"

namespace ulna {

/// Rewrites a sorted graph and its sub-graphs, for all the shapes that its inputs allow, and leaves them sorted.
void optimize(Graph& graph);

}  // namespace ulna
