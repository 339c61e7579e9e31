// The kernels that depend on the instruction set's integer dot product.
#include "backends/cpu/kernels/families.hpp"
#include "backends/cpu/kernels/gemm_tile.hpp"

namespace ulna::cpu::ULNA_SIMD {
namespace {

#if defined(ULNA_NEON)
constexpr Factors kFactors = kDotDepth == 4 ? Factors::SignedBytes : Factors::Int16;
#else
constexpr Factors kFactors = kDotDepth == 4 ? Factors::Bytes : Factors::Int16;
#endif

/// Stores whole vectors of int32, so y needs room for them. Sums wrap.
struct IntProduct {
  using V = I32;
  using Word = std::int32_t;
  static constexpr int kHeadRows = kIntPanelHeadRows;
  static constexpr bool kHasZeroPoints = kDotDepth == 4;

#if defined(__ARM_FEATURE_MATMUL_INT8)
  static constexpr const int* kTileRows = kSquareTileRows;
  static constexpr int kWordsTogether = 2;
  static ULNA_INLINE I32 multiply_square(I32 x, I32 w, I32 sums) {
    return vmmlaq_s32(sums, int8x16_t(x), int8x16_t(w));
  }
  static ULNA_INLINE void accumulate(const GemmArgs& args, TileCursor& cursor, auto& sums) {
    accumulate_squares<IntProduct>(args, cursor, sums);
  }
#else
  static constexpr const int* kTileRows = kIntTileRows;
  static constexpr int kWordsTogether = 1;
  static ULNA_INLINE I32 multiply_add(auto x, I32 w, I32 sum) { return dot_add(x, w, sum); }
#endif
#if defined(ULNA_NEON) && !defined(__ARM_FEATURE_DOTPROD)
  static ULNA_INLINE void accumulate(const GemmArgs& args, TileCursor& cursor, auto& sums) {
    accumulate_widening(args, cursor, sums);
  }
#endif

  static ULNA_INLINE I32 start(const GemmArgs& args, Index column, I32 bias) {
    if constexpr (!kHasZeroPoints) return bias;
    return I32(U32(bias) - load<U32>(args.weights + 4 * column) * U32(splat(args.x_zero_point)));
  }

  template <int kRows, int kVectors>
  static ULNA_INLINE void finish(const GemmArgs& args, Index first_row, I32 (&sums)[kRows][kVectors]) {
    const Index stride = args.y_stride;
    std::int32_t* y = static_cast<std::int32_t*>(args.y) + first_row * stride;
    for_each_in_tile(sums, y, stride, Index{kVectors} * kLanes,
                     [](I32 sum, std::int32_t* at, auto) __attribute__((always_inline)) { store(at, sum); });
    if (kHasZeroPoints && args.row_sums != nullptr) subtract_row_sums(args, first_row, kRows, kVectors);
  }

  static __attribute__((noinline)) void subtract_row_sums(const GemmArgs& args, Index first_row, int rows,
                                                          Index vectors) {
    for (Index v = 0; v < vectors; ++v) {
      const U32 zero_points = load<U32>(args.weights + (vectors + v) * kVectorBytes);
      for (Index row = first_row; row < first_row + rows; ++row) {
        std::int32_t* y = static_cast<std::int32_t*>(args.y) + row * args.y_stride + v * kLanes;
        store(y, load<U32>(y) - zero_points * U32(splat(args.row_sums[row])));
      }
    }
  }
};

void bytes_to_dot(const MapArgs& args) {
  const std::uint8_t flip = args.a.form.is_signed != (kFactors == Factors::SignedBytes) ? 0x80 : 0;
  const Index columns = args.columns;
  for (Index row = 0; row < args.rows; ++row) {
    const auto* x = static_cast<const std::uint8_t*>(args.a.data) + row * args.a.stride;
    Index at = 0;
    if constexpr (kDotDepth == 4) {
      auto* y = static_cast<std::uint8_t*>(args.y) + row * args.y_stride;
      for (; at + kVectorBytes <= columns; at += kVectorBytes) store(y + at, load<Bytes>(x + at) ^ flip);
      const int rest = static_cast<int>(columns - at);
      if (rest > 0) store_first_bytes(y + at, load_first_bytes(x + at, rest) ^ flip, rest);
    } else {
      constexpr int kStep = 2 * kLanes;
      auto* y = static_cast<std::int16_t*>(args.y) + row * args.y_stride;
      const auto offset = static_cast<std::int16_t>(args.a.form.zero_point + flip);
      const auto convert = [&](Index i) { store(y + i, (widen_bytes_to_16(x + i) ^ flip) - offset); };
      for (; at + kStep <= columns; at += kStep) convert(at);
      if (at > 0 && at < columns) convert(columns - kStep);
      for (Index i = 0; at == 0 && i < columns; ++i) y[i] = static_cast<std::int16_t>((x[i] ^ flip) - offset);
    }
  }
}

}  // namespace

void add_int_gemm_kernels(KernelSet& set) {
  add_panels<IntProduct, sizeof kIntTileRows / sizeof(int)>(set.gemm_int);
  set.gemm_int.factors = kFactors;
  set.gemm_int.depth_step = set.gemm_int.words_together = IntProduct::kWordsTogether;
  set.gemm_int.stage = bytes_to_dot;
}

}  // namespace ulna::cpu::ULNA_SIMD
