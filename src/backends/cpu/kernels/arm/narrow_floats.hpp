#pragma once

#include "backends/cpu/simd/vector.hpp"

namespace ulna::cpu::ULNA_SIMD {

/// Stages floats as 16-bit factors. `kNarrow` makes eight of two vectors.
template <I16 (*kNarrow)(F32, F32)>
void stage_narrow_floats(const MapArgs& shared) {
  const MapArgs args = shared;
  constexpr Index kStep = Index{2} * kLanes;
  for (Index row = 0; row < args.rows; ++row) {
    const float* x = static_cast<const float*>(args.a.data) + row * args.a.stride;
    std::int16_t* y = static_cast<std::int16_t*>(args.y) + row * args.y_stride;
    const auto convert = [&](Index at) { store(y + at, kNarrow(load(x + at), load(x + at + kLanes))); };
    if (args.columns >= kStep) {
      for (Index at = 0; at < args.columns - kStep; at += kStep) convert(at);
      convert(args.columns - kStep);
    } else {
      for (Index at = 0; at < args.columns; ++at) y[at] = kNarrow(splat(x[at]), F32{})[0];
    }
  }
}

}  // namespace ulna::cpu::ULNA_SIMD
