#pragma once

#include <array>

#include "graph/op.hpp"

namespace ulna {

/// The end of an SSD detector: decodes boxes against their anchors, and keeps the best that do not overlap.
///
/// Inputs, each of real numbers: encodings [B, N, 4 or more] and anchors as (y, x, height, width), in the order
/// encodings, scores [B, N, C], anchors [N, 4]. C is `classes`, or one more with a background in front.
/// With R = most_boxes * classes_per_box, the float32 outputs are boxes [B, R, 4] as (top, left, bottom, right),
/// classes [B, R], scores [B, R], and how many boxes were kept [B]. Rows come best first, and unused ones are 0.
struct DetectionPostProcess {
  static constexpr std::string_view kName = "DetectionPostProcess";
  static constexpr Traits kTraits = {.min_outputs = 4, .max_outputs = 4};
  Index classes = 1;
  Index most_boxes = 0;
  /// Unless `by_class`, a box competes with its best score, and has a row for each of its best classes.
  Index classes_per_box = 1;
  /// Boxes suppress each other only within a class, and each has one row.
  bool by_class = false;
  Index most_per_class = 100;
  float least_score = 0;
  /// As intersection over union.
  float most_overlap = 1;
  /// What an encoding's four numbers are divided by.
  std::array<float, 4> divisors = {1, 1, 1, 1};
  Element element(const Operands& /*inputs*/, int /*output*/) const { return {DType::Float32}; }
  void infer(Inference& io) const;
};

}  // namespace ulna
