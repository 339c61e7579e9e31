// The quantised weights of a float layer, packed in 4 or 8 bits. See NarrowForm.
#pragma once

#include "backends/cpu/kernels/matrix_vector.hpp"
#include "backends/cpu/product.hpp"

namespace ulna::cpu {

/// Fewer weights than this stay in the cache at their full width, where they are quicker to multiply by.
inline constexpr Index kFewestNarrowWeights = 16 << 10;

struct NarrowWeights {
  /// Packs the one constant matrix of a product, once for the Program. Absent unless it is quantised with a scale for
  /// each column or for blocks along the depth, and is large enough to gain.
  static std::optional<NarrowWeights> of(const Context& context, const Product& product);

  NarrowForm form;
  Index groups;
  /// The columns of a panel.
  Index width;
  Index panels;
  const std::byte* data;

  Index panel_bytes() const { return groups * form.group_bytes; }
};

}  // namespace ulna::cpu
