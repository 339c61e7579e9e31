// Four lanes in the compiler's vector extensions, for any CPU. See vector.hpp for the contract.
#pragma once

#include <cstdint>
#include <cstring>

namespace ulna::cpu::portable {

inline constexpr int kLanes = 4;
inline constexpr int kFloatTileRows[] = {6, 5};
inline constexpr int kIntTileRows[] = {6, 4};
inline constexpr int kTileVectors = 2;

using F32 = float __attribute__((vector_size(16)));
using I32 = std::int32_t __attribute__((vector_size(16)));
using U32 = std::uint32_t __attribute__((vector_size(16)));
using Bytes = std::uint8_t __attribute__((vector_size(16)));
using I16 = std::int16_t __attribute__((vector_size(16)));

inline Bytes load_first_bytes(const void* from, int count) {
  Bytes bytes = {};
  std::memcpy(&bytes, from, count);
  return bytes;
}
inline void store_first_bytes(void* to, Bytes bytes, int count) { std::memcpy(to, &bytes, count); }
inline F32 load_first(const void* from, int lanes) { return F32(load_first_bytes(from, 4 * lanes)); }
inline void store_first(void* to, F32 v, int lanes) { store_first_bytes(to, Bytes(v), 4 * lanes); }

inline F32 mul_add(F32 a, F32 b, F32 c) { return a * b + c; }
inline F32 min(F32 a, F32 b) { return a < b ? a : b; }
inline F32 max(F32 a, F32 b) { return a > b ? a : b; }

inline F32 sqrt(F32 x) {
  for (int i = 0; i < kLanes; ++i) x[i] = __builtin_sqrtf(x[i]);
  return x;
}

inline F32 round(F32 x) {
  // From 2^23 on every float is whole, so adding it drops the fraction.
  const I32 sign = I32(x) & INT32_MIN;
  const F32 magnitude = F32(I32(x) ^ sign);
  return F32(I32(magnitude < 0x1p23F ? magnitude + 0x1p23F - 0x1p23F : magnitude) | sign);
}

inline I32 widen_bytes(const void* from) {
  const auto* bytes = static_cast<const std::uint8_t*>(from);
  return I32{bytes[0], bytes[1], bytes[2], bytes[3]};
}

inline I16 widen_bytes_to_16(const void* from) {
  const Bytes bytes = load_first_bytes(from, 8);
  return I16(__builtin_shufflevector(bytes, Bytes{}, 0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23));
}

inline constexpr int kDotDepth = 2;
inline I32 dot_add(I32 x, I32 w, I32 sum) {
#if defined(__SSE2__)
  const I32 products = __builtin_ia32_pmaddwd128(I16(x), I16(w));
#else
  const I32 products = (x >> 16) * (w >> 16) + (I32(U32(x) << 16) >> 16) * (I32(U32(w) << 16) >> 16);
#endif
  return I32(U32(sum) + U32(products));
}

class Narrower {
 public:
  Narrower(float lo, float hi, std::int32_t zero_point) : lo_(F32{} + lo), hi_(F32{} + hi), zero_point_(zero_point) {}

  Bytes narrow(F32 a, F32 b, F32 c, F32 d) const {
    return halve(halve(low_bytes(a), low_bytes(b)), halve(low_bytes(c), low_bytes(d)));
  }
  Bytes narrow(F32 a) const { return narrow(a, a, a, a); }

 private:
  /// Adding 1.5 * 2^23 leaves the rounded integer in the low bits.
  Bytes low_bytes(F32 x) const { return Bytes(I32(min(max(x, lo_), hi_) + 0x1.8p23F) + zero_point_); }
  static Bytes halve(Bytes a, Bytes b) {
    return __builtin_shufflevector(a, b, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
  }
  F32 lo_;
  F32 hi_;
  std::int32_t zero_point_;
};

}  // namespace ulna::cpu::portable
