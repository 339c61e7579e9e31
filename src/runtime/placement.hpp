// Decides, once for all shapes, who runs each node.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backends/backend.hpp"

namespace ulna {

struct NodePlacement {
  /// Null for the runtime's own nodes: control flow, state, views and copies.
  const Backend* backend = nullptr;
  /// Why the preferred backend did not take it.
  std::string fallback_reason = {};
  /// Its inputs follow from constants and shapes alone, so it can be computed while specialising.
  bool is_shape_arithmetic = false;
  /// It has to be: a shape depends on it, or the preferred backend cannot run it.
  bool must_fold = false;

  /// Whether specialising the node takes the values of an input, not only its shape.
  bool needs_values(const Node& node, std::size_t input) const;
};

/// By node. A node that none of the `backends` takes adds a line to `obstacles`.
std::vector<NodePlacement> place(const Graph& graph, std::span<const Backend* const> backends,
                                 std::vector<std::string>& obstacles);

}  // namespace ulna
