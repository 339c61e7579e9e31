// The host's side of kernels/product_end.cl.
#pragma once

#include "backends/opencl/store.hpp"

namespace ulna::opencl {

/// Parameters that a kernel has only at times, and finds by the macro `name_STORED`.
using OptionalInputs = std::vector<std::pair<std::string_view, View>>;

/// Adds them, and lists them in `macro`.
void add_optional_inputs(Launch& launch, std::string_view macro, const OptionalInputs& inputs);

class ProductEnd {
 public:
  /// For a Conv, ConvTranspose or MatMul with so many output channels, or one of their integer forms.
  ProductEnd(const Context& context, NodeId id, Index channels, Interval clamp);
  /// Stores the sums as they are, in y's type.
  explicit ProductEnd(const View& y) : store_(y), sum_(y.element.dtype), biased_(sum_) {}

  const std::vector<NodeId>& nodes() const { return store_.nodes(); }
  /// Float32, Int32, or Int64 where the sums of a quantised product could pass 32 bits.
  DType sum_type() const { return sum_; }
  /// Adds the parameters END, and defines SUM.
  void add_to(Launch& launch, int lanes) const;

 private:
  void add_multipliers(const Context& context, NodeId id, Index channels);

  Store store_;
  OptionalInputs inputs_;
  Interval bounds_;
  DType sum_ = DType::Float32;
  /// Of a sum with its bias.
  DType biased_ = DType::Float32;
  /// The function of kernels/fixed_point.cl that applies TFLite's multipliers, if there are any.
  std::string_view rescale_;
};

/// The largest magnitude that a sum of a quantised product can have, without its bias.
double largest_sum(const Context& context, NodeId id);

}  // namespace ulna::opencl
