#pragma once

#include "backends/cpu/gemm.hpp"
#include "backends/reference/tflite/fixed_point.hpp"

namespace ulna::cpu {

/// A product of int16 and bytes, whose sums need more than 32 bits. The high and the low bytes of x are multiplied
/// apart, and the two sums are joined and scaled with TFLite's own arithmetic.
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
  ValueId bias_;
  DType bias_dtype_;
  OutputForm output_;
  std::vector<reference::tflite::Multiplier> multipliers_;
  Index scratch_at_ = 0;
};

}  // namespace ulna::cpu
