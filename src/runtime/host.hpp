// How the runtime calls an operator of its own (Traits::host).
#pragma once

#include <span>

#include "graph/graph.hpp"
#include "runtime/box.hpp"

namespace ulna {

/// The number of one of a Runner's boxes.
using SlotId = int;
inline constexpr SlotId kNoSlot = -1;

struct HostCall {
  const Graph& graph;
  const Node& node;
  BlockPool& pool;
  std::span<Box> slots;
  std::span<const SlotId> inputs;
  std::span<const SlotId> outputs;

  /// Whether the node has the input. An optional that holds nothing still counts.
  bool has(std::size_t input) const { return input < inputs.size() && inputs[input] != kNoSlot; }
  const Box& input(std::size_t index) const {
    require(has(index), "input {} is missing", index);
    return slots[inputs[index]];
  }
  Box& output(std::size_t index = 0) const { return slots[outputs[index]]; }
};

// The inputs of these two are on the host.
void run_custom(const HostCall& call);
/// Runs an operator of graph/ops/sequence.hpp.
void run_sequence_op(const HostCall& call);

}  // namespace ulna
