// The nodes that only rearrange memory. The runtime makes sub-tensors of them where it can, and copies where not.
#pragma once

#include <span>
#include <vector>

#include "backends/accelerator.hpp"
#include "runtime/storage.hpp"

namespace ulna {

/// Views, Concat, Split and Slice.
bool is_view_or_copy(const Op& op);

/// Whether, at these shapes, a node's output is just its first input's bytes. A Transpose can be.
bool is_view(const ShapedGraph& shaped, NodeId id);

/// Lowers `nodes`, which are views and copies, given the `steps` of all other nodes, to which it adds its own.
/// Returns, for each of the graph's outputs, the root that lies in the caller's buffer, or kNoValue if the output has
/// to be copied there after the last step. `accelerator` is null on the host.
std::vector<ValueId> lower_copies(const ShapedGraph& shaped, std::span<const NodeId> nodes,
                                  const Accelerator* accelerator, Storage& storage, std::vector<Step>& steps);

}  // namespace ulna
