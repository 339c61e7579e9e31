#pragma once

#include <utility>

#include "backends/cpu/simd/vector.hpp"

namespace ulna::cpu::ULNA_SIMD {

/// Swaps a's lanes whose number has the bit `kBit` with those of b whose number lacks it.
template <int kBit, int... kLane>
ULNA_INLINE void exchange_lanes(F32& a, F32& b, std::integer_sequence<int, kLane...> /*lanes*/) {
  const F32 low = __builtin_shufflevector(a, b, ((kLane & kBit) != 0 ? kLanes + kLane - kBit : kLane)...);
  b = __builtin_shufflevector(a, b, ((kLane & kBit) != 0 ? kLanes + kLane : kLane + kBit)...);
  a = low;
}

template <int kBit = kLanes / 2>
ULNA_INLINE void transpose(F32 (&square)[kLanes]) {
  ULNA_UNROLL
  for (int i = 0; i < kLanes; ++i) {
    if ((i & kBit) == 0) exchange_lanes<kBit>(square[i], square[i | kBit], std::make_integer_sequence<int, kLanes>{});
  }
  if constexpr (kBit > 1) transpose<kBit / 2>(square);
}

/// Lane i of the result is the sum of the lanes of vector i. Spoils the vectors.
template <int kBit = kLanes / 2>
ULNA_INLINE F32 sums_of_lanes(F32 (&square)[kLanes]) {
  ULNA_UNROLL
  for (int i = 0; i < kBit; ++i) {
    exchange_lanes<kBit>(square[i], square[i + kBit], std::make_integer_sequence<int, kLanes>{});
    square[i] += square[i + kBit];
  }
  if constexpr (kBit > 1) return sums_of_lanes<kBit / 2>(square);
  return square[0];
}

}  // namespace ulna::cpu::ULNA_SIMD
