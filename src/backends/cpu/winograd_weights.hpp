#pragma once

#include "backends/cpu/panels.hpp"

namespace ulna::cpu {

/// The constant weights of a 3x3 convolution, transformed for tiles of `side` x `side` outputs. A panel of the layout
/// has a run for each position.
struct WinogradWeights {
  WinogradWeights(const Context& context, const Product& product, Index side);

  PanelLayout layout;
  const std::byte* packed;
};

}  // namespace ulna::cpu
