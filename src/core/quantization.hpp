#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/dtype.hpp"
#include "core/shape.hpp"

namespace ulna {

/// real = scale * (stored - zero_point). Only constants have more than one scale.
struct Quantization {
  std::vector<float> scales;
  /// As many as `scales`.
  std::vector<std::int32_t> zero_points;
  /// With several scales, the axis that they run along.
  int axis = 0;
  /// If not 0, the scales have the tensor's own shape, with `axis` divided by this and rounded up.
  Index block = 0;
  /// If not 0, how many bits of each stored element are used: importers widen 4-bit weights to bytes.
  int bits = 0;

  bool is_per_tensor() const { return scales.size() == 1; }
  float scale() const { return scales[0]; }
  std::int32_t zero_point() const { return zero_points[0]; }
  /// Which scale and zero point belong to the element at a row-major offset.
  Index index_for(const Shape& shape, Index offset) const;
  /// Throws unless this can describe a tensor of that type and shape.
  void check(DType dtype, const Shape& shape) const;

  bool operator==(const Quantization&) const = default;
};

/// Null for a tensor that is not quantised.
using QuantizationPtr = std::shared_ptr<const Quantization>;

QuantizationPtr per_tensor(float scale, std::int32_t zero_point);
bool same_quantization(const QuantizationPtr& a, const QuantizationPtr& b);

/// How a quantised node rounds.
enum class Arithmetic : std::uint8_t {
  /// Dequantise, compute in floats, divide by the scale and round half to even.
  Onnx,
  /// TFLite 2.19's reference kernels, which are mostly fixed point.
  Tflite,
};

/// Divides in float32, rounds a tie to even (Onnx) or away from zero (Tflite), and saturates. NaN gives the lowest.
Index quantize(float real, float scale, std::int32_t zero_point, DType dtype, Arithmetic arithmetic);

}  // namespace ulna
