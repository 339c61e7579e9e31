// Chooses the kernel of an elementwise node.
#pragma once

#include "backends/cpu/context.hpp"

namespace ulna::cpu {

/// A kernel, and those of its arguments that depend on the node alone.
struct BoundMapKernel {
  MapKernel kernel = nullptr;
  MapArgs args = {};
};

/// Whether the node is a Unary, Clamp, Binary, Select, Cast or Convert that `bind_map_kernel` takes.
bool can_bind_map_kernel(const Graph& graph, const Node& node);

/// Whether its kernel can also be a link of a MapChain: it cannot fail.
bool has_map_kernel(const Graph& graph, const Node& node);

BoundMapKernel bind_map_kernel(const Context& context, const Node& node);

}  // namespace ulna::cpu
