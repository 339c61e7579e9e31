// Decides, once for all shapes, who runs each node.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "backends/backend.hpp"

namespace ulna {

/// Shape arithmetic with a larger result runs as a step, so that plans stay small and quick to make.
inline constexpr Index kMostElementsFolded = 256;

struct NodePlacement {
  /// Null for the runtime's own nodes: control flow, state, views and copies.
  const Backend* backend = nullptr;
  /// Why the preferred backend did not take it.
  std::string fallback_reason = {};
  /// Its inputs follow from constants and shapes alone, so it can be computed while specialising.
  bool is_shape_arithmetic = false;
  /// It has to be: a shape depends on it, or the preferred backend cannot run it.
  bool must_fold = false;
  /// The side on which it runs. That of a node which must be folded is only a preference.
  bool on_device = false;

  /// Whether specialising the node takes the values of an input, not only its shape.
  bool needs_values(const Node& node, std::size_t input) const;
  /// Whether users are told that a backend runs it.
  bool is_backends() const { return backend != nullptr && !is_shape_arithmetic; }
};

/// By node. A node that none of the `backends` takes adds a line to `obstacles`.
std::vector<NodePlacement> place(const Graph& graph, std::span<const Backend* const> backends, bool allows_fallback,
                                 std::vector<std::string>& obstacles);

}  // namespace ulna
