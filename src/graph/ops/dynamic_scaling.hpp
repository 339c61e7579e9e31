#pragma once

#include "graph/op.hpp"

namespace ulna {

/// Input: float32 x. Outputs: the scalar scale and uint8 zero point that spread x's range, and 0, over a byte, as in
/// ONNX's DynamicQuantizeLinear.
struct DynamicScaling {
  static constexpr std::string_view kName = "DynamicScaling";
  static constexpr Traits kTraits = {.takes_unranked = true, .min_outputs = 2, .max_outputs = 2};
  Element element(const Operands& /*inputs*/, int output) const {
    return {output == 0 ? DType::Float32 : DType::UInt8};
  }
  void infer(Inference& io) const;

  /// The range of the elements so far, and of 0. A NaN stays in it.
  struct Range {
    float lowest = 0;
    float highest = 0;
    void include(float value);
    float scale() const;
    std::uint8_t zero_point() const;
  };
};

}  // namespace ulna
