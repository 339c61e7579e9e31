// Operators that sort or choose among elements. Where the number of results depends on the data, the outputs have room
// for the most there can be and are padded with 0, and an int64 count of shape [1] can serve as the end of a Slice.
#pragma once

#include "graph/op.hpp"

namespace ulna {

/// Inputs: x, k. Outputs: the k best along the axis, best first, and their int64 positions. Of equal elements the
/// first wins, and NaN is larger than any number.
struct TopK {
  static constexpr std::string_view kName = "TopK";
  static constexpr Traits kTraits = {.shape_operands = operand_bits(1), .min_outputs = 2, .max_outputs = 2};
  Index axis = -1;
  bool largest = true;
  Element element(const Operands& inputs, int output) const;
  void infer(Inference& io) const;
};

/// Finds the distinct slices of x along an axis. A Gather with the first output gives the slices themselves.
struct Unique {
  static constexpr std::string_view kName = "Unique";
  static constexpr Traits kTraits = {.min_outputs = 4, .max_outputs = 4};
  /// The int64 outputs: where each distinct slice first occurs; for each slice of x, which distinct one it is; how
  /// often each distinct slice occurs; and how many there are.
  static constexpr int kFirst = 0;
  static constexpr int kInverse = 1;
  static constexpr int kOccurrences = 2;
  static constexpr int kCount = 3;
  Index axis = 0;
  /// In ascending order, or in that of their first occurrence.
  bool sorted = true;
  Element element(const Operands& /*inputs*/, int /*output*/) const { return {DType::Int64}; }
  void infer(Inference& io) const;
};

/// Keeps the best boxes of each class that do not overlap a better one.
///
/// Inputs: boxes [B, N, 4], scores [B, C, N], then scalars: the most boxes to keep for each class, an optional overlap
/// limit (intersection over union, by default 0), an optional score that a box must pass, and an optional sigma, which
/// if above 0 makes lesser overlaps lower a score by exp(-overlap^2 / (2 sigma)). An overlap at the limit suppresses
/// under TFLite's arithmetic, and not under ONNX's.
/// Outputs: int64 rows of (batch, class, box), the count, and optionally each row's float32 score.
struct NonMaxSuppression {
  static constexpr std::string_view kName = "NonMaxSuppression";
  static constexpr Traits kTraits = {.shape_operands = operand_bits(2), .min_outputs = 2, .max_outputs = 3};
  static constexpr int kMost = 2;
  static constexpr int kOverlap = 3;
  static constexpr int kScore = 4;
  static constexpr int kSigma = 5;
  /// A box is (x, y) of its centre, width and height, and not (y, x) of two opposite corners.
  bool centred = false;
  Element element(const Operands& /*inputs*/, int output) const { return {output < 2 ? DType::Int64 : DType::Float32}; }
  void infer(Inference& io) const;
};

}  // namespace ulna
