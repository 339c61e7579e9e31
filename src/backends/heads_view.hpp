// Finds where the heads of an attention lie, behind the transposes, slices and views that cut them out of a projection.
#pragma once

#include <optional>

#include "backends/backend.hpp"

namespace ulna {

/// Some elements of a dense tensor, as [batch, heads, positions, depth].
struct HeadsView {
  ValueId value = kNoValue;
  Index offset = 0;
  Shape shape = {};
  Ints strides = {};

  /// All of a tensor of rank 4 or less. `order` picks from its axes, after those of size 1 that go in front.
  static HeadsView of(const Lowering& lowering, ValueId value, const Ints& order);
  Index row(Index sample, Index head, Index position) const {
    return offset + sample * strides[0] + head * strides[1] + position * strides[2];
  }
};

struct Tracing {
  /// Whether the depth must keep a stride of 1.
  bool in_rows = false;
  /// Whether heads that are repeated for their neighbours may become fewer.
  bool shares_heads = false;
  /// If not null, takes the scalars that the elements are multiplied by on the way.
  float* scale = nullptr;
};

/// Moves a view that a step reads as far up the graph as it can, and adds to `nodes` those that the step thereby does.
/// Nodes that others need too are left to the planner, which drops them once nobody does.
void trace_to_source(const Lowering& lowering, HeadsView& view, const Tracing& tracing, std::vector<NodeId>& nodes);

/// The same for a view of all that a step writes, down the graph.
void trace_to_target(const Lowering& lowering, HeadsView& view, std::vector<NodeId>& nodes);

/// The value of a float32 with one element, if it is known by now.
std::optional<float> known_scalar(const Lowering& lowering, ValueId id);

/// A multiplication or a division by a known scalar.
struct ScalarFactor {
  ValueId of;
  float factor;
};
std::optional<ScalarFactor> scalar_factor(const Lowering& lowering, const Node& node);

}  // namespace ulna
