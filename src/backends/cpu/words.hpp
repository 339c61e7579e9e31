#pragma once

#include "backends/cpu/gemm.hpp"
#include "backends/reference/tflite/fixed_point.hpp"

namespace ulna::cpu {

/// Adds the bias to a product's sums, and scales them to int16 with TFLite's own arithmetic.
class WordScaling {
 public:
  WordScaling(const Context& context, const Product& product, OutputForm output);

  ValueId bias() const { return bias_; }
  /// A sum is `low` + 256 * `high`, and the second may be null. All are dense.
  void run(const Frame& frame, const std::int32_t* low, const std::int32_t* high, Index rows, Index channels,
           std::int16_t* y) const;

 private:
  ValueId bias_;
  DType bias_dtype_;
  OutputForm output_;
  std::vector<reference::tflite::Multiplier> multipliers_;
};

/// A product of int16 and bytes, whose sums need more than 32 bits. The high and the low bytes of x are multiplied
/// apart, and the two sums are joined.
class WordProduct {
 public:
  WordProduct(const Context& context, const Product& product, OutputForm output);

  /// Adds the access of the bias, and shared scratch after what the step has.
  void describe(Step& step);
  /// `multiply` stores the plain sums of a tensor of bytes. x and y are dense.
  void run(const Frame& frame, const Gemm::Tensors& tensors, FunctionRef<void(const Gemm::Tensors&)> multiply) const;

 private:
  Index x_size_;
  Index y_size_;
  WordScaling scaling_;
  Index scratch_at_ = 0;
};

}  // namespace ulna::cpu
