// The arguments of the kernels for products of a few rows, and for weights that are narrower in memory than in a tile.
// Plain data only, as in kernel_set.hpp.
#pragma once

#include "backends/cpu/kernels/kernel_set.hpp"

namespace ulna::cpu {

/// A narrow panel is as wide as the best float tile, and is cut along its depth into groups. A group has a float scale
/// for each column, then a byte with each one's zero point, then rows of words. A word holds unsigned weights that
/// follow each other in a column, the first in its low bits.
struct NarrowForm {
  /// 4 or 8.
  int bits = 0;
  /// The depth of a group: a multiple of 8.
  Index group = 0;
  Index group_bytes = 0;
};

inline constexpr Index kMostMatVecRows = 3;
inline constexpr Index kMostNarrowMatVecRows = 4;
/// So many panels are read side by side at the most: one core gets half as much again from memory as with one.
inline constexpr int kMostStreams = 4;

/// y = clamp(x times the weights + bias + residual), over panels of one width that follow each other.
struct MatVecArgs {
  const float* x;
  Index x_stride;
  Index rows;
  Index depth;
  const std::byte* weights = nullptr;
  Index panel_bytes = 0;
  int vectors = 0;
  /// Of all the panels. The last may be short.
  Index columns = 0;
  /// May be null, as may the residual, which may also be y.
  const float* bias;
  float* y;
  Index y_stride;
  const float* residual = nullptr;
  Index residual_stride = 0;
  OutputForm output = {};

  NarrowForm narrow = {};
  /// For narrow panels: `group + 1` floats for each row and group.
  float* scratch = nullptr;
};

/// Some groups of a narrow panel, and where their first `vectors` vectors of columns go as floats.
struct NarrowPanelArgs {
  const std::byte* weights;
  NarrowForm form;
  Index groups;
  int vectors;
  float* y;
};

/// A byte panel is as wide as the best integer tile. Each of its rows has two unsigned bytes for each column: first its
/// zero point twice, and then its weights, pair by pair.
struct BytePanelArgs {
  const std::byte* weights;
  /// Pairs in a column of weights, and in a row of x.
  Index words;
  /// The int32 sums of whole panels, or the widened panel.
  void* y;
  Index y_stride = 0;
  /// Less their zero point.
  const std::int16_t* x = nullptr;
  Index rows = 0;
  Index panels = 1;
};

}  // namespace ulna::cpu
