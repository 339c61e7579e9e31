// The host's side of kernels/fixed_point.cl.
#pragma once

#include "backends/opencl/launch.hpp"
#include "backends/reference/tflite/fixed_point.hpp"

namespace ulna::opencl {

using reference::tflite::Multiplier;

/// Whether `rescaled_down` can apply it.
inline bool scales_down(const Multiplier& by) { return by.exponent <= 0 && by.mantissa > INT32_MIN; }

/// The least and the most steps from y's zero point that a clamp and y's type leave, in that order.
inline std::array<std::int32_t, 2> step_bounds(const Element& y, Interval clamp, Arithmetic arithmetic) {
  const auto steps = [&](float real) {
    const std::int32_t zero_point = y.quant->zero_point();
    return narrow_index(quantize(real, y.quant->scale(), zero_point, y.dtype, arithmetic) - zero_point);
  };
  // OpenCL's clamp needs the order.
  const std::int32_t most = steps(clamp.hi);
  return {std::min(steps(clamp.lo), most), most};
}

}  // namespace ulna::opencl
