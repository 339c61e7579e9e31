// The GEMM tile on BFMMLA, which adds four products of bfloat16 to each float32 sum.
#include "backends/cpu/kernels/arm/narrow_floats.hpp"
#include "backends/cpu/kernels/gemm_tile.hpp"

namespace ulna::cpu::ULNA_SIMD {
namespace {

struct BFloatProduct : FloatSums {
  static constexpr const int* kTileRows = kSquareTileRows;
  static ULNA_INLINE F32 multiply_square(I32 x, I32 w, F32 sums) {
    return vbfmmlaq_f32(sums, vreinterpretq_bf16_s32(x), vreinterpretq_bf16_s32(w));
  }
  static ULNA_INLINE void accumulate(const GemmArgs& args, TileCursor& cursor, auto& sums) {
    accumulate_squares<BFloatProduct>(args, cursor, sums);
  }
};

ULNA_INLINE I16 to_bfloats(F32 a, F32 b) {
  return vreinterpretq_s16_bf16(vcvtq_high_bf16_f32(vcvtq_low_bf16_f32(a), b));
}

}  // namespace

void add_bfloat_gemm_kernels(KernelSet& set) {
  GemmFamily& family = set.gemm_narrow;
  add_panels<BFloatProduct, kTileVectors>(family);
  family.factors = Factors::BFloat16;
  family.stage = stage_narrow_floats<to_bfloats>;
  family.depth_step = family.words_together = 2;
}

}  // namespace ulna::cpu::ULNA_SIMD
