#include "backends/cpu/kernels/families.hpp"
#include "backends/cpu/kernels/gemm_tile.hpp"

namespace ulna::cpu::ULNA_SIMD {
namespace {

struct FloatProduct : FloatSums {
  using Word = float;
  static constexpr const int* kTileRows = kFloatTileRows;
  static ULNA_INLINE F32 multiply_add(auto x, F32 w, F32 sum) { return mul_add(x, w, sum); }
};

template <Index kWidth>
void copy_rows(const MapArgs& shared) {
  const MapArgs args = shared;
  const Index bytes = args.columns * kWidth;
  // The last piece of a row overlaps the one before it.
  const auto copy_in = [&]<class Piece>(Piece) __attribute__((always_inline)) {
    constexpr Index kPiece = sizeof(Piece);
    for (Index row = 0; row < args.rows; ++row) {
      const std::byte* x = static_cast<const std::byte*>(args.a.data) + row * args.a.stride * kWidth;
      std::byte* y = static_cast<std::byte*>(args.y) + row * args.y_stride * kWidth;
      for (Index at = 0; at + kPiece < bytes; at += kPiece) store(y + at, load<Piece>(x + at));
      store(y + bytes - kPiece, load<Piece>(x + bytes - kPiece));
    }
  };
  using Quad = float __attribute__((vector_size(16)));
  if (bytes >= kVectorBytes) return copy_in(F32{});
  if (bytes >= 16) return copy_in(Quad{});
  if (bytes >= 4) return copy_in(std::uint32_t{});
  if (kWidth < 4 && bytes >= 1) return copy_in(std::uint8_t{});
}

}  // namespace

void add_float_gemm_kernels(KernelSet& set) {
  add_panels<FloatProduct, sizeof kFloatTileRows / sizeof(int)>(set.gemm_float);
  set.gemm_float.stage = copy_rows<4>;
  set.copy_bytes = copy_rows<1>;
}

}  // namespace ulna::cpu::ULNA_SIMD
