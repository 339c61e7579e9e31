// AVX2 with FMA, with or without AVX-VNNI. See vector.hpp for the contract.
#pragma once

#include <immintrin.h>

#include <cstdint>
#include <cstring>

namespace ulna::cpu::ULNA_SIMD {

inline constexpr int kLanes = 8;
// Of 16 registers, a tile needs one for each vector of weights, one for the input, and with integers one more.
inline constexpr int kFloatTileRows[] = {8, 6, 4};
inline constexpr int kIntTileRows[] = {8, 6};
inline constexpr int kTileVectors = 2;

using F32 = float __attribute__((vector_size(32)));
using I32 = std::int32_t __attribute__((vector_size(32)));
using U32 = std::uint32_t __attribute__((vector_size(32)));
using Bytes = std::uint8_t __attribute__((vector_size(32)));
using I16 = std::int16_t __attribute__((vector_size(32)));

inline Bytes load_first_bytes(const void* from, int count) {
  Bytes bytes = {};
  std::memcpy(&bytes, from, count);
  return bytes;
}
inline void store_first_bytes(void* to, Bytes bytes, int count) { std::memcpy(to, &bytes, count); }

inline F32 load_first(const void* from, int lanes) {
  return _mm256_maskload_ps(static_cast<const float*>(from), __m256i(I32{0, 1, 2, 3, 4, 5, 6, 7} < lanes));
}

/// In pieces, since a masked store takes 18 operations on Zen.
inline void store_first(void* to, F32 v, int lanes) {
  auto* floats = static_cast<float*>(to);
  __m128 half = _mm256_castps256_ps128(v);
  if (lanes == kLanes) return _mm256_storeu_ps(floats, v);
  if ((lanes & 4) != 0) {
    _mm_storeu_ps(floats, half);
    half = _mm256_extractf128_ps(v, 1);
    floats += 4;
  }
  if ((lanes & 2) != 0) {
    _mm_storeu_si64(floats, _mm_castps_si128(half));
    half = _mm_movehl_ps(half, half);
    floats += 2;
  }
  if ((lanes & 1) != 0) _mm_storeu_si32(floats, _mm_castps_si128(half));
}

inline F32 mul_add(F32 a, F32 b, F32 c) { return _mm256_fmadd_ps(a, b, c); }
inline F32 min(F32 a, F32 b) { return _mm256_min_ps(a, b); }
inline F32 max(F32 a, F32 b) { return _mm256_max_ps(a, b); }
inline F32 sqrt(F32 x) { return _mm256_sqrt_ps(x); }
inline F32 round(F32 x) { return _mm256_round_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC); }

inline I32 widen_bytes(const void* from) {
  return I32(_mm256_cvtepu8_epi32(_mm_loadl_epi64(static_cast<const __m128i*>(from))));
}
inline I16 widen_bytes_to_16(const void* from) {
  return I16(_mm256_cvtepu8_epi16(_mm_loadu_si128(static_cast<const __m128i*>(from))));
}

#if defined(__AVXVNNI__)
inline constexpr int kDotDepth = 4;
inline I32 dot_add(I32 x, I32 w, I32 sum) { return I32(_mm256_dpbusd_avx_epi32(__m256i(sum), __m256i(x), __m256i(w))); }
#else
/// The 8-bit product of AVX2 saturates, so factors are 16 bits wide.
inline constexpr int kDotDepth = 2;
inline I32 dot_add(I32 x, I32 w, I32 sum) {
  sum = I32(U32(sum) + U32(_mm256_madd_epi16(__m256i(x), __m256i(w))));
  asm("" : "+x"(sum));  // Keeps g++ from regrouping a tile's sums, which spills them.
  return sum;
}
#endif

class Narrower {
 public:
  Narrower(float lo, float hi, std::int32_t zero_point)
      : hi_(_mm256_set1_ps(hi)),
        // Shifted so that the lowest value is 0, where the unsigned pack saturates.
        shift_(_mm256_set1_epi16(static_cast<std::int16_t>(-lo))),
        lowest_(_mm256_set1_epi8(static_cast<char>(static_cast<std::int32_t>(lo) + zero_point))) {}

  Bytes narrow(F32 a, F32 b, F32 c, F32 d) const { return to_bytes(to_words(a, b), to_words(c, d)); }
  Bytes narrow(F32 a) const {
    const __m256i words = to_words(a, a);
    return to_bytes(words, words);
  }

 private:
  /// NaN and very low numbers convert to INT_MIN.
  __m256i to_words(F32 a, F32 b) const {
    return _mm256_adds_epi16(_mm256_packs_epi32(_mm256_cvtps_epi32(min(hi_, a)), _mm256_cvtps_epi32(min(hi_, b))),
                             shift_);
  }
  Bytes to_bytes(__m256i ab, __m256i cd) const {
    const __m256i bytes = _mm256_add_epi8(_mm256_packus_epi16(ab, cd), lowest_);
    return Bytes(_mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
  }
  F32 hi_;
  __m256i shift_;
  __m256i lowest_;
};

}  // namespace ulna::cpu::ULNA_SIMD
