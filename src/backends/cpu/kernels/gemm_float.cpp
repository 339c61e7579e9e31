#include "backends/cpu/kernels/families.hpp"
#include "backends/cpu/kernels/gemm_tile.hpp"

namespace ulna::cpu::ULNA_SIMD {
namespace {

struct FloatProduct {
  using V = F32;
  using Word = float;
  static constexpr const int* kTileRows = kFloatTileRows;
  static constexpr int kHeadRows = 0;

  static ULNA_INLINE F32 multiply_add(F32 x, F32 w, F32 sum) { return mul_add(x, w, sum); }
  static ULNA_INLINE F32 start(const GemmArgs& /*args*/, Index /*column*/, F32 bias) { return bias; }

  template <int kRows, int kVectors>
  static ULNA_INLINE void finish(const GemmArgs& args, Index first_row, F32 (&sums)[kRows][kVectors]) {
    if (args.residual != nullptr) {
      const Index stride = args.residual_stride;
      const float* residual = args.residual + first_row * stride;
      for_each_in_tile<kRows, kVectors>(args.columns, [&](int row, Index v, auto lanes) __attribute__((always_inline)) {
        sums[row][v] += lanes.load(residual + row * stride + v * kLanes);
      });
    }
    const Index stride = args.y_stride;
    float* y = static_cast<float*>(args.y) + first_row * stride;
    const F32 lo = splat(args.output.lo);
    const F32 hi = splat(args.output.hi);
    for_each_in_tile<kRows, kVectors>(args.columns, [&](int row, Index v, auto lanes) __attribute__((always_inline)) {
      lanes.store(y + row * stride + v * kLanes, clamp(sums[row][v], lo, hi));
    });
  }
};

}  // namespace

void add_float_gemm_kernels(KernelSet& set) {
  add_panels<FloatProduct, sizeof kFloatTileRows / sizeof(int)>(set.gemm_float);
}

}  // namespace ulna::cpu::ULNA_SIMD
