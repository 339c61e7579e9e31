#include "passes/optimize.hpp"

namespace ulna {

void optimize(Graph& graph) { graph.sort(); }

}  // namespace ulna
