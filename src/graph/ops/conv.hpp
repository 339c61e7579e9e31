// Convolution and pooling, on any number of spatial axes. Activations are channels-last: [N, D..., C].
#pragma once

#include "graph/op.hpp"
#include "graph/ops/window.hpp"

namespace ulna {

/// Weights stay as the file has them, so that they are mapped and not copied. O counts output channels and I input
/// channels; the one that is not the outer axis counts a single group's.
enum class WeightLayout : std::uint8_t {
  /// [O, K..., I]: TFLite.
  OKI,
  /// [O, I, K...]: ONNX.
  OIK,
  /// [1, K..., O], with one input channel to a group: TFLite's depthwise.
  KO,
  /// [I, O, K...]: ONNX's transposed convolution.
  IOK,
};

struct ConvGeometry {
  WindowGeometry window;
  Index batch = 0;
  Index groups = 1;
  /// Of one group.
  Index in_channels = 0;
  Index out_channels = 0;
  Index group_stride = 0;
  Index out_stride = 0;
  Index tap_stride = 0;
  Index in_stride = 0;

  /// Where a weight lies. Taps count row-major; channels count inside the group.
  Index weight_offset(Index group, Index out, Index tap, Index in) const {
    return group * group_stride + out * out_stride + tap * tap_stride + in * in_stride;
  }
};

/// Inputs: x, weights, optional bias [O]. y = clamp(bias + the sum of x * weights over a window and a group).
///
/// Either x, bias and y are floats, and the weights are floats or are quantised. Or x, weights and y are quantised,
/// with weight scales per tensor or per output channel, and the bias holds integers in steps of x's scale times the
/// weights', whatever its own type says.
struct Conv {
  static constexpr std::string_view kName = "Conv";
  static constexpr Traits kTraits = {.converts = true};
  Window window = {};
  WeightLayout layout = WeightLayout::OKI;
  /// 0 means as many as x's channels and the weights imply.
  Index groups = 1;
  /// Only rewrites set it.
  Interval clamp = {};
  ConvGeometry geometry(const Operands& inputs) const;
  void infer(Inference& io) const;
};

/// The gradient of a Conv with respect to its input: tap k of x's position i adds to y at
/// i * stride + k * dilation - before. Inputs: as Conv's, then optionally y's spatial sizes. With those and a Same
/// mode, the padding is what they leave over.
struct ConvTranspose {
  static constexpr std::string_view kName = "ConvTranspose";
  static constexpr Traits kTraits = {.shape_operands = operand_bits(3), .converts = true};
  Window window = {};
  WeightLayout layout = WeightLayout::OKI;
  Index groups = 1;
  Interval clamp = {};
  /// Added to the output's end.
  Ints output_padding = {};
  ConvGeometry geometry(const Operands& inputs) const;
  void infer(Inference& io) const;
};

/// The axis of the weights along which a scale for each output channel runs. With IOK and several groups, a scale
/// serves that channel of every group.
int output_channel_axis(WeightLayout layout, int rank);

/// Padding never wins a maximum. Max has an optional second output: each maximum's int64 position among the
/// spatial cells, row-major.
struct Pool {
  static constexpr std::string_view kName = "Pool";
  static constexpr Traits kTraits = {.converts = true, .max_outputs = 2};
  /// Lp is the p-th root of the sum of |x|^p.
  enum class Kind : std::uint8_t { Max, Average, Lp };
  Kind kind = Kind::Max;
  Shape kernel = {};
  Window window = {};
  /// Whether padding counts in an average's divisor. Cells beyond it, with `ceil_mode`, never do.
  bool count_padding = false;
  float p = 2;
  WindowGeometry geometry(const Operands& inputs) const { return window.place(inputs.shape(0), kernel); }
  Element element(const Operands& inputs, int output) const;
  void infer(Inference& io) const;
};

}  // namespace ulna
