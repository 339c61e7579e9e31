// Integer dense layers where the factors are int16, on weights that are bytes in memory. See BytePanelArgs.
#include "backends/cpu/kernels/families.hpp"
#include "backends/cpu/kernels/matrix_vector.hpp"
#include "backends/cpu/simd/vector.hpp"

namespace ulna::cpu::ULNA_SIMD {
namespace {

constexpr Index kWidth = Index{kTileVectors} * kLanes;
constexpr int kMostSums = kIntTileRows[kTileVectors - 1] * kTileVectors;

ULNA_INLINE I16 pairs_at(const std::byte* row, Index v) { return widen_bytes_to_16(row + v * 2 * kLanes); }

/// Cuts the panels from `first` on into kStreams stretches, and reads those side by side. The weights keep their zero
/// points, which come off through the rows' sums.
template <int kRows, int kStreams = kMostStreams>
void multiply_panels(const BytePanelArgs& args, const std::uint32_t* row_sums, Index first = 0) {
  constexpr int kSums = kStreams * kRows * kTileVectors;
  if constexpr (kStreams == 1 || kSums <= kMostSums) {
    const Index stretch = (args.panels - first) / kStreams;
    const Index panel_bytes = (args.words + 1) * 2 * kWidth;
    const auto each = [](const auto& body) __attribute__((always_inline)) {
      ULNA_UNROLL
      for (int i = 0; i < kSums; ++i) body(i, i / kTileVectors / kRows, i / kTileVectors % kRows, i % kTileVectors);
    };
    for (Index panel = first; panel < first + stretch; ++panel) {
      const std::byte* w = args.weights + panel * panel_bytes;
      I32 sums[kSums];
      each([&](int i, Index s, int row, int v) __attribute__((always_inline)) {
        sums[i] = I32((U32(pairs_at(w + s * stretch * panel_bytes, v)) >> 16) * -row_sums[row]);
      });
      for (Index k = 0; k < args.words; ++k) {
        w += 2 * kWidth;
        each([&](int i, Index s, Index row, int v) __attribute__((always_inline)) {
          sums[i] = dot_add(splat(load<std::int32_t>(args.x + 2 * (row * args.words + k))),
                            I32(pairs_at(w + s * stretch * panel_bytes, v)), sums[i]);
        });
      }
      each([&](int i, Index s, Index row, Index v) __attribute__((always_inline)) {
        store(static_cast<std::int32_t*>(args.y) + row * args.y_stride + (panel + s * stretch) * kWidth + v * kLanes,
              sums[i]);
      });
    }
    first += stretch * kStreams;
  }
  if constexpr (kStreams > 1) multiply_panels<kRows, kStreams / 2>(args, row_sums, first);
}

template <int kRows = kMostMatVecRows>
void matvec_bytes(const BytePanelArgs& args) {
  if constexpr (kRows > 1) {
    if (args.rows < kRows) return matvec_bytes<kRows - 1>(args);
  }
  std::uint32_t row_sums[kRows] = {};
  for (Index row = 0; row < kRows; ++row) {
    I32 sums = {};
    for_each_vector(0, args.words, [&](Index at, auto lanes) {
      sums = dot_add(I32(lanes.load(args.x + 2 * (row * args.words + at))), splat(0x10001), sums);
    });
    for (int i = 0; i < kLanes; ++i) row_sums[row] += sums[i];
  }
  multiply_panels<kRows>(args, row_sums);
}

void widen_bytes_panel(const BytePanelArgs& args) {
  I16 zero_points[kTileVectors];
  ULNA_UNROLL
  for (int v = 0; v < kTileVectors; ++v) zero_points[v] = pairs_at(args.weights, v);
  const std::byte* w = args.weights + 2 * kWidth;
  std::int32_t* y = static_cast<std::int32_t*>(args.y) + kIntPanelHeadRows * kWidth;
  for (const std::byte* end = w + args.words * 2 * kWidth; w != end; w += 2 * kWidth, y += kWidth) {
    ULNA_UNROLL
    for (Index v = 0; v < kTileVectors; ++v) store(y + v * kLanes, pairs_at(w, v) - zero_points[v]);
  }
}

}  // namespace

void add_int_matrix_vector_kernels(KernelSet& set) {
  static_assert(kDotDepth == 2);
  set.matvec_bytes = matvec_bytes<>;
  set.widen_bytes_panel = widen_bytes_panel;
}

}  // namespace ulna::cpu::ULNA_SIMD
