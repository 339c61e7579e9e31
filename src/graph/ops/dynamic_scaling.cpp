#include "graph/ops/dynamic_scaling.hpp"

#include <cmath>

namespace ulna {

void DynamicScaling::infer(Inference& io) const {
  require(io.type(0).is_float32(), "it is not defined on {}", io.type(0));
  io.set_shape(0, {});
  io.set_shape(1, {});
}

void DynamicScaling::Range::include(float value) {
  if (value < lowest || std::isnan(value)) lowest = value;
  if (value > highest) highest = value;
}

float DynamicScaling::Range::scale() const { return highest == lowest ? 1 : (highest - lowest) / 255; }

std::uint8_t DynamicScaling::Range::zero_point() const {
  return static_cast<std::uint8_t>(quantize(-lowest, scale(), 0, DType::UInt8, Arithmetic::Onnx));
}

}  // namespace ulna
