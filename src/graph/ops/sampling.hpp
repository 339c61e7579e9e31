// Operators that read floats at places that are data. Tensors are channels-last: [N, D..., C].
#pragma once

#include "graph/op.hpp"

namespace ulna {

/// Inputs: x, and a grid [N, any axes..., R] of places on x's R spatial axes, the last axis's coordinate first.
/// Output: [N, the grid's axes..., C].
struct GridSample {
  static constexpr std::string_view kName = "GridSample";
  enum class Mode : std::uint8_t { Nearest, Linear, Cubic };
  /// What lies outside x.
  enum class Outside : std::uint8_t { Zeros, Border, Reflection };
  enum class Coordinates : std::uint8_t {
    /// -1 and 1 are the outer edges of the first and the last cell.
    Edges,
    /// -1 and 1 are their centres.
    Centres,
    /// Cell i has its centre at i.
    Cells,
  };
  Mode mode = Mode::Linear;
  Outside outside = Outside::Zeros;
  Coordinates coordinates = Coordinates::Edges;
  void infer(Inference& io) const;
};

/// Cuts regions out of x [N, H, W, C], and pools each into bins.
/// Inputs: x, the regions [R, 4] as (left, top, right, bottom), and each one's sample [R]. Output: [R, height, width,
/// C].
struct RoiPool {
  static constexpr std::string_view kName = "RoiPool";
  enum class Kind : std::uint8_t {
    /// The mean of bilinear samples: RoiAlign.
    Average,
    /// The largest weighted corner of any of those samples, which is how ONNX defines RoiAlign's maximum.
    Max,
    /// The largest of the whole cells that a bin touches, with the region rounded to cells.
    MaxOfCells,
  };
  Kind kind = Kind::Average;
  Index height = 1;
  Index width = 1;
  /// From the regions' units to x's cells.
  float scale = 1;
  /// On each axis of a bin. 0 means about one for each cell.
  Index samples = 0;
  /// Cell i has its centre at i + 1 / 2, and not at i. Without it a region is at least one cell wide.
  bool half_pixel = true;
  void infer(Inference& io) const;
};

}  // namespace ulna
