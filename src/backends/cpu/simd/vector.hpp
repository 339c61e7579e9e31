// The vector layer. Each file in kernels/ is compiled once for each instruction set, with ULNA_SIMD naming its
// namespace and ULNA_SIMD_HEADER its header. That header gives:
//
//   kLanes; F32, I32, U32, I16, Bytes   one register, as the compiler's vector types, so that operators work
//   kFloatTileRows, kIntTileRows        the rows of a GEMM tile that is 1, 2, ... vectors wide
//   kTileVectors                        the best of those widths
//   load_first, store_first             1 to kLanes floats; the rest load as 0. Likewise ..._first_bytes
//   mul_add, sqrt, round                round goes to even
//   min, max                            give their second operand if either is NaN
//   widen_bytes, widen_bytes_to_16      load one unsigned byte for each lane
//   kDotDepth, dot_add                  adds, to each lane, 2 products of int16, or 4 of uint8 (Arm: int8) x and int8 w
//   Narrower(lo, hi, zero_point)        clamps floats (NaN to lo), rounds to even, adds the zero point, keeps a byte
//
// Code here must not use inline functions from outside its namespace, such as the standard containers: the linker
// could keep a copy that was compiled for an instruction set which the CPU lacks.
#pragma once

#include <cstddef>
#include <cstring>

#include "backends/cpu/kernels/kernel_set.hpp"
#include ULNA_SIMD_HEADER

/// Without it, g++ at -O2 keeps a tile's sums in memory.
#define ULNA_UNROLL _Pragma("GCC unroll 32")
#define ULNA_INLINE inline __attribute__((always_inline))

namespace ulna::cpu::ULNA_SIMD {

inline constexpr int kVectorBytes = 4 * kLanes;
inline constexpr float kInfinity = __builtin_inff();

constexpr Index least(Index a, Index b) { return a < b ? a : b; }

template <class V = F32>
ULNA_INLINE V load(const void* from) {
  V v;
  std::memcpy(&v, from, sizeof v);
  return v;
}

template <class V>
ULNA_INLINE void store(void* to, V v) {
  std::memcpy(to, &v, sizeof v);
}

/// Moves on, and keeps the compiler from making a table of offsets, for which there are no registers.
template <class T>
ULNA_INLINE void advance(T*& pointer, Index step) {
  pointer += step;
  asm("" : "+r"(pointer));
}

ULNA_INLINE F32 splat(float x) { return x - F32{}; }
ULNA_INLINE I32 splat(std::int32_t x) { return x - I32{}; }
ULNA_INLINE F32 to_float(I32 x) { return __builtin_convertvector(x, F32); }
ULNA_INLINE F32 to_float(F32 x) { return x; }
ULNA_INLINE F32 abs(F32 x) { return F32(I32(x) & INT32_MAX); }
#if !defined(ULNA_NEON)
/// NaN passes through.
ULNA_INLINE F32 clamp(F32 x, F32 lo, F32 hi) { return min(hi, max(lo, x)); }
/// NaN in either wins.
ULNA_INLINE F32 max_or_nan(F32 a, F32 b) { return a != a ? a : max(a, b); }  // NOLINT(misc-redundant-expression)
ULNA_INLINE F32 min_or_nan(F32 a, F32 b) { return a != a ? a : min(a, b); }  // NOLINT(misc-redundant-expression)
#endif

/// A whole vector of a row. Kernels take this or a Part as `lanes`, so that one body serves both.
struct Whole {
  static ULNA_INLINE F32 load(const void* from) { return ULNA_SIMD::load(from); }
  static ULNA_INLINE F32 load(const void* from, F32 /*rest*/) { return ULNA_SIMD::load(from); }
  static ULNA_INLINE F32 keep(F32 v, F32 /*rest*/) { return v; }
  static ULNA_INLINE void store(void* to, F32 v) { ULNA_SIMD::store(to, v); }
  static ULNA_INLINE I32 load_bytes(const void* from) { return widen_bytes(from); }
  static ULNA_INLINE void store_bytes(void* to, Bytes bytes) { std::memcpy(to, &bytes, kLanes); }
};

/// The last vector of a row, where it is short.
struct Part {
  int count;
  ULNA_INLINE F32 load(const void* from) const { return load_first(from, count); }
  ULNA_INLINE F32 load(const void* from, F32 rest) const { return keep(load(from), rest); }
  ULNA_INLINE F32 keep(F32 v, F32 rest) const {
    static constexpr std::int32_t kIota[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return ULNA_SIMD::load<I32>(kIota) < count ? v : rest;
  }
  ULNA_INLINE void store(void* to, F32 v) const { store_first(to, v, count); }
  ULNA_INLINE I32 load_bytes(const void* from) const {
    const Bytes bytes = load_first_bytes(from, count);
    return widen_bytes(&bytes);
  }
  ULNA_INLINE void store_bytes(void* to, Bytes bytes) const { store_first_bytes(to, bytes, count); }
};

/// Calls `body(at, lanes)` for each vector of the elements from `at` up to `count`.
template <class Body>
ULNA_INLINE void for_each_vector(Index at, Index count, const Body& body) {
  for (; at + kLanes <= count; at += kLanes) body(at, Whole{});
  if (at < count) body(at, Part{static_cast<int>(count - at)});
}

/// Combines the lanes, in a tree.
template <class Combine>
ULNA_INLINE float fold_lanes(F32 v, const Combine& combine) {
  ULNA_UNROLL
  for (int half = kLanes / 2; half > 0; half /= 2) {
    F32 shifted = v;
    ULNA_UNROLL
    for (int i = 0; i < kLanes; ++i) shifted[i] = v[i ^ half];
    v = combine(v, shifted);
  }
  return v[0];
}

ULNA_INLINE float sum_of_lanes(F32 v) {
  return fold_lanes(v, [](F32 a, F32 b) { return a + b; });
}

/// Reads quantised bytes as floats, less their zero point.
class Widener {
 public:
  /// As the low bits of 2^23 a byte is a float already. Flipping its top bit makes a signed one unsigned.
  explicit Widener(ByteForm form)
      : bits_(splat(0x4b000000 | (form.is_signed ? 0x80 : 0))),
        offset_(splat(0x1p23F + static_cast<float>(form.zero_point + (form.is_signed ? 128 : 0)))) {}
  template <class Lanes>
  ULNA_INLINE F32 load(const void* from, Lanes lanes) const {
    return F32(lanes.load_bytes(from) ^ bits_) - offset_;
  }

 private:
  I32 bits_;
  F32 offset_;
};

/// Stores `value(at, lanes)` for a row of `count` as quantised bytes, four vectors at a time.
template <class Value>
ULNA_INLINE void narrow_row(const Narrower& narrower, std::uint8_t* to, Index count, const Value& value) {
  Index at = 0;
  for (; at + kVectorBytes <= count; at += kVectorBytes) {
    store(to + at, narrower.narrow(value(at, Whole{}), value(at + kLanes, Whole{}),
                                   value(at + Index{2} * kLanes, Whole{}), value(at + Index{3} * kLanes, Whole{})));
  }
  for_each_vector(at, count, [&](Index i, auto lanes) { lanes.store_bytes(to + i, narrower.narrow(value(i, lanes))); });
}

}  // namespace ulna::cpu::ULNA_SIMD
