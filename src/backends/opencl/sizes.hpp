// Sizes as kernels take them: in 32 bits, and in vectors.
#pragma once

#include <array>
#include <bit>

#include "core/shape.hpp"

namespace ulna::opencl {

/// Throws if it does not fit.
std::int32_t narrow_index(Index number);
/// For a count of elements or tasks. The last work-group or tile counts past it, and those numbers must fit too.
std::int32_t narrow_count(Index count);

/// The four ints that a kernel takes as one argument.
using Numbers = std::array<std::int32_t, 4>;
/// A Divisor. `extra` is its fourth int.
Numbers divisor_of(Index size, Index extra = 0);

/// The most neighbours, up to `most`, that a row of that length can be cut into. Both are powers of 2.
inline int lanes_for(Index columns, Index most = 4) { return static_cast<int>(std::min(columns & -columns, most)); }
/// 4 if that divides the row, or else 1. Each width is another program to build.
inline int lanes_of(Index columns) { return columns % 4 == 0 ? 4 : 1; }

/// The length of a row. A scalar is a row of one.
inline Index columns_of(const Shape& shape) { return shape.empty() ? 1 : shape.back(); }

/// The nearest powers of 2.
inline Index power_above(Index number) { return static_cast<Index>(std::bit_ceil(static_cast<std::uint64_t>(number))); }
inline Index power_below(Index number) {
  return static_cast<Index>(std::bit_floor(static_cast<std::uint64_t>(number)));
}

}  // namespace ulna::opencl
