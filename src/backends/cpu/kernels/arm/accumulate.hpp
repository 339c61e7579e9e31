// The inner loops of the GEMM tile on Arm, where a broadcast from memory takes a turn in the FMA pipes and
// multiplying by a lane is free. So one load brings several words of a row.
#pragma once

#include "backends/cpu/kernels/tile_cursor.hpp"
#include "backends/cpu/simd/vector.hpp"

namespace ulna::cpu::ULNA_SIMD {

/// Keeps the instruction that makes `v` where the source has it. g++ would move each load down to its first use, where
/// an in-order core such as the Cortex-A53 or A55 waits for it.
template <class V>
ULNA_INLINE V in_order(V v) {
  asm volatile("" : "+w"(v));
  return v;
}

/// Hands out the next `count` vectors of weights, having loaded each kAhead turns earlier.
template <int kAhead>
class WeightQueue {
 public:
  ULNA_INLINE WeightQueue(const std::byte*& w, int count) : w_(w), count_(count) {
    w += Index{count} * kVectorBytes;
    ULNA_UNROLL
    for (int i = 0; i < kAhead; ++i) fetch();
  }
  ULNA_INLINE I32 next() {
    const I32 first = held_[0];
    fetch();
    return first;
  }

 private:
  ULNA_INLINE void fetch() {
    ULNA_UNROLL
    for (int i = 1; i < kAhead; ++i) held_[i - 1] = held_[i];
    if (loaded_ < count_) held_[kAhead - 1] = in_order(load<I32>(w_ + Index{loaded_++} * kVectorBytes));
  }
  const std::byte* w_;
  int count_;
  int loaded_ = 0;
  I32 held_[kAhead] = {};
};

/// Reads a panel's weights beside a tile's rows, run by run.
template <int kRows, int kVectors>
class TileReader {
 public:
  ULNA_INLINE TileReader(const GemmArgs& args, TileCursor& cursor, int head_rows)
      : args_(args), cursor_(cursor), w_(args.weights + Index{head_rows} * kVectors * kVectorBytes) {}

  ULNA_INLINE void start(Index run) {
    at_ = -4 * args_.depth;
    const std::byte* const end = args_.x + args_.run_offsets[run] - at_;
    ULNA_UNROLL
    for (int row = 0; row < kRows; ++row) x_[row] = end + args_.row_offsets[cursor_.row + row];
  }
  ULNA_INLINE Index words_left() const { return -at_ / 4; }

  /// Calls `step(inputs, weights)` for each of the next `count` words, with a Lane for each row and a WeightQueue.
  template <int kAhead, class Step>
  ULNA_INLINE void for_each_word(Index count, const Step& step) {
    const Index end = at_ + 4 * count;
    const Index prefetch_step = least(64, 4 * cursor_.prefetch_step);
    I32 inputs[kRows];
    for (const Index last = end - kVectorBytes; at_ <= last; at_ += kVectorBytes) {
      WeightQueue<kAhead> weights(w_, 4 * kVectors);
      ULNA_UNROLL
      for (int row = 0; row < kRows; ++row) inputs[row] = in_order(load<I32>(x_[row] + at_));
      prefetch(prefetch_step);
      take<0>(inputs, weights, step);
      take<1>(inputs, weights, step);
      take<2>(inputs, weights, step);
      take<3>(inputs, weights, step);
    }
    for (; at_ < end; at_ += 4) {
      WeightQueue<kAhead> weights(w_, kVectors);
      ULNA_UNROLL
      for (int row = 0; row < kRows; ++row) inputs[row] = splat(load<std::int32_t>(x_[row] + at_));
      take<0>(inputs, weights, step);
    }
  }

  /// Calls `step(pair, inputs, columns, weights)` for the rest of the run, two words at a time. `inputs` has those of a
  /// pair of rows, and `weights` those of a pair of columns. An odd row pairs with itself.
  template <class Step>
  ULNA_INLINE void for_each_square(const Step& step) {
    constexpr int kPairs = (kRows + 1) / 2;
    const Index prefetch_step = least(64, 2 * cursor_.prefetch_step);
    do {
      I32 inputs[kPairs];
      ULNA_UNROLL
      for (int pair = 0; pair < kPairs; ++pair) {
        inputs[pair] = vcombine_s32(load<int32x2_t>(x_[2 * pair] + at_),
                                    load<int32x2_t>(x_[least(2 * pair + 1, kRows - 1)] + at_));
      }
      WeightQueue<2> queue(w_, 2 * kVectors);
      prefetch(prefetch_step);
      ULNA_UNROLL
      for (int columns = 0; columns < 2 * kVectors; ++columns) {
        const I32 weights = queue.next();
        ULNA_UNROLL
        for (int pair = 0; pair < kPairs; ++pair) step(pair, inputs[pair], columns, weights);
      }
    } while ((at_ += 8) != 0);
  }

 private:
  template <int kWord, class Step>
  static ULNA_INLINE void take(const I32 (&inputs)[kRows], auto& weights, const Step& step) {
    Lane<kWord> lanes[kRows];
    ULNA_UNROLL
    for (int row = 0; row < kRows; ++row) lanes[row] = {inputs[row]};
    step(lanes, weights);
  }
  ULNA_INLINE void prefetch(Index step) {
    __builtin_prefetch(cursor_.prefetch, 0, 2);
    cursor_.prefetch += step;
  }

  const GemmArgs& args_;
  TileCursor& cursor_;
  const std::byte* w_;
  /// Rows point at their run's end, so that one register counts up to 0 for all of them.
  const std::byte* x_[kRows];
  Index at_ = 0;
};

template <class Product, int kRows, int kVectors>
ULNA_INLINE void accumulate(const GemmArgs& args, TileCursor& cursor, typename Product::V (&sums)[kRows][kVectors]) {
  TileReader<kRows, kVectors> reader(args, cursor, Product::kHeadRows);
  for (Index run = 0; run < args.runs; ++run) {
    reader.start(run);
    reader.template for_each_word<1>(args.depth, [&](const auto& inputs, auto& weights) __attribute__((always_inline)) {
      ULNA_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const auto w = typename Product::V(weights.next());
        ULNA_UNROLL
        for (int row = 0; row < kRows; ++row)
          sums[row][v] = in_order(Product::multiply_add(inputs[row], w, sums[row][v]));
      }
    });
  }
}

/// For words of two int16, without a dot product: a widening multiplication takes one factor of each word.
template <int kRows, int kVectors>
ULNA_INLINE void accumulate_widening(const GemmArgs& args, TileCursor& cursor, I32 (&sums)[kRows][kVectors]) {
  const Bytes firsts_then_seconds = {0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15};
  const auto step = [&]<int kWord>(const Lane<kWord>(&inputs)[kRows], auto& weights) __attribute__((always_inline)) {
    ULNA_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const I16 w = I16(vqtbl1q_u8(Bytes(weights.next()), firsts_then_seconds));
      ULNA_UNROLL
      for (int row = 0; row < kRows; ++row)
        asm volatile("smlal %0.4s, %1.4h, %2.h[%3]"
                     : "+w"(sums[row][v])
                     : "w"(w), "x"(inputs[row].words), "n"(2 * kWord));
      ULNA_UNROLL
      for (int row = 0; row < kRows; ++row)
        asm volatile("smlal2 %0.4s, %1.8h, %2.h[%3]"
                     : "+w"(sums[row][v])
                     : "w"(w), "x"(inputs[row].words), "n"(2 * kWord + 1));
    }
  };
  TileReader<kRows, kVectors> reader(args, cursor, kIntPanelHeadRows);
  for (Index run = 0; run < args.runs; ++run) {
    reader.start(run);
    reader.template for_each_word<1>(args.depth, step);
  }
}

/// For the matrix instructions, whose register of sums is a square of two rows by two columns. The family must keep two
/// words of a column together.
template <class Product, int kRows, int kVectors>
ULNA_INLINE void accumulate_squares(const GemmArgs& args, TileCursor& cursor,
                                    typename Product::V (&sums)[kRows][kVectors]) {
  using V = typename Product::V;
  const auto left_halves = [](V a, V b) { return V(vzip1q_s64(int64x2_t(a), int64x2_t(b))); };
  const auto right_halves = [](V a, V b) { return V(vzip2q_s64(int64x2_t(a), int64x2_t(b))); };
  V squares[(kRows + 1) / 2][2 * kVectors];
  ULNA_UNROLL
  for (int row = 0; row < kRows; row += 2) {
    ULNA_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      squares[row / 2][2 * v] = left_halves(sums[row][v], sums[least(row + 1, kRows - 1)][v]);
      squares[row / 2][2 * v + 1] = right_halves(sums[row][v], sums[least(row + 1, kRows - 1)][v]);
    }
  }
  TileReader<kRows, kVectors> reader(args, cursor, Product::kHeadRows);
  for (Index run = 0; run < args.runs; ++run) {
    reader.start(run);
    reader.for_each_square([&](int pair, I32 inputs, int columns, I32 weights) __attribute__((always_inline)) {
      squares[pair][columns] = in_order(Product::multiply_square(inputs, weights, squares[pair][columns]));
    });
  }
  ULNA_UNROLL
  for (int row = 0; row < kRows; ++row) {
    ULNA_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      const V left = squares[row / 2][2 * v];
      const V right = squares[row / 2][2 * v + 1];
      sums[row][v] = row % 2 == 0 ? left_halves(left, right) : right_halves(left, right);
    }
  }
}

}  // namespace ulna::cpu::ULNA_SIMD
