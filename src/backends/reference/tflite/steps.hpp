// Quantised tensors as TFLite's kernels see them: integers that count steps from the zero point.
#pragma once

#include <span>
#include <vector>

#include "backends/reference/call.hpp"
#include "backends/reference/tflite/fixed_point.hpp"

namespace ulna::reference::tflite {

/// An int8, uint8 or int16 tensor with one scale.
inline bool is_activation(const Element& x) {
  return x.quant && x.quant->is_per_tensor() && (is_8_bit_integer(x.dtype) || x.dtype == DType::Int16);
}

inline float scale_of(const Element& x) { return x.quant->scale(); }

inline std::vector<Index> steps_of(const Call& call, int input) {
  std::vector<Index> steps = call.all_ints(input);
  for (Index& step : steps) step -= call.type(input).quant->zero_point();
  return steps;
}

/// Adds the output's zero point, and saturates at its type and at the nearest steps to the ends of `clamp`.
inline void set_steps(const Call& call, std::span<const Index> steps, Interval clamp = {}) {
  const TensorType& y = call.output();
  const std::int32_t zero_point = y.quant->zero_point();
  const Index lo = quantize(clamp.lo, std::abs(scale_of(y)), zero_point, y.dtype, Arithmetic::Tflite);
  const Index hi = quantize(clamp.hi, std::abs(scale_of(y)), zero_point, y.dtype, Arithmetic::Tflite);
  for (Index i = 0; i < std::ssize(steps); ++i) {
    store_int(y.dtype, call.output_data(), i, std::min(std::max(steps[i] + zero_point, lo), hi));
  }
}

}  // namespace ulna::reference::tflite
