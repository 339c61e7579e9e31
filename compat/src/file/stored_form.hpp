// What a .armnn file holds in another way than a network does.
#pragma once

#include "network/graph.hpp"

namespace ulna::compat {

/// A sorted copy in which a parsed model is wrapped, and all depthwise weights have one layout.
Graph stored_form_of(const Graph& graph);

/// Undoes the wrapping. Any other graph stays as it is.
void unwrap_model(Graph& graph);

}  // namespace ulna::compat
