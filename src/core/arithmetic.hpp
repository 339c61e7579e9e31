// Integer arithmetic on sizes. Numbers from a file go through the checked forms.
#pragma once

#include <cstdint>

#include "core/error.hpp"

namespace ulna {

using Index = std::int64_t;

inline Index checked_add(Index a, Index b) {
  Index sum = 0;
  require(!__builtin_add_overflow(a, b, &sum), "the size {} + {} is too large", a, b);
  return sum;
}

inline Index checked_mul(Index a, Index b) {
  Index product = 0;
  require(!__builtin_mul_overflow(a, b, &product), "the size {} x {} is too large", a, b);
  return product;
}

/// For a >= 0 and b > 0.
constexpr Index ceil_div(Index a, Index b) { return a / b + (a % b != 0 ? 1 : 0); }

constexpr Index round_up(Index a, Index multiple) { return ceil_div(a, multiple) * multiple; }

}  // namespace ulna
