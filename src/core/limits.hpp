// Limits that stand well above real models, so that a damaged file is refused quickly.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ulna {

/// Twice the rank that models use, since importers compose some operators from tensors of doubled rank.
inline constexpr std::size_t kMaxRank = 16;

/// The elements of one tensor. Far enough below 2^63 that offsets in bytes cannot overflow.
inline constexpr std::int64_t kMaxElements = std::int64_t{1} << 36;

/// Sub-graphs and functions inside each other.
inline constexpr int kMaxNesting = 64;

/// The trips of one Loop in one run.
inline constexpr std::int64_t kMaxLoopTrips = 10'000'000;

inline constexpr int kMaxThreads = 1024;

}  // namespace ulna
