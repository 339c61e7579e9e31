#pragma once

#include "backends/cpu/map_kernel.hpp"

namespace ulna::cpu {

/// Runs a map kernel on up to three dense operands under any broadcast.
class BroadcastMap {
 public:
  BroadcastMap(const BoundMapKernel& bound, std::span<const TensorType* const> operands, const TensorType& y);

  /// False if the kernel failed.
  bool run(const std::array<const std::byte*, 3>& operands, std::byte* y, const Team& team) const;

 private:
  BoundMapKernel bound_;
  int count_;
  /// The output's axes, merged wherever all operands allow. There are at least two.
  Shape shape_ = {1, 1};
  std::array<Ints, 3> strides_;
  std::array<Index, 3> widths_ = {};
  Index y_width_;
};

}  // namespace ulna::cpu
