// The host's side of kernels/merge.cl.
#pragma once

#include "backends/opencl/context.hpp"

namespace ulna::opencl {

/// Sorts lines of unsigned keys in a step's scratch. Equal keys stay in their order.
class Sort {
 public:
  Sort(DType key, Index lines, Index length);

  Index scratch_bytes() const { return 2 * (key_bytes_ + order_bytes_); }
  /// Before `add_passes`, where to put the keys. After it, the least ones of each line.
  View keys() const { return View::scratch(key_, side_ * key_bytes_); }
  /// After `add_passes`, the place in its line that each of those keys had.
  View order() const { return View::scratch(DType::Int32, 2 * key_bytes_ + side_ * order_bytes_); }

  /// Leaves lines of `kept` keys.
  void add_passes(const Context& context, Index kept, std::vector<Choice>& choices);

 private:
  DType key_;
  Index lines_;
  Index length_;
  Index key_bytes_;
  Index order_bytes_;
  /// Passes go back and forth between two copies.
  int side_ = 0;
};

}  // namespace ulna::opencl
