// Arm's NEON, with or without the 8-bit dot product. See vector.hpp for the contract.
#pragma once

#include <arm_neon.h>

#include <cstdint>
#include <cstring>

/// This header has its own clamp, max_or_nan and min_or_nan, and multiplies by a Lane.
#define ULNA_NEON

namespace ulna::cpu::ULNA_SIMD {

inline constexpr int kLanes = 4;
// Of 32 registers, a tile needs one for each row's input and one for each vector of weights. Four pipes of latency 4
// want 16 sums.
inline constexpr int kFloatTileRows[] = {8, 8, 7, 6};
/// With the matrix instructions, two rows share a register of input.
inline constexpr int kSquareTileRows[] = {8, 8, 6, 6};
inline constexpr int kTileVectors = 4;

using F32 = float __attribute__((vector_size(16)));
using I32 = std::int32_t __attribute__((vector_size(16)));
using U32 = std::uint32_t __attribute__((vector_size(16)));
using Bytes = std::uint8_t __attribute__((vector_size(16)));
using I16 = std::int16_t __attribute__((vector_size(16)));

/// One word of a register, which an instruction repeats across a vector at no cost.
template <int kWord>
struct Lane {
  I32 words;
};

inline Bytes load_first_bytes(const void* from, int count) {
  Bytes bytes = {};
  std::memcpy(&bytes, from, count);
  return bytes;
}
inline void store_first_bytes(void* to, Bytes bytes, int count) { std::memcpy(to, &bytes, count); }

// These two go word by word, since a call to memcpy would make a tile spill its sums.
inline F32 load_first(const void* from, int lanes) {
  const auto word = [from](int i) {
    float x = 0;
    std::memcpy(&x, static_cast<const char*>(from) + 4 * i, 4);
    return x;
  };
  F32 v = {word(0)};
  if (lanes > 1) v[1] = word(1);
  if (lanes > 2) v[2] = word(2);
  if (lanes > 3) v[3] = word(3);
  return v;
}

inline void store_first(void* to, F32 v, int lanes) {
  const auto put = [to](int i, float x) { std::memcpy(static_cast<char*>(to) + 4 * i, &x, 4); };
  put(0, v[0]);
  if (lanes > 1) put(1, v[1]);
  if (lanes > 2) put(2, v[2]);
  if (lanes > 3) put(3, v[3]);
}

inline F32 mul_add(F32 a, F32 b, F32 c) { return vfmaq_f32(c, a, b); }
template <int kWord>
inline F32 mul_add(Lane<kWord> a, F32 b, F32 c) {
  // Given the intrinsic, g++ 12 copies the lane into a register of its own wherever it is used twice.
  asm("fmla %0.4s, %1.4s, %2.s[%3]" : "+w"(c) : "w"(b), "w"(a.words), "n"(kWord));
  return c;
}

inline F32 min_or_nan(F32 a, F32 b) { return vminq_f32(a, b); }
inline F32 max_or_nan(F32 a, F32 b) { return vmaxq_f32(a, b); }

__attribute__((always_inline)) inline bool is_known_number(F32 a) {
  const bool is_repeated_number = (a[0] == a[1]) & (a[0] == a[2]) & (a[0] == a[3]);
  return __builtin_constant_p(is_repeated_number) && is_repeated_number;
}

// No one instruction gives the second operand if either is NaN, unless the first cannot be.
__attribute__((always_inline)) inline F32 min(F32 a, F32 b) {
  return is_known_number(a) ? min_or_nan(a, b) : a < b ? a : b;
}
__attribute__((always_inline)) inline F32 max(F32 a, F32 b) {
  return is_known_number(a) ? max_or_nan(a, b) : a > b ? a : b;
}

/// A bound that is NaN is none, as on other sets. That part moves out of loops.
inline F32 clamp(F32 x, F32 lo, F32 hi) {
  const F32 infinity = vdupq_n_f32(__builtin_inff());
  return vminq_f32(vmaxq_f32(x, max(lo, -infinity)), min(hi, infinity));
}

inline F32 sqrt(F32 x) { return vsqrtq_f32(x); }
inline F32 round(F32 x) { return vrndnq_f32(x); }

inline I32 widen_bytes(const void* from) {
  // A plain load clears the rest of the register, which g++ does not know.
  using Word __attribute__((aligned(1), may_alias)) = float;
  Bytes bytes;
  asm("ldr %s0, %1" : "=w"(bytes) : "m"(*static_cast<const Word*>(from)));
  return I32(vqtbl1q_u8(bytes, Bytes{0, 4, 4, 4, 1, 4, 4, 4, 2, 4, 4, 4, 3, 4, 4, 4}));
}
inline I16 widen_bytes_to_16(const void* from) {
  return I16(vmovl_u8(vld1_u8(static_cast<const std::uint8_t*>(from))));
}

#if defined(__ARM_FEATURE_DOTPROD)
/// Here x is int8, like w.
inline constexpr int kDotDepth = 4;
inline constexpr int kIntTileRows[] = {8, 8, 7, 6};
inline I32 dot_add(I32 x, I32 w, I32 sum) { return vdotq_s32(sum, int8x16_t(w), int8x16_t(x)); }
template <int kWord>
inline I32 dot_add(Lane<kWord> x, I32 w, I32 sum) {
  asm("sdot %0.4s, %1.16b, %2.4b[%3]" : "+w"(sum) : "w"(w), "w"(x.words), "n"(kWord));
  return sum;
}
#else
inline constexpr int kDotDepth = 2;
inline constexpr int kIntTileRows[] = {8, 8, 6, 5};
inline I32 dot_add(I32 x, I32 w, I32 sum) {
  const I32 low = vmull_s16(vget_low_s16(I16(x)), vget_low_s16(I16(w)));
  return I32(U32(sum) + U32(vpaddq_s32(low, vmull_high_s16(I16(x), I16(w)))));
}
#endif

class Narrower {
 public:
  Narrower(float lo, float hi, std::int32_t zero_point)
      : lo_(vdupq_n_f32(lo + kShift)), hi_(vdupq_n_f32(hi + kShift)), zero_point_(vdupq_n_u8(zero_point)) {}

  Bytes narrow(F32 a, F32 b, F32 c, F32 d) const { return vuzp1q_u8(to_words(a, b), to_words(c, d)) + zero_point_; }
  Bytes narrow(F32 a) const {
    const Bytes words = to_words(a, a);
    return vuzp1q_u8(words, words) + zero_point_;
  }

 private:
  /// Adding it leaves the rounded integer in the low bits. Converting would turn NaN into 0, and use fewer pipes.
  static constexpr float kShift = 0x1.8p23F;
  I16 rounded(F32 x) const { return I16(vminq_f32(vmaxnmq_f32(x + kShift, lo_), hi_)); }
  Bytes to_words(F32 a, F32 b) const { return Bytes(vuzp1q_s16(rounded(a), rounded(b))); }
  F32 lo_;
  F32 hi_;
  Bytes zero_point_;
};

}  // namespace ulna::cpu::ULNA_SIMD
