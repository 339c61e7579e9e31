// The host's side of kernels/flat_store.cl.
#pragma once

#include "backends/opencl/store.hpp"

namespace ulna::opencl {

/// Where a kernel puts its results in their order in memory. Only reals take followers: all other types are stored as
/// raw bits, so that one program serves each width.
class FlatStore {
 public:
  /// For the node's first output.
  FlatStore(const Context& context, NodeId id);
  /// For `size` elements of scratch.
  FlatStore(DType dtype, Index offset, Index size);

  const std::vector<NodeId>& nodes() const { return nodes_; }
  /// How a kernel that moves elements must see a tensor of the output's type.
  View as_moved(const View& view) const { return is_raw_ ? view.raw() : view; }
  /// The LANES that suit both it and runs of `run` elements of a source.
  int lanes(Index run, DType source) const;

  /// Adds the parameters FLAT_STORE, and the range.
  void add_to(Launch& launch, int lanes) const;

 private:
  bool is_raw_;
  Store store_;
  std::vector<NodeId> nodes_;
  Index size_;
  Index columns_;
};

/// All the lanes of a 128-bit vector, else 4, else 1. Fewer cases make for fewer programs.
int lanes_to_move(Index run, DType dtype);

}  // namespace ulna::opencl
