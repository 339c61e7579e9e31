// The one tile behind convolution, dense layers and matrix products, for floats and for integers.
//
// A Product gives: the vector type V and its scalar Word; kTileRows; kHeadRows; multiply_add(x, w, sum);
// start(args, column, bias), the first sums of a vector of columns; and finish(args, row, sums), which stores a tile.
// In place of multiply_add it may give a whole inner loop: accumulate(args, cursor, sums).
#pragma once

#include "backends/cpu/kernels/tile_cursor.hpp"
#include "backends/cpu/simd/vector.hpp"
#if defined(ULNA_NEON)
#include "backends/cpu/kernels/arm/accumulate.hpp"
#endif

namespace ulna::cpu::ULNA_SIMD {

#if !defined(ULNA_NEON)
template <class Product, int kRows, int kVectors>
ULNA_INLINE void accumulate(const GemmArgs& args, TileCursor& cursor, typename Product::V (&sums)[kRows][kVectors]) {
  using V = typename Product::V;
  const std::byte* w = args.weights + Index{Product::kHeadRows} * kVectors * kVectorBytes;
  const Index bytes = 4 * args.depth;
  for (Index run = 0; run < args.runs; ++run) {
    // Rows point at their run's end, so that one register counts up to 0 for all of them.
    const std::byte* x[kRows];
    const std::byte* end = args.x + bytes;
    advance(end, args.run_offsets[run]);
    const Index* offsets = args.row_offsets;
    asm volatile("" : "+r"(offsets));  // Or they would be copied to the stack for all runs.
    ULNA_UNROLL
    for (int row = 0; row < kRows; ++row) x[row] = end + offsets[cursor.row + row];
    Index k = -bytes;
    do {
      V weights[kVectors];
      ULNA_UNROLL
      for (int v = 0; v < kVectors; ++v, w += kVectorBytes) weights[v] = load<V>(w);
      __builtin_prefetch(cursor.prefetch, 0, 2);
      cursor.prefetch += cursor.prefetch_step;
      ULNA_UNROLL
      for (int row = 0; row < kRows; ++row) {
        const V input = splat(load<typename Product::Word>(x[row] + k));
        ULNA_UNROLL
        for (int v = 0; v < kVectors; ++v) sums[row][v] = Product::multiply_add(input, weights[v], sums[row][v]);
      }
    } while ((k += 4) != 0);
  }
}
#endif

/// Computes `count` tiles of kRows x kVectors vectors, one below the other.
template <class Product, int kRows, int kVectors>
__attribute__((noinline)) void gemm_tiles(const GemmArgs& args, const typename Product::V* first_sums, Index count,
                                          TileCursor& shared_cursor) {
  using V = typename Product::V;
  TileCursor cursor = shared_cursor;
  for (; count > 0; --count, cursor.row += kRows) {
    V sums[kRows][kVectors];
    ULNA_UNROLL
    for (int row = 0; row < kRows; ++row) {
      ULNA_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[row][v] = first_sums[v];
    }
    if constexpr (requires { Product::accumulate(args, cursor, sums); }) {
      Product::accumulate(args, cursor, sums);
    } else {
      accumulate<Product>(args, cursor, sums);
    }
    Product::finish(args, cursor.row, sums);
  }
  shared_cursor = cursor;
}

/// Calls `visit(sum, at, lanes)` for each vector of a tile, with its place in a matrix that starts at `first`.
template <int kRows, int kVectors, class V, class T, class Visit>
ULNA_INLINE void for_each_in_tile(V (&sums)[kRows][kVectors], T* first, Index stride, Index columns,
                                  const Visit& visit) {
  const auto visit_all = [&](auto last) __attribute__((always_inline)) {
    ULNA_UNROLL
    for (int row = 0; row < kRows; ++row) {
      if (row > 0) advance(first, stride);
      ULNA_UNROLL
      for (Index v = 0; v < kVectors - 1; ++v) visit(sums[row][v], first + v * kLanes, Whole{});
      visit(sums[row][kVectors - 1], first + Index{kVectors - 1} * kLanes, last);
    }
  };
  if (__builtin_expect(columns == Index{kVectors} * kLanes, 1)) {
    visit_all(Whole{});
  } else {
    visit_all(Part{static_cast<int>(columns) - (kVectors - 1) * kLanes});
  }
}

/// The part of a Product whose sums are float32.
struct FloatSums {
  using V = F32;
  static constexpr int kHeadRows = 0;

  static ULNA_INLINE F32 start(const GemmArgs& /*args*/, Index /*column*/, F32 bias) { return bias; }

  template <int kRows, int kVectors>
  static ULNA_INLINE void finish(const GemmArgs& args, Index first_row, F32 (&sums)[kRows][kVectors]) {
    if (args.residual != nullptr) {
      for_each_in_tile(sums, args.residual + first_row * args.residual_stride, args.residual_stride, args.columns,
                       [](F32& sum, const float* at, auto lanes)
                           __attribute__((always_inline)) { sum += lanes.load(at); });
    }
    const F32 lo = splat(args.output.lo);
    const F32 hi = splat(args.output.hi);
    for_each_in_tile(sums, static_cast<float*>(args.y) + first_row * args.y_stride, args.y_stride, args.columns,
                     [&](F32 sum, float* at, auto lanes)
                         __attribute__((always_inline)) { lanes.store(at, clamp(sum, lo, hi)); });
  }
};

template <class Product, int kVectors, int kRows = Product::kTileRows[kVectors - 1]>
void gemm_tiles_of(Index rows, const GemmArgs& args, const typename Product::V* first_sums, Index count,
                   TileCursor& cursor) {
  if (rows == kRows) {
    gemm_tiles<Product, kRows, kVectors>(args, first_sums, count, cursor);
  } else if constexpr (kRows > 1) {
    gemm_tiles_of<Product, kVectors, kRows - 1>(rows, args, first_sums, count, cursor);
  }
}

template <class Product, int kVectors>
void gemm_panel(const GemmArgs& args) {
  using V = typename Product::V;
  V first_sums[kVectors];
  for_each_vector(0, args.columns, [&](Index at, auto lanes) {
    const V bias = args.bias != nullptr ? V(lanes.load(static_cast<const float*>(args.bias) + at)) : V{};
    first_sums[at / kLanes] = Product::start(args, at, bias);
  });
  // Tiles differ by one row at the most: a last tile of one or two rows would wait on its own sums.
  constexpr int kMostRows = Product::kTileRows[kVectors - 1];
  const Index tiles = (args.rows + kMostRows - 1) / kMostRows;
  const Index rows = args.rows / tiles;
  const Index taller = args.rows % tiles;
  const Index steps = tiles * args.runs * args.depth;
  TileCursor cursor{0, args.prefetch != nullptr ? args.prefetch : args.weights,
                    steps > 0 ? least(64, (args.prefetch_bytes + steps - 1) / steps) : 0};
  if (taller > 0) gemm_tiles_of<Product, kVectors>(rows + 1, args, first_sums, taller, cursor);
  gemm_tiles_of<Product, kVectors>(rows, args, first_sums, tiles - taller, cursor);
}

template <class Product, int kVectors>
void add_panels(GemmFamily& family) {
  if constexpr (kVectors > 0) {
    add_panels<Product, kVectors - 1>(family);
    family.panel[kVectors - 1] = gemm_panel<Product, kVectors>;
    family.widest = kVectors;
    family.best = kTileVectors;
    family.rows = Product::kTileRows[kTileVectors - 1];
  }
}

}  // namespace ulna::cpu::ULNA_SIMD
