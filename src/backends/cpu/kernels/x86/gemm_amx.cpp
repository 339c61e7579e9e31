// GEMM on AMX, for bytes and for bfloat16. A register holds 16 rows of 16 words. Of the eight, 0 to 3 hold the sums of
// 32 rows by 32 columns, 4 and 5 the inputs of those rows, and 6 and 7 the weights of those columns.
#include "backends/cpu/kernels/gemm_tile.hpp"

namespace ulna::cpu::ULNA_SIMD {
namespace {

constexpr Index kSide = 16;

void configure_tiles() {
  struct alignas(64) Configuration {
    std::uint8_t palette;
    std::uint8_t reserved[15];
    std::uint16_t row_bytes[16];
    std::uint8_t rows[16];
  };
  static constexpr Configuration kFullTiles = {
      1, {}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};
  _tile_loadconfig(&kFullTiles);
}

/// Frees the system from saving the registers with the thread.
void release_tiles() { _tile_release(); }

// The intrinsics paste a register's number into their text, and do not tell the compiler which memory they touch.
template <int kTile>
ULNA_INLINE void load_tile(const void* from, Index stride) {
  asm volatile("tileloadd (%0,%1,1), %%tmm%c2" ::"r"(from), "r"(stride), "i"(kTile) : "memory");
}

/// Long rows pass by the L1 cache, which then keeps the panel of weights.
template <int kTile>
ULNA_INLINE void load_inputs(const void* from, Index stride, Index steps) {
  if (steps <= 4) return load_tile<kTile>(from, stride);
  asm volatile("tileloaddt1 (%0,%1,1), %%tmm%c2" ::"r"(from), "r"(stride), "i"(kTile) : "memory");
}

template <int kTile>
ULNA_INLINE void store_tile(void* to, Index stride) {
  asm volatile("tilestored %%tmm%c2, (%0,%1,1)" ::"r"(to), "r"(stride), "i"(kTile) : "memory");
}

template <bool kBytes, int kSums, int kInputs, int kWeights>
ULNA_INLINE void multiply_tiles() {
  if constexpr (kBytes) {
    asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"i"(kSums), "i"(kInputs), "i"(kWeights));
  } else {
    asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"i"(kSums), "i"(kInputs), "i"(kWeights));
  }
}

/// Up to 16 rows that are evenly spaced in the input.
struct Stretch {
  Index first;
  Index rows;
};

ULNA_INLINE Stretch stretch_from(const GemmArgs& args, Index first) {
  Index rows = least(kSide, args.rows - first);
  // Offsets run on evenly to the end of a row of the picture.
  const Index* offsets = args.row_offsets + first;
  while (rows > 1 && offsets[rows - 1] - offsets[0] != (rows - 1) * args.row_offsets[1]) --rows;
  return {first, rows};
}

/// Two stretches by two vectors. Strides are in bytes.
struct Square {
  const std::byte* upper;
  const std::byte* lower;
  Index x_stride;
  const std::byte* weights;
  Index weight_stride;
  /// One row, from which every row starts.
  const F32* first_sums;
  std::byte* sums;
  Index sum_stride;
  /// The lower stretch's sums follow so many rows, and replace the rest.
  Index upper_rows;
};

template <bool kBytes, bool kTall, bool kWide>
ULNA_INLINE void multiply_square(const GemmArgs& args, const Square& s, TileCursor& cursor) {
  load_tile<0>(s.first_sums, 0);
  if (kWide) load_tile<1>(s.first_sums + 1, 0);
  if (kTall) load_tile<2>(s.first_sums, 0);
  if (kTall && kWide) load_tile<3>(s.first_sums + 1, 0);
  const std::byte* w = s.weights;
  const Index runs = args.runs;
  const Index steps = args.depth / kSide;
  for (Index run = 0; run < runs; ++run) {
    Index at = args.run_offsets[run];
    for (Index step = 0; step < steps; ++step, at += kVectorBytes, w += kSide * s.weight_stride) {
      load_inputs<4>(s.upper + at, s.x_stride, steps);
      load_tile<6>(w, s.weight_stride);
      multiply_tiles<kBytes, 0, 4, 6>();
      if (kWide) load_tile<7>(w + kVectorBytes, s.weight_stride);
      if (kWide) multiply_tiles<kBytes, 1, 4, 7>();
      if (kTall) load_inputs<5>(s.lower + at, s.x_stride, steps);
      if (kTall) multiply_tiles<kBytes, 2, 5, 6>();
      if (kTall && kWide) multiply_tiles<kBytes, 3, 5, 7>();
      for (Index line = 0; line < cursor.prefetch_step; line += kVectorBytes)
        __builtin_prefetch(cursor.prefetch + line, 0, 2);
      cursor.prefetch += cursor.prefetch_step;
    }
  }
  store_tile<0>(s.sums, s.sum_stride);
  if (kWide) store_tile<1>(s.sums + kVectorBytes, s.sum_stride);
  if (kTall) store_tile<2>(s.sums + s.upper_rows * s.sum_stride, s.sum_stride);
  if (kTall && kWide) store_tile<3>(s.sums + s.upper_rows * s.sum_stride + kVectorBytes, s.sum_stride);
}

template <bool kBytes, int kVectors, bool kTall>
ULNA_INLINE void multiply_rows(const GemmArgs& args, Square square, TileCursor& cursor) {
  for (int v = 0; v + 2 <= kVectors; v += 2) {
    multiply_square<kBytes, kTall, true>(args, square, cursor);
    square.weights += Index{2} * kVectorBytes;
    square.sums += Index{2} * kVectorBytes;
    square.first_sums += 2;
  }
  if (kVectors % 2 == 1) multiply_square<kBytes, kTall, false>(args, square, cursor);
}

template <bool kBytes, int kVectors>
void amx_panel(const GemmArgs& args) {
  constexpr Index kRowBytes = Index{kVectors} * kVectorBytes;
  F32 first_sums[kVectors];
  for_each_vector(0, args.columns, [&](Index at, auto lanes) {
    F32& sum = first_sums[at / kLanes];
    sum = args.bias != nullptr ? lanes.load(static_cast<const float*>(args.bias) + at) : F32{};
    if (kBytes) sum = F32(U32(sum) - load<U32>(args.weights + 4 * at) * U32(splat(args.x_zero_point)));
  });
  const Index x_stride = args.rows > 1 ? args.row_offsets[1] : 0;
  const Index steps = (args.rows + 2 * kSide - 1) / (2 * kSide) * ((kVectors + 1) / 2) * args.runs * args.depth / kSide;
  TileCursor cursor{0, args.prefetch,
                    steps > 0 ? (args.prefetch_bytes / kVectorBytes + steps - 1) / steps * kVectorBytes : 0};
  // Integer sums go straight to y, unless its rows overlap.
  const bool direct = kBytes && args.y_stride >= Index{kVectors} * kLanes;
  F32 sums[2 * kSide][1][kVectors];
  for (Index first = 0, rows = 0; first < args.rows; first += rows) {
    const Stretch upper = stretch_from(args, first);
    const Stretch lower = stretch_from(args, first + upper.rows);
    rows = upper.rows + lower.rows;
    std::int32_t* const y = static_cast<std::int32_t*>(args.y) + first * args.y_stride;
    const Square square{args.x + args.row_offsets[first],
                        lower.rows > 0 ? args.x + args.row_offsets[lower.first] : nullptr,
                        x_stride,
                        args.weights + (kBytes ? kIntPanelHeadRows * kRowBytes : 0),
                        kRowBytes,
                        first_sums,
                        direct ? reinterpret_cast<std::byte*>(y) : reinterpret_cast<std::byte*>(sums),
                        direct ? args.y_stride * 4 : kRowBytes,
                        upper.rows};
    if (lower.rows > 0) {
      multiply_rows<kBytes, kVectors, true>(args, square, cursor);
    } else {
      multiply_rows<kBytes, kVectors, false>(args, square, cursor);
    }
    if (direct && args.row_sums == nullptr) continue;
    for (Index row = 0; row < rows; ++row) {
      if constexpr (kBytes) {
        const U32 row_sum = U32(splat(args.row_sums != nullptr ? args.row_sums[first + row] : 0));
        for (Index v = 0; v < kVectors; ++v) {
          const U32 zero_points = load<U32>(args.weights + kRowBytes + v * kVectorBytes);
          store(y + row * args.y_stride + v * kLanes,
                load<U32>(square.sums + row * square.sum_stride + v * kVectorBytes) - zero_points * row_sum);
        }
      } else {
        FloatSums::finish(args, first + row, sums[row]);
      }
    }
  }
}

template <bool kBytes>
void use_amx(GemmFamily& family) {
  family.panel[0] = amx_panel<kBytes, 1>;
  family.panel[1] = amx_panel<kBytes, 2>;
  family.panel[2] = amx_panel<kBytes, 3>;
  family.panel[3] = amx_panel<kBytes, 4>;
  family.best = 2;
  family.rows = 2 * kSide;
  family.depth_step = family.even_rows = kSide;
  family.enter = configure_tiles;
  family.leave = release_tiles;
}

}  // namespace

/// The set has the AVX-512 families already, whose staging these keep.
void add_matrix_tiles(KernelSet& set) {
  set.gemm_shallow_int = set.gemm_int;
  use_amx<true>(set.gemm_int);
  use_amx<false>(set.gemm_narrow);
}

}  // namespace ulna::cpu::ULNA_SIMD
