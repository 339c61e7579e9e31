#pragma once

#include <vector>

#include "graph/op.hpp"

namespace ulna {

/// How one axis is resampled: y[o] is the sum, over t below `taps`, of weights[o * taps + t] times
/// x[indices[o * taps + t]]. Every index lies inside x. A position with `outside` set takes the extrapolation value.
struct AxisTaps {
  int axis = 0;
  Index taps = 1;
  std::vector<Index> indices = {};
  std::vector<float> weights = {};
  /// Empty unless some position is outside.
  std::vector<bool> outside = {};
};

/// Inputs: x, optional region, optional scales, optional sizes; exactly one of the last two. Each has an entry for
/// each of `axes`. The attributes are those of ONNX's Resize, which cover TFLite's too.
struct Resize {
  static constexpr std::string_view kName = "Resize";
  static constexpr Traits kTraits = {.shape_operands = operand_bits(1, 2, 3)};
  enum class Mode : std::uint8_t { Nearest, Linear, Cubic };
  enum class Coordinates : std::uint8_t {
    HalfPixel,
    HalfPixelSymmetric,
    PytorchHalfPixel,
    /// (o + 1 / 2) / scale.
    TfHalfPixelForNearest,
    AlignCorners,
    Asymmetric,
    CropAndResize,
  };
  /// CeilIfShrinking is Floor on an axis that grows, as in ONNX's opset 10.
  enum class Rounding : std::uint8_t { PreferFloor, PreferCeil, Floor, Ceil, CeilIfShrinking };
  enum class Aspect : std::uint8_t { Stretch, NotLarger, NotSmaller };
  /// Empty means every axis.
  Ints axes = {};
  Mode mode = Mode::Nearest;
  Coordinates coordinates = Coordinates::HalfPixel;
  Rounding rounding = Rounding::PreferFloor;
  Aspect aspect = Aspect::Stretch;
  bool antialias = false;
  bool exclude_outside = false;
  float cubic_a = -0.75F;
  float extrapolation = 0;
  /// The axes that change, ascending, for known operands. Ties fall as in the runtime that `arithmetic` names.
  std::vector<AxisTaps> taps(const Operands& inputs, Arithmetic arithmetic) const;
  void infer(Inference& io) const;
};

}  // namespace ulna
