// Operators that move elements without looking at them. Quantised operands share the output's quantisation.
#pragma once

#include <vector>

#include "graph/op.hpp"

namespace ulna {

/// The output's axis i is the input's axis permutation[i].
struct Transpose {
  static constexpr std::string_view kName = "Transpose";
  static constexpr Traits kTraits = {.takes_unranked = true};
  Ints permutation;
  /// Whether no element changes its place, because only axes of size 1 move.
  bool is_view_of(const Shape& x) const;
  Element element(const Operands& inputs, int output) const;
  void infer(Inference& io) const;
};

/// [N, C, D...] to [N, D..., C], and back.
Transpose to_channels_last(int rank);
Transpose to_channels_first(int rank);

/// An input of shape [0] is passed over, whatever the rank of the others.
struct Concat {
  static constexpr std::string_view kName = "Concat";
  Index axis = 0;
  void infer(Inference& io) const;
};

/// Inputs: x, optional sizes, of which one may be -1. Without them the parts are equal, but for a shorter last one.
struct Split {
  static constexpr std::string_view kName = "Split";
  static constexpr Traits kTraits = {.shape_operands = operand_bits(1), .max_outputs = kAnyNumber};
  Index axis = 0;
  void infer(Inference& io) const;
};

/// Inputs: x, starts, ends, optional axes, optional steps. As in ONNX: bounds may be negative, and are clamped.
struct Slice {
  static constexpr std::string_view kName = "Slice";
  static constexpr Traits kTraits = {.shape_operands = operand_bits(1, 2, 3, 4)};
  static constexpr int kAxes = 3;
  /// For each axis of x: y[i] = x[start + i * step], for i below `shape`.
  struct Ranges {
    Ints starts;
    Ints steps;
    Shape shape;
  };
  static Ranges ranges(const Operands& inputs);
  void infer(Inference& io) const;
};

/// Inputs: x, amounts (all those before, then all those after; negative ones crop), optional scalar value as stored,
/// optional axes. The default value is a real 0.
struct Pad {
  static constexpr std::string_view kName = "Pad";
  static constexpr Traits kTraits = {.shape_operands = operand_bits(1, 3)};
  static constexpr int kValue = 2;
  static constexpr int kAxes = 3;
  /// Reflect leaves the edge element out of the mirror image; Symmetric repeats it.
  enum class Mode : std::uint8_t { Constant, Reflect, Symmetric, Edge, Wrap };
  Mode mode = Mode::Constant;
  /// For each axis of x.
  struct Amounts {
    Ints before;
    Ints after;
  };
  static Amounts amounts(const Operands& inputs);
  /// Which index of x's `axis` the output's index `at` shows, or -1 for the constant. Cropping comes first.
  Index source(const Amounts& amounts, const Shape& x, int axis, Index at) const;
  void infer(Inference& io) const;
};

/// Inputs: x, shape. Broadcasts x with the shape; of a scalar, it is a fill.
struct Expand {
  static constexpr std::string_view kName = "Expand";
  static constexpr Traits kTraits = {.shape_operands = operand_bits(1)};
  void infer(Inference& io) const;
};

/// Inputs: x, repeats for each axis.
struct Tile {
  static constexpr std::string_view kName = "Tile";
  static constexpr Traits kTraits = {.shape_operands = operand_bits(1)};
  void infer(Inference& io) const;
};

/// [N, H, W, C * block^2] to [N, H * block, W * block, C], or back if `inverse`.
struct DepthToSpace {
  static constexpr std::string_view kName = "DepthToSpace";
  Index block = 1;
  /// The deep tensor's channels are (c, row, column), as ONNX's CRD, and not (row, column, c).
  bool channels_outermost = false;
  bool inverse = false;
  /// The same movement: read x as `shape`, and transpose it.
  struct AsTranspose {
    Shape shape;
    Ints permutation;
  };
  AsTranspose as_transpose(const Shape& x) const;
  void infer(Inference& io) const;
};

}  // namespace ulna
