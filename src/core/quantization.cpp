#include "core/quantization.hpp"

#include <cmath>

namespace ulna {

Index Quantization::index_for(const Shape& shape, Index offset) const {
  if (is_per_tensor()) return 0;
  Index inner = 1;
  for (int i = axis + 1; i < shape.size(); ++i) inner *= shape[i];
  const Index along = offset / inner % shape[axis];
  if (block == 0) return along;
  const Index outer = offset / inner / shape[axis];
  return (outer * ceil_div(shape[axis], block) + along / block) * inner + offset % inner;
}

void Quantization::check(DType dtype, const Shape& shape) const {
  require(is_integer(dtype), "a {} tensor cannot be quantised", dtype);
  require(!scales.empty() && scales.size() == zero_points.size(), "there are {} scales but {} zero points",
          scales.size(), zero_points.size());
  for (const float scale : scales) require(std::isfinite(scale), "a quantisation scale is {}", scale);
  for (const std::int32_t zero_point : zero_points) {
    require(zero_point >= lowest_of(dtype) && zero_point <= highest_of(dtype), "the zero point {} does not fit {}",
            zero_point, dtype);
  }
  if (is_per_tensor()) return;
  require(axis >= 0 && axis < shape.size() && block >= 0 && is_known(shape),
          "scales along axis {} do not fit the shape {}", axis, shape);
  Shape blocks = shape;
  if (block > 0) blocks[axis] = ceil_div(shape[axis], block);
  const Index wanted = block > 0 ? element_count(blocks) : shape[axis];
  require(std::ssize(scales) == wanted, "there are {} scales along axis {} of the shape {}, but it needs {}",
          scales.size(), axis, shape, wanted);
}

QuantizationPtr per_tensor(float scale, std::int32_t zero_point) {
  return std::make_shared<const Quantization>(Quantization{.scales = {scale}, .zero_points = {zero_point}});
}

bool same_quantization(const QuantizationPtr& a, const QuantizationPtr& b) { return a == b || (a && b && *a == *b); }

Index quantize(float real, float scale, std::int32_t zero_point, DType dtype, Arithmetic arithmetic) {
  const float steps = real / scale;
  const double stored = double{arithmetic == Arithmetic::Onnx ? std::nearbyint(steps) : std::round(steps)} + zero_point;
  if (stored >= static_cast<double>(highest_of(dtype))) return highest_of(dtype);
  return stored > static_cast<double>(lowest_of(dtype)) ? static_cast<Index>(stored) : lowest_of(dtype);
}

}  // namespace ulna
