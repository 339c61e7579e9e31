// AVX-512 F, BW, DQ and VL, with or without VNNI. See vector.hpp for the contract.
#pragma once

// g++ 12 warns of the undefined operands inside its own intrinsics.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop

#include <cstdint>

namespace ulna::cpu::ULNA_SIMD {

inline constexpr int kLanes = 16;
// More than 8 rows would spill their pointers.
inline constexpr int kFloatTileRows[] = {8, 8, 8, 6};
inline constexpr int kIntTileRows[] = {8, 8, 8, 6};
inline constexpr int kTileVectors = 4;

using F32 = float __attribute__((vector_size(64)));
using I32 = std::int32_t __attribute__((vector_size(64)));
using U32 = std::uint32_t __attribute__((vector_size(64)));
using Bytes = std::uint8_t __attribute__((vector_size(64)));
using I16 = std::int16_t __attribute__((vector_size(64)));

inline Bytes load_first_bytes(const void* from, int count) {
  return Bytes(_mm512_maskz_loadu_epi8(_bzhi_u64(~0ULL, count), from));
}
inline void store_first_bytes(void* to, Bytes bytes, int count) {
  _mm512_mask_storeu_epi8(to, _bzhi_u64(~0ULL, count), __m512i(bytes));
}
inline F32 load_first(const void* from, int lanes) { return _mm512_maskz_loadu_ps(_bzhi_u32(~0U, lanes), from); }
inline void store_first(void* to, F32 v, int lanes) { _mm512_mask_storeu_ps(to, _bzhi_u32(~0U, lanes), v); }

inline F32 mul_add(F32 a, F32 b, F32 c) { return _mm512_fmadd_ps(a, b, c); }
inline F32 min(F32 a, F32 b) { return _mm512_min_ps(a, b); }
inline F32 max(F32 a, F32 b) { return _mm512_max_ps(a, b); }
inline F32 sqrt(F32 x) { return _mm512_sqrt_ps(x); }
inline F32 round(F32 x) { return _mm512_roundscale_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC); }

inline I32 widen_bytes(const void* from) {
  return I32(_mm512_cvtepu8_epi32(_mm_loadu_si128(static_cast<const __m128i*>(from))));
}
inline I16 widen_bytes_to_16(const void* from) {
  return I16(_mm512_cvtepu8_epi16(_mm256_loadu_si256(static_cast<const __m256i*>(from))));
}

#if defined(__AVX512VNNI__)
inline constexpr int kDotDepth = 4;
inline I32 dot_add(I32 x, I32 w, I32 sum) { return I32(_mm512_dpbusd_epi32(__m512i(sum), __m512i(x), __m512i(w))); }
#else
inline constexpr int kDotDepth = 2;
inline I32 dot_add(I32 x, I32 w, I32 sum) {
  sum = I32(U32(sum) + U32(_mm512_madd_epi16(__m512i(x), __m512i(w))));
  asm("" : "+v"(sum));  // Keeps g++ from regrouping a tile's sums, which spills them.
  return sum;
}
#endif

class Narrower {
 public:
  Narrower(float lo, float hi, std::int32_t zero_point)
      : hi_(_mm512_set1_ps(hi)),
        // Shifted so that the lowest value is 0, where the unsigned pack saturates.
        shift_(_mm512_set1_epi16(static_cast<std::int16_t>(-lo))),
        lowest_(_mm512_set1_epi8(static_cast<char>(static_cast<std::int32_t>(lo) + zero_point))) {}

  Bytes narrow(F32 a, F32 b, F32 c, F32 d) const { return to_bytes(to_words(a, b), to_words(c, d)); }
  Bytes narrow(F32 a) const {
    const __m512i words = to_words(a, a);
    return to_bytes(words, words);
  }

 private:
  /// NaN and very low numbers convert to INT_MIN.
  __m512i to_words(F32 a, F32 b) const {
    return _mm512_adds_epi16(_mm512_packs_epi32(_mm512_cvtps_epi32(min(hi_, a)), _mm512_cvtps_epi32(min(hi_, b))),
                             shift_);
  }
  Bytes to_bytes(__m512i ab, __m512i cd) const {
    const I32 order = {0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return Bytes(_mm512_permutexvar_epi32(__m512i(order), _mm512_add_epi8(_mm512_packus_epi16(ab, cd), lowest_)));
  }
  F32 hi_;
  __m512i shift_;
  __m512i lowest_;
};

}  // namespace ulna::cpu::ULNA_SIMD
