// The GEMM tile on AVX512-BF16, which adds two products of bfloat16 to each float32 sum.
#include "backends/cpu/kernels/gemm_tile.hpp"

namespace ulna::cpu::ULNA_SIMD {
namespace {

struct BFloatProduct : FloatSums {
  using Word = float;
  static constexpr const int* kTileRows = kFloatTileRows;
  static ULNA_INLINE F32 multiply_add(F32 x, F32 w, F32 sum) { return _mm512_dpbf16_ps(sum, __m512bh(x), __m512bh(w)); }
};

void floats_to_bfloats(const MapArgs& shared) {
  const MapArgs args = shared;
  for (Index row = 0; row < args.rows; ++row) {
    const float* x = static_cast<const float*>(args.a.data) + row * args.a.stride;
    std::uint16_t* y = static_cast<std::uint16_t*>(args.y) + row * args.y_stride;
    Index at = 0;
    for (; at + Index{2} * kLanes <= args.columns; at += Index{2} * kLanes)
      store(y + at, _mm512_cvtne2ps_pbh(load(x + at + kLanes), load(x + at)));
    for (; at < args.columns; at += kLanes) {
      const int count = static_cast<int>(least(kLanes, args.columns - at));
      store_first_bytes(y + at, Bytes(_mm512_cvtne2ps_pbh(F32{}, load_first(x + at, count))), 2 * count);
    }
  }
}

}  // namespace

void add_bfloat_gemm_kernels(KernelSet& set) {
  add_panels<BFloatProduct, sizeof kFloatTileRows / sizeof(int)>(set.gemm_narrow);
  set.gemm_narrow.factors = Factors::BFloat16;
  set.gemm_narrow.stage = floats_to_bfloats;
}

}  // namespace ulna::cpu::ULNA_SIMD
