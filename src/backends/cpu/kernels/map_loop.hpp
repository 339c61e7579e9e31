// Elementwise kernels that are written for one element, in loops that the compiler turns into vectors. They serve the
// element types, and the changes of width, for which the vector layer has no words.
#pragma once

#include <type_traits>

#include "backends/cpu/kernels/binary_functions.hpp"

namespace ulna::cpu::ULNA_SIMD {

/// How a bool is stored.
using Truth = std::uint8_t;

/// At -O2, g++ only vectorises a loop whose count it knows to be whole vectors.
inline constexpr int kMapBlock = 32;

/// The only input of a kernel is never broadcast.
template <class T>
struct DenseRow {
  const T* data;
  ULNA_INLINE const T* at(Index column) const { return data + column; }
};

template <class Y, class Function, class... X>
ULNA_INLINE void map_block(Y* y, const Function& function, const X*... x) {
  // Since y may be an input, storing straight into it would keep the loop scalar.
  Y results[kMapBlock];
  for (int i = 0; i < kMapBlock; ++i) results[i] = static_cast<Y>(function(x[i]...));
  constexpr int kPerVector = least(kMapBlock, kVectorBytes / sizeof(Y));
  using Piece [[gnu::vector_size(kPerVector * sizeof(Y))]] = Y;
  ULNA_UNROLL
  for (int i = 0; i < kMapBlock; i += kPerVector) store(y + i, load<Piece>(results + i));
}

template <class Y, class Function, class... Rows>
ULNA_INLINE void map_row(Y* y, Index count, const Function& function, const Rows&... rows) {
  Index at = 0;
  for (; at + kMapBlock <= count; at += kMapBlock) map_block(y + at, function, rows.at(at)...);
  for (; at < count; ++at) y[at] = static_cast<Y>(function(*rows.at(at)...));
}

/// Applies `function` to the first `kInputs` of a, b and c. The last two hold Bs.
template <class Y, class A, int kInputs = 1, class B = A, class Function>
ULNA_INLINE void map_rows(const MapArgs& args, const Function& function) {
  using RowOfB = SourceRow<B, kMapBlock>;
  for (Index row = 0; row < args.rows; ++row) {
    Y* y = static_cast<Y*>(args.y) + row * args.y_stride;
    if constexpr (kInputs == 1) {
      map_row(y, args.columns, function, DenseRow<A>{static_cast<const A*>(args.a.data) + row * args.a.stride});
    } else if constexpr (kInputs == 2) {
      map_row(y, args.columns, function, SourceRow<A, kMapBlock>(args.a, row), RowOfB(args.b, row));
    } else {
      map_row(y, args.columns, function, SourceRow<A, kMapBlock>(args.a, row), RowOfB(args.b, row),
              RowOfB(args.c, row));
    }
  }
}

/// Makes a kernel of a lambda.
template <class Y, class A, int kInputs = 1, class B = A, class Function>
MapKernel map_kernel(Function /*stateless*/) {
  return [](const MapArgs& args) __attribute__((flatten)) { map_rows<Y, A, kInputs, B>(args, Function{}); };
}

/// Truncates and saturates. NaN gives 0.
template <class Integer, class Real>
ULNA_INLINE Integer saturated(Real x) {
  constexpr bool kSigned = static_cast<Integer>(-1) < 0;
  constexpr auto kHighest = static_cast<Integer>(~0ULL >> (64 - 8 * sizeof(Integer) + (kSigned ? 1 : 0)));
  constexpr auto kLowest = static_cast<Integer>(kSigned ? -kHighest - 1 : 0);
  constexpr Real kBeyond = 2 * static_cast<Real>((kHighest >> 1) + 1);
  const bool is_high = x >= kBeyond;
  const bool is_low = x <= static_cast<Real>(kLowest);
  const bool is_inside = (x > static_cast<Real>(kLowest)) & (x < kBeyond);
  // Masks, since a conversion under a condition is not vectorised.
  using Bits = std::conditional_t<sizeof(Real) == 4, std::uint32_t, std::uint64_t>;
  const auto inside = __builtin_bit_cast(Real, __builtin_bit_cast(Bits, x) & -Bits{is_inside});
  return static_cast<Integer>(static_cast<Integer>(inside) | (kHighest & -Integer{is_high}) |
                              (kLowest & -Integer{is_low}));
}

}  // namespace ulna::cpu::ULNA_SIMD
