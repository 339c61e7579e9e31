// The host's side of kernels/addressing.cl.
#pragma once

#include "backends/opencl/context.hpp"

namespace ulna::opencl {

/// How a gather's or a scatter's indices, input 1, point into input 0.
class Addressing {
 public:
  Addressing(const Context& context, NodeId id);

  /// How many blocks are gathered or scattered.
  Index rows() const { return rows_; }
  /// In elements.
  Index block_size() const { return block_size_; }

  /// Adds the parameters ADDRESSING.
  void add_to(Launch& launch) const;

 private:
  void by_elements(Index axis);
  /// Each position is on `depth` axes from `first` on.
  void by_positions(Index batch_dims, Index first, Index depth);

  const Node& node_;
  View indices_;
  Shape x_;
  Shape indices_shape_;
  Index rows_ = 0;
  Index block_size_ = 1;
  /// The axis, if the indices have an entry for each element.
  std::optional<int> along_;
  /// Otherwise, as in the kernel.
  Index count_ = 1;
  Index sharing_ = 1;
  Shape sizes_;
};

}  // namespace ulna::opencl
