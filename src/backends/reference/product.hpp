// What convolutions and matrix products share: the numbers that are multiplied, and what becomes of their sums.
//
// Sums are doubles, which hold those of quantised operands exactly. Plain integers wrap, so theirs are unsigned.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "backends/reference/call.hpp"

namespace ulna::reference {

using WrappingSum = std::uint64_t;

inline bool multiplies_plain_integers(const Call& call) { return !is_float(call.dtype(0)) && !call.type(0).quant; }

/// Reads input 0 or 1 from the element `first` on: as real numbers, or in a quantised product as steps from the zero
/// point.
void read_factors(const Call& call, int input, Index first, std::span<double> factors);
void read_factors(const Call& call, int input, Index first, std::span<WrappingSum> factors);

template <class Sum>
std::vector<Sum> all_factors(const Call& call, int input) {
  std::vector<Sum> factors(call.type(input).size());
  read_factors(call, input, 0, factors);
  return factors;
}

struct ProductEnd {
  /// The sums' innermost size.
  Index channels = 1;
  Interval clamp = {};
  bool is_matrix_product = false;
};

/// Adds the bias, scales, clamps and stores the output. Uses up the sums.
void finish_product(const Call& call, const ProductEnd& end, std::span<double> sums);
void finish_product(const Call& call, const ProductEnd& end, std::span<WrappingSum> sums);

}  // namespace ulna::reference
