#include "backends/cpu/kernels/pair_product.hpp"

#include "backends/cpu/kernels/families.hpp"
#include "backends/cpu/kernels/matrix_vector.hpp"
#include "backends/cpu/simd/vector.hpp"

namespace ulna::cpu::ULNA_SIMD {

#if defined(__AVX2__)
namespace {

constexpr Index kWidth = Index{kTileVectors} * kLanes;
constexpr Index kRowBytes = 4 * kWidth;
/// Beside its sums a tile needs a register for each vector of weights, and three more.
constexpr int kTileRows = (2 * kLanes - 3) / kTileVectors - 1;

ULNA_INLINE I32 add_pairs(I32 x, I32 w, I32 sum) {
#if defined(__AVX512BW__)
  return dot_add(I32(_mm512_maddubs_epi16(__m512i(x), __m512i(w))), splat(0x10001), sum);
#else
  return dot_add(I32(_mm256_maddubs_epi16(__m256i(x), __m256i(w))), splat(0x10001), sum);
#endif
}

void stage_pairs(const MapArgs& args) {
  const std::uint8_t flip = args.a.form.is_signed ? 0x80 : 0;
  const Index columns = args.columns;
  const Index words = (columns + 3) / 4;
  for (Index row = 0; row < args.rows; ++row) {
    const auto* x = static_cast<const std::uint8_t*>(args.a.data) + row * args.a.stride;
    auto* y = static_cast<std::uint8_t*>(args.y) + row * (words + 1) * 4;
    I32 sums = {};
    Index at = 0;
    for (; at + kVectorBytes <= columns; at += kVectorBytes) {
      const Bytes bytes = load<Bytes>(x + at) ^ flip;
      store(y + at, bytes);
      sums = add_pairs(I32(bytes), splat(0x01010101), sums);
    }
    std::uint32_t sum = 0;
    for (int i = 0; i < kLanes; ++i) sum += sums[i];
    for (; at < 4 * words; ++at) sum += y[at] = at < columns ? x[at] ^ flip : 0;
    store(y + 4 * words, sum);
  }
}

ULNA_INLINE const std::byte* panel_at(const PairArgs& args, Index panel) {
  return args.weights + panel * (args.words + kIntPanelHeadRows) * kRowBytes;
}

/// Takes the zero points off a tile's sums, and stores them.
__attribute__((noinline)) void finish(const PairArgs& args, Index panel, Index first_row, Index rows, const I32* sums) {
  const Index column = panel * kWidth;
  const Index x_stride = args.words + 1;
  const Index y_stride = args.y_stride;
  const std::int32_t* row_sums = args.x + first_row * x_stride + args.words;
  const std::byte* head = panel_at(args, panel);
  float* y = static_cast<float*>(args.y) + first_row * y_stride + column;
  const float* scales = args.scales;
  for_each_vector(0, least(kWidth, args.columns - column), [&](Index at, auto lanes) __attribute__((always_inline)) {
    const U32 of_x = load<U32>(head + 4 * at) * U32(splat(args.x_zero_point));
    const U32 zero_points = load<U32>(head + kRowBytes + 4 * at);
    const F32 scale = scales == nullptr    ? F32{}
                      : args.has_one_scale ? splat(*scales)
                                           : lanes.load(scales + column + at);
    const F32 bias = args.bias != nullptr ? lanes.load(args.bias + column + at) : -F32{};
    for (Index row = 0; row < rows; ++row) {
      const auto sum =
          I32(U32(sums[row * kTileVectors + at / kLanes]) - of_x - zero_points * U32(splat(row_sums[row * x_stride])));
      lanes.store(y + row * y_stride + at, scales != nullptr ? to_float(sum) * scale + bias : F32(sum));
    }
  });
}

struct Place {
  Index panel;
  Index row;
  /// Panels from one stream to the next.
  Index apart;
  const std::byte* prefetch;
  Index prefetch_step;
};

template <int kRows, int kStreams>
__attribute__((noinline)) void tile(const PairArgs& args, const Place& place) {
  const Index x_stride = args.words + 1;
  const std::int32_t* const first_x = args.x + place.row * x_stride;
  I32 sums[kStreams][kRows * kTileVectors];
  const auto add_row = [&](int stream, const std::int32_t* x, const std::byte* w) __attribute__((always_inline)) {
    I32 weights[kTileVectors];
    ULNA_UNROLL
    for (Index v = 0; v < kTileVectors; ++v) weights[v] = load<I32>(w + v * kVectorBytes);
    ULNA_UNROLL
    for (int i = 0; i < kRows * kTileVectors; ++i)
      sums[stream][i] = add_pairs(splat(x[i / kTileVectors * x_stride]), weights[i % kTileVectors], sums[stream][i]);
  };
  ULNA_UNROLL
  for (int i = 0; i < kStreams * kRows * kTileVectors; ++i) sums[i % kStreams][i / kStreams] = I32{};
  const std::byte* w = panel_at(args, place.panel) + kIntPanelHeadRows * kRowBytes;
  const Index apart = panel_at(args, place.apart) - args.weights;
  const std::byte* prefetch = place.prefetch;
  for (const std::int32_t *x = first_x, *end = x + args.words; x != end; ++x, w += kRowBytes) {
    if constexpr (kRows > kMostMatVecRows) __builtin_prefetch(prefetch += place.prefetch_step, 0, 2);
    ULNA_UNROLL
    for (int s = 0; s < kStreams; ++s) add_row(s, x, w + s * apart);
  }
  I32 stored[kStreams][kRows * kTileVectors];
  ULNA_UNROLL
  for (int s = 0; s < kStreams; ++s) {
    const std::int32_t* extras = args.first_extras + place.panel + s * place.apart;
    for (Index i = extras[0]; i < extras[1]; ++i)
      add_row(s, first_x + args.extra_words[i], args.extra_rows + i * kRowBytes);
    ULNA_UNROLL
    for (int i = 0; i < kRows * kTileVectors; ++i) stored[s][i] = sums[s][i];
  }
  for (int s = 0; s < kStreams; ++s) finish(args, place.panel + s * place.apart, place.row, kRows, stored[s]);
}

template <int kRows = kTileRows>
void tile_of(Index rows, const PairArgs& args, const Place& place) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return tile_of<kRows - 1>(rows, args, place);
  }
  tile<kRows, 1>(args, place);
}

/// Reads stretches of panels side by side, and returns how many panels that took care of.
template <int kRows, int kStreams>
Index multiply_in_streams(const PairArgs& args, Index panels) {
  const Index stretch = panels / kStreams;
  for (Index panel = 0; panel < stretch; ++panel) tile<kRows, kStreams>(args, {panel, 0, stretch, nullptr, 0});
  return stretch * kStreams;
}

void multiply_pairs(const PairArgs& args) {
  const Index panels = (args.columns + kWidth - 1) / kWidth;
  Index panel = args.rows == 1   ? multiply_in_streams<1, kMostStreams>(args, panels)
                : args.rows == 2 ? multiply_in_streams<2, 2>(args, panels)
                                 : 0;
  // Tiles differ by one row at the most, and each fetches a share of the next panel.
  const Index tiles = (args.rows + kTileRows - 1) / kTileRows;
  const Index rows = args.rows / tiles;
  const Index taller = args.rows % tiles;
  const Index step = (kRowBytes + tiles - 1) / tiles;
  for (; panel < panels; ++panel) {
    Place place{panel, 0, 0, panel_at(args, panel + 1), step};
    for (Index i = 0; i < tiles; ++i, place.prefetch += step * args.words) {
      const Index height = rows + (i < taller ? 1 : 0);
      tile_of(height, args, place);
      place.row += height;
    }
  }
}

}  // namespace

void add_pair_product_kernels(KernelSet& set) {
  set.stage_pairs = stage_pairs;
  set.multiply_pairs = multiply_pairs;
}
#else
void add_pair_product_kernels(KernelSet& /*set*/) {}
#endif

}  // namespace ulna::cpu::ULNA_SIMD
