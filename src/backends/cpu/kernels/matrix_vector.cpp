// Products of a few rows, which use each weight so little that reading it is all the cost.
#include "backends/cpu/kernels/matrix_vector.hpp"

#include "backends/cpu/kernels/families.hpp"
#include "backends/cpu/simd/vector.hpp"

namespace ulna::cpu::ULNA_SIMD {
namespace {

/// The registers that there are for sums.
constexpr int kMostSums = kFloatTileRows[kTileVectors - 1] * kTileVectors;

/// Calls `body(stream, row, v)` for each vector of a tile's sums.
template <int kStreams, int kRows, int kVectors, class Body>
ULNA_INLINE void for_each_sum(const Body& body) {
  ULNA_UNROLL
  for (int i = 0; i < kStreams * kRows * kVectors; ++i) body(i / kVectors / kRows, i / kVectors % kRows, i % kVectors);
}

// A kind of Panels gives kRows, kVectors, kSums for each stream, and accumulate(args, panels, totals).

/// Adds in the order of the GEMM tile.
template <int kRowCount, int kVectorCount>
struct FloatPanels {
  static constexpr int kRows = kRowCount;
  static constexpr int kVectors = kVectorCount;
  static constexpr int kSums = kRows * kVectors;

  template <int kStreams>
  static ULNA_INLINE void accumulate(const MatVecArgs& args, const std::byte* w, Index apart,
                                     F32 (&totals)[kStreams][kRows][kVectors]) {
    F32 sums[kStreams][kRows][kVectors];
    const auto each = [](const auto& body) { for_each_sum<kStreams, kRows, kVectors>(body); };
    each([&](int s, int row, int v) { sums[s][row][v] = totals[s][row][v]; });
    for (Index k = 0; k < args.depth; ++k, w += Index{kVectors} * kVectorBytes) {
      each([&](int s, int row, Index v) {
        sums[s][row][v] =
            mul_add(splat(args.x[row * args.x_stride + k]), load(w + s * apart + v * kVectorBytes), sums[s][row][v]);
      });
    }
    each([&](int s, int row, int v) { totals[s][row][v] = sums[s][row][v]; });
  }
};

constexpr Index kNarrowWidth = Index{kTileVectors} * kLanes;

ULNA_INLINE F32 scales_of(const std::byte* group, Index v) { return load(group + v * kVectorBytes); }
ULNA_INLINE F32 zero_points_of(const std::byte* group, Index v) {
  return to_float(widen_bytes(group + 4 * kNarrowWidth + v * kLanes));
}
ULNA_INLINE const std::byte* words_of(const std::byte* group) { return group + 5 * kNarrowWidth; }

/// A weight is masked where it lies in its word or half of one, and so is too large by a power of two. The inputs are
/// made smaller to match, and the zero points come off through each group's sum of inputs: see `prepare_inputs`.
template <int kRowCount, int kBits>
struct NarrowPanels {
  static constexpr int kRows = kRowCount;
  static constexpr int kVectors = kTileVectors;
  /// One row has too few sums to keep the multipliers busy, so it has one for each half.
  static constexpr int kChains = kRows == 1 ? 2 : 1;
  static constexpr int kSums = kChains * kRows * kVectors;
  static constexpr int kInHalf = 16 / kBits;

  static ULNA_INLINE U32 field(U32 word, int half, int k) {
    if constexpr (kBits == 8) return half + k == 2 ? word >> 24 : word & (0xffU << (16 * half + 8 * k));
    return word >> (16 * half) & (0xfU << (4 * k));
  }

  template <int kStreams>
  static ULNA_INLINE void accumulate(const MatVecArgs& args, const std::byte* group, Index apart,
                                     F32 (&totals)[kStreams][kRows][kVectors]) {
    const auto each = [](const auto& body) { for_each_sum<kStreams, kRows, kVectors>(body); };
    const Index depth = args.narrow.group;
    const float* x = args.scratch;
    for (Index done = 0; done < args.depth; done += depth, group += args.narrow.group_bytes) {
      F32 sums[kChains][kStreams][kRows][kVectors];
      each([&](int s, int row, int v) {
        sums[kChains - 1][s][row][v] = F32{};
        sums[0][s][row][v] = zero_points_of(group + s * apart, v) * x[row];
      });
      x += kRows;
      const std::byte* w = words_of(group);
      for (const float* end = x + depth * kRows; x != end; x += 2 * kInHalf * kRows, w += 4 * kNarrowWidth) {
        ULNA_UNROLL
        for (int i = 0; i < kStreams * kVectors * 2; ++i) {
          const int s = i / 2 / kVectors;
          const Index v = i / 2 % kVectors;
          const int half = i % 2;
          const U32 word = load<U32>(w + s * apart + v * kVectorBytes);
          ULNA_UNROLL
          for (int k = 0; k < kInHalf; ++k) {
            const F32 weight = to_float(I32(field(word, half, k)));
            ULNA_UNROLL
            for (int row = 0; row < kRows; ++row) {
              F32& sum = sums[half % kChains][s][row][v];
              sum = mul_add(splat(x[(half * kInHalf + k) * kRows + row]), weight, sum);
            }
          }
        }
      }
      each([&](int s, int row, int v) {
        const F32 sum = kChains == 1 ? sums[0][s][row][v] : sums[0][s][row][v] + sums[kChains - 1][s][row][v];
        totals[s][row][v] = mul_add(sum, scales_of(group + s * apart, v), totals[s][row][v]);
      });
    }
  }
};

/// Lays out, for each group, each row's negated sum and then the inputs, with those of all rows together.
bool prepare_inputs(const MatVecArgs& args) {
  constexpr float kFactors[2][4] = {{1, 0x1p-4F, 0x1p-8F, 0x1p-12F}, {1, 0x1p-8F, 0x1p-16F, 1}};
  const float* factors = kFactors[args.narrow.bits == 4 ? 0 : 1];
  F32 factor;
  for (int i = 0; i < kLanes; ++i) factor[i] = factors[i % 4];
  const Index rows = args.rows;
  const Index group = args.narrow.group;
  float* to = args.scratch;
  for (Index first = 0; first < args.depth; first += group, to += (group + 1) * rows) {
    const Index count = least(group, args.depth - first);
    for (Index row = 0; row < rows; ++row) {
      const float* x = args.x + row * args.x_stride + first;
      F32 sum = {};
      for_each_vector(0, count, [&](Index at, auto lanes) {
        sum += lanes.load(x + at);
        if (rows == 1) lanes.store(to + 1 + at, lanes.load(x + at) * factor);
      });
      to[row] = -sum_of_lanes(sum);
      if (!__builtin_isfinite(to[row])) return false;
      for (Index k = 0; k < count && rows > 1; ++k) to[(k + 1) * rows + row] = x[k] * factors[k % 4];
      for (Index k = count; k < group; ++k) to[(k + 1) * rows + row] = 0;
    }
  }
  return true;
}

void start_sums(const MatVecArgs& args, Index column, Index vectors, F32* sums) {
  for (Index v = 0; v < vectors; ++v, column += kLanes) {
    const Index count = least(kLanes, args.columns - column);
    const F32 bias =
        args.bias != nullptr && count > 0 ? load_first(args.bias + column, static_cast<int>(count)) : F32{};
    for (Index row = 0; row < args.rows; ++row) sums[row * vectors + v] = bias;
  }
}

void store_sums(const MatVecArgs& args, Index column, Index vectors, const F32* sums) {
  for (Index row = 0; row < args.rows; ++row) {
    for_each_vector(0, least(vectors * kLanes, args.columns - column), [&](Index at, auto lanes) {
      F32 sum = sums[row * vectors + at / kLanes];
      if (args.residual != nullptr) sum += lanes.load(args.residual + row * args.residual_stride + column + at);
      lanes.store(args.y + row * args.y_stride + column + at, clamp(sum, splat(args.output.lo), splat(args.output.hi)));
    });
  }
}

/// Cuts the panels from `first` on into kStreams stretches, and reads those side by side.
template <class Panels, int kStreams = kMostStreams>
void multiply_panels(const MatVecArgs& args, Index first = 0) {
  constexpr Index kWidth = Index{Panels::kVectors} * kLanes;
  if constexpr (kStreams == 1 || kStreams * Panels::kSums <= kMostSums) {
    const Index stretch = ((args.columns + kWidth - 1) / kWidth - first) / kStreams;
    for (Index panel = first; panel < first + stretch; ++panel) {
      F32 sums[kStreams][Panels::kRows][Panels::kVectors];
      const auto column = [&](int stream) { return (panel + stream * stretch) * kWidth; };
      for (int s = 0; s < kStreams; ++s) start_sums(args, column(s), Panels::kVectors, reinterpret_cast<F32*>(sums[s]));
      [&]() __attribute__((flatten)) {
        Panels::accumulate(args, args.weights + panel * args.panel_bytes, stretch * args.panel_bytes, sums);
      }();
      for (int s = 0; s < kStreams; ++s) store_sums(args, column(s), Panels::kVectors, reinterpret_cast<F32*>(sums[s]));
    }
    first += stretch * kStreams;
  }
  if constexpr (kStreams > 1) multiply_panels<Panels, kStreams / 2>(args, first);
}

template <int kRows = kMostMatVecRows, int kVectors = sizeof kFloatTileRows / sizeof(int)>
void matvec(const MatVecArgs& args) {
  if constexpr (kRows > 1) {
    if (args.rows < kRows) return matvec<kRows - 1, kVectors>(args);
  }
  if constexpr (kVectors > 1) {
    if (args.vectors < kVectors) return matvec<kRows, kVectors - 1>(args);
  }
  // Panels of other widths are few.
  multiply_panels<FloatPanels<kRows, kVectors>, kRows == 1 || kVectors == kTileVectors ? kMostStreams : 1>(args);
}

template <int kRows = kMostNarrowMatVecRows>
bool matvec_narrow(const MatVecArgs& args) {
  if constexpr (kRows > 1) {
    if (args.rows < kRows) return matvec_narrow<kRows - 1>(args);
  }
  if (!prepare_inputs(args)) return false;
  args.narrow.bits == 4 ? multiply_panels<NarrowPanels<kRows, 4>, 2>(args)
                        : multiply_panels<NarrowPanels<kRows, 8>, 2>(args);
  return true;
}

template <int kBits>
void widen(const NarrowPanelArgs& shared) {
  constexpr int kInWord = 32 / kBits;
  const NarrowPanelArgs args = shared;
  const Index width = Index{args.vectors} * kLanes;
  for (Index g = 0; g < args.groups; ++g) {
    const std::byte* group = args.weights + g * args.form.group_bytes;
    for (Index v = 0; v < args.vectors; ++v) {
      const F32 scale = scales_of(group, v);
      const F32 zero_point = zero_points_of(group, v);
      const std::byte* w = words_of(group) + v * kVectorBytes;
      float* y = args.y + g * args.form.group * width + v * kLanes;
      for (Index k = 0; k < args.form.group; k += kInWord, w += 4 * kNarrowWidth) {
        const U32 word = load<U32>(w);
        ULNA_UNROLL
        for (int i = 0; i < kInWord; ++i, y += width)
          store(y, (to_float(I32(word >> (i * kBits) & ((1U << kBits) - 1))) - zero_point) * scale);
      }
    }
  }
}

}  // namespace

void add_matrix_vector_kernels(KernelSet& set) {
  set.matvec = matvec<>;
  set.matvec_narrow = matvec_narrow<>;
  set.widen_panel = [](const NarrowPanelArgs& args) { args.form.bits == 4 ? widen<4>(args) : widen<8>(args); };
}

}  // namespace ulna::cpu::ULNA_SIMD
