// Exact byte products on x86 CPUs without VNNI. Their one instruction for bytes adds two neighbouring products in
// int16, and saturates. It cannot where the two weights sum to within +-128, as nearly all trained ones do; of each
// other pair, the second weight moves to an extra row of words. Plain data only, as in kernel_set.hpp.
#pragma once

#include "backends/cpu/kernels/kernel_set.hpp"

namespace ulna::cpu {

/// A panel is as wide as the best integer tile, and laid out as one of GemmArgs with four int8 in a word.
struct PairArgs {
  /// As `stage_pairs` leaves it: in each row `words` of uint8, and then their sum.
  const std::int32_t* x;
  std::int32_t x_zero_point;
  Index rows;
  Index words;
  /// Panels that follow each other. The last may be short.
  const std::byte* weights;
  Index columns;
  /// For each panel and for the end: where its extra rows start.
  const std::int32_t* first_extras;
  const std::byte* extra_rows;
  /// For each extra row, the word of x that it multiplies.
  const std::int32_t* extra_words;

  /// int32, or with scales the floats sum * scale + bias.
  void* y;
  Index y_stride;
  const float* scales;
  bool has_one_scale;
  /// May be null.
  const float* bias;
};

}  // namespace ulna::cpu
