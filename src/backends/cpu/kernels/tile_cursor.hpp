#pragma once

#include "backends/cpu/kernels/kernel_set.hpp"

namespace ulna::cpu::ULNA_SIMD {

/// Where a run of tiles has got to.
struct TileCursor {
  Index row;
  const std::byte* prefetch;
  Index prefetch_step;
};

}  // namespace ulna::cpu::ULNA_SIMD
