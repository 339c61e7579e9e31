// The limits that are built in. Those that a user sets are in budget.hpp.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ulna {

/// Twice the rank that models use, since importers compose some operators from tensors of doubled rank.
inline constexpr std::size_t kMaxRank = 16;

/// The elements of one tensor. Far enough below 2^63 that offsets in bytes cannot overflow.
inline constexpr std::int64_t kMaxElements = std::int64_t{1} << 36;

/// The highest Limits::nesting. Sub-graphs are walked by recursion, and this many fit a thread's usual stack.
inline constexpr int kMaxNesting = 256;

inline constexpr int kMaxThreads = 1024;

}  // namespace ulna
