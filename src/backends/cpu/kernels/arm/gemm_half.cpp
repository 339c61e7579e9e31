// The GEMM tile on the float16 arithmetic of Armv8.2, which is twice as wide as float32 only while sums are halves too.
#include "backends/cpu/kernels/arm/narrow_floats.hpp"
#include "backends/cpu/kernels/gemm_tile.hpp"

namespace ulna::cpu::ULNA_SIMD {
namespace {

/// A sum stays in half precision for 64 products at the most, and then joins one in float32. Its error grows with the
/// root of that count, and is here about half of what rounding the factors to bfloat16 costs, at any depth.
constexpr Index kWordsInHalves = 32;

/// Not the intrinsic, for the same reason as `mul_add`.
template <int kHalf, int kWord>
ULNA_INLINE float16x8_t add_product(Lane<kWord> x, float16x8_t w, float16x8_t sum) {
  asm("fmla %0.8h, %1.8h, %2.h[%3]" : "+w"(sum) : "w"(w), "x"(x.words), "n"(2 * kWord + kHalf));
  return in_order(sum);
}

struct HalfProduct : FloatSums {
  static constexpr int kRowsByWidth[] = {8, 8, 7, 7};
  static constexpr const int* kTileRows = kRowsByWidth;

  template <int kRows, int kVectors>
  static ULNA_INLINE void accumulate(const GemmArgs& args, TileCursor& cursor, F32 (&sums)[kRows][kVectors]) {
    TileReader<kRows, kVectors> reader(args, cursor, kHeadRows);
    for (Index run = 0; run < args.runs; ++run) {
      reader.start(run);
      while (reader.words_left() > 0) add_stretch(reader, sums);
    }
  }

  template <int kRows, int kVectors>
  static ULNA_INLINE void add_stretch(TileReader<kRows, kVectors>& reader, F32 (&sums)[kRows][kVectors]) {
    // A register of halves holds the columns of two vectors.
    float16x8_t halves[kRows][(kVectors + 1) / 2] = {};
    const auto step = [&](const auto& inputs, auto& weights) __attribute__((always_inline)) {
      ULNA_UNROLL
      for (int v = 0; v < kVectors; v += 2) {
        const auto left = float16x8_t(weights.next());
        const auto right = v + 1 < kVectors ? float16x8_t(weights.next()) : left;
        const float16x8_t firsts = in_order(vuzp1q_f16(left, right));
        const float16x8_t seconds = in_order(vuzp2q_f16(left, right));
        ULNA_UNROLL
        for (int row = 0; row < kRows; ++row)
          halves[row][v / 2] = add_product<0>(inputs[row], firsts, halves[row][v / 2]);
        ULNA_UNROLL
        for (int row = 0; row < kRows; ++row)
          halves[row][v / 2] = add_product<1>(inputs[row], seconds, halves[row][v / 2]);
      }
    };
    // Between these two lines the float32 sums stay in memory, and leave the registers to the halves.
    asm volatile("" : : "r"(sums) : "memory");
    reader.template for_each_word<2>(least(kWordsInHalves, reader.words_left()), step);
    asm volatile("" : : "r"(sums) : "memory");
    ULNA_UNROLL
    for (int row = 0; row < kRows; ++row) {
      ULNA_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const float16x8_t both = halves[row][v / 2];
        sums[row][v] += v % 2 == 0 ? vcvt_f32_f16(vget_low_f16(both)) : vcvt_high_f32_f16(both);
      }
    }
  }
};

ULNA_INLINE I16 to_halves(F32 a, F32 b) { return I16(vcvt_high_f16_f32(vcvt_f16_f32(a), b)); }

}  // namespace

void add_half_gemm_kernels(KernelSet& set) {
  add_panels<HalfProduct, kTileVectors>(set.gemm_narrow);
  set.gemm_narrow.factors = Factors::Float16;
  set.gemm_narrow.stage = stage_narrow_floats<to_halves>;
}

}  // namespace ulna::cpu::ULNA_SIMD
