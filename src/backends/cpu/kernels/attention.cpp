// Attention. In a block each query has a lane, so the softmax needs no work across lanes, and keys and values are only
// ever broadcast: they can lie anywhere. It takes the keys a few at a time, and rescales its sums as the maximum grows.
// A single query instead has vectors along the depth.
#include "backends/cpu/kernels/attention.hpp"

#include "backends/cpu/kernels/families.hpp"
#include "backends/cpu/simd/math.hpp"
#include "backends/cpu/simd/transpose.hpp"

namespace ulna::cpu::ULNA_SIMD {
namespace {

constexpr Index in_whole_vectors(Index count) { return (count + kLanes - 1) / kLanes * kLanes; }
ULNA_INLINE F32 larger(F32 a, F32 b) { return max(a, b); }

/// exp(score - top), and 0 for a score of -infinity even if the top is that too.
template <class V>
ULNA_INLINE V weight_of(const V& score, F32 top) {
  return exp2(max(splat(-127.F), (score - max(splat(-__FLT_MAX__), top)) * 1.44269504F));
}

/// Replaces `count` vectors of scores, `stride` floats apart, with their weights, and returns their sum.
ULNA_INLINE F32 to_weights(float* scores, Index count, Index stride, F32 top) {
  F32 sum = {};
  Index i = 0;
  for (const Four four{stride}; i + 4 <= count; i += 4) {
    const Quad weights = weight_of(four.load(scores + i * stride), top);
    four.store(scores + i * stride, weights);
    sum += sum_of_parts(weights);
  }
  for (; i < count; ++i) {
    const F32 weights = weight_of(load(scores + i * stride), top);
    store(scores + i * stride, weights);
    sum += weights;
  }
  return sum;
}

ULNA_INLINE F32 top_of(const float* scores, Index count, Index stride, F32 top) {
  Quad tops = {{top, top, top, top}};
  Index i = 0;
  for (; i + 4 <= count; i += 4) tops = max(Four{stride}.load(scores + i * stride), tops);
  for (; i < count; ++i) top = max(load(scores + i * stride), top);
  return max(max(max(tops.parts[0], tops.parts[1]), max(tops.parts[2], tops.parts[3])), top);
}

/// Where a query's result is zeros, given the sum of its weights.
ULNA_INLINE I32 is_blind(Blind blind, F32 sum) {
  return blind == Blind::Nan ? I32{} : blind == Blind::Zeros ? ~(sum > 0) : sum == 0;
}

float query_factor(const AttentionArgs& args) { return args.softcap > 0 ? args.scale / args.softcap : args.scale; }

__attribute__((flatten, noinline)) void cap_scores(float* scores, Index count, float cap) {
  for_each_vector(0, count,
                  [&](Index at, auto lanes) { lanes.store(scores + at, tanh(lanes.load(scores + at)) * cap); });
}

/// An edit's operand as the bits of a vector, and what it does to scores.
template <bool kIsMask>
struct Editor {
  ScoreEdit edit;

  ULNA_INLINE F32 one(Index at) const {
    if constexpr (kIsMask) return F32(splat(std::int32_t{static_cast<const std::uint8_t*>(edit.data)[at]}));
    return splat(static_cast<const float*>(edit.data)[at]);
  }
  template <class Lanes>
  ULNA_INLINE F32 along_keys(Index query, Index key, Lanes lanes) const {
    const Index at = query * edit.query_stride;
    if (edit.key_stride == 0) return one(at);
    if constexpr (kIsMask) return F32(lanes.load_bytes(static_cast<const std::uint8_t*>(edit.data) + at + key));
    return lanes.load(static_cast<const float*>(edit.data) + at + key);
  }
  ULNA_INLINE void apply(float* scores, F32 operand) const {
    const I32 fills = (I32(operand) == 0) ^ (edit.kind == EditKind::FillWhereTrue ? -1 : 0);
    store(scores, !kIsMask ? load(scores) + operand : fills != 0 ? splat(edit.fill) : load(scores));
  }
};

template <class Visit>
ULNA_INLINE void for_each_editor(const AttentionArgs& args, const Visit& visit) {
  for (int i = 0; i < args.edit_count; ++i) {
    args.edits[i].kind == EditKind::Add ? visit(Editor<false>{args.edits[i]}) : visit(Editor<true>{args.edits[i]});
  }
}

/// Calls `take(column, vector)` with the columns of up to kLanes rows, which `row(i, column, lanes)` reads. The last
/// row stands in for those that are missing, and columns go on to a whole vector.
template <class Row, class Take>
ULNA_INLINE void for_each_column(Index rows, Index columns, const Row& row, const Take& take) {
  for_each_vector(0, columns, [&](Index at, auto lanes) {
    F32 square[kLanes];
    ULNA_UNROLL
    for (int i = 0; i < kLanes; ++i) square[i] = row(least(i, rows - 1), at, lanes);
    transpose(square);
    ULNA_UNROLL
    for (int i = 0; i < kLanes; ++i) take(at + i, square[i]);
  });
}

/// y[row] = y[row] * keep + the sum over k of x[row, k] * w[k], where y[row], keep and w[k] are kVectors vectors.
struct BlockProduct {
  const float* x;
  Index row_stride;
  Index k_stride;
  Index depth;
  const float* w;
  /// If null, y starts from 0.
  const F32* keep;
  float* y;
};

template <int kRows, int kVectors>
__attribute__((noinline)) void multiply_tiles(BlockProduct& shared, Index count) {
  constexpr Index kWidth = Index{kVectors} * kLanes;
  BlockProduct p = shared;
  for (; count > 0; --count, p.x += kRows * p.row_stride, p.y += kRows * kWidth) {
    F32 sums[kRows * kVectors];
    ULNA_UNROLL
    for (Index i = 0; i < Index{kRows} * kVectors; ++i) sums[i] = F32{};
    if (p.keep != nullptr) {
      ULNA_UNROLL
      for (Index i = 0; i < Index{kRows} * kVectors; ++i) sums[i] = load(p.y + i * kLanes) * p.keep[i % kVectors];
    }
    const float* x = p.x;
    const float* w = p.w;
    const float* const end = w + p.depth * kWidth;
    do {
      F32 vectors[kVectors];
      ULNA_UNROLL
      for (int v = 0; v < kVectors; ++v, w += kLanes) vectors[v] = load(w);
      ULNA_UNROLL
      for (int row = 0; row < kRows; ++row) {
        const F32 input = splat(x[row * p.row_stride]);
        ULNA_UNROLL
        for (int v = 0; v < kVectors; ++v)
          sums[row * kVectors + v] = mul_add(input, vectors[v], sums[row * kVectors + v]);
      }
      x += p.k_stride;
    } while (w != end);
    ULNA_UNROLL
    for (Index i = 0; i < Index{kRows} * kVectors; ++i) store(p.y + i * kLanes, sums[i]);
  }
  shared = p;
}

/// Rows that are left over go in tiles of 4, which still keep the multipliers busy, and only then one by one.
template <int kVectors>
void multiply(BlockProduct product, Index rows) {
  constexpr int kTall = kVectors == 1 ? 8 : 6;
  Index tall = rows / kTall;
  if (tall > 0 && (rows - tall * kTall) % 4 >= 2 && kTall % 4 != 0) --tall;
  rows -= tall * kTall;
  if (tall > 0) multiply_tiles<kTall, kVectors>(product, tall);
  if (rows >= 4) multiply_tiles<4, kVectors>(product, rows / 4);
  if (rows % 4 > 0) multiply_tiles<1, kVectors>(product, rows % 4);
}

/// All its tables have a row of `width_` floats, one for each query.
class Block {
 public:
  explicit Block(const AttentionArgs& args)
      : args_(args),
        width_(in_whole_vectors(args.queries)),
        queries_(args.scratch),
        results_(queries_ + in_whole_vectors(args.k.depth) * width_),
        scores_(results_ + in_whole_vectors(args.v.depth) * width_) {}

  void run(void (*multiply)(BlockProduct, Index rows)) const {
    const HeadRows& k = args_.k;
    const HeadRows& v = args_.v;
    load_queries();
    F32 tops[kTileVectors];
    F32 sums[kTileVectors];
    F32 keep[kTileVectors];
    for (Index i = 0; i < kTileVectors; ++i) {
      tops[i] = splat(args_.sink != nullptr ? *args_.sink : -kInfinity);
      sums[i] = args_.sink != nullptr ? weight_of(tops[i], tops[i]) : F32{};
    }
    if (args_.first_key >= args_.last_key) std::memset(results_, 0, v.depth * width_ * 4);
    for (Index key = args_.first_key; key < args_.last_key; key += kKeysAtATime) {
      const Index count = least(kKeysAtATime, args_.last_key - key);
      multiply(
          {k.data + key * k.position_stride, k.position_stride, k.depth_stride, k.depth, queries_, nullptr, scores_},
          count);
      if (args_.softcap > 0) cap_scores(scores_, count * width_, args_.softcap);
      edit_scores(key, count);
      if (args_.causal) hide_scores(key, count);
      for (Index i = 0; i < width_ / kLanes; ++i) {
        const F32 top = top_of(scores_ + i * kLanes, count, width_, tops[i]);
        keep[i] = weight_of(tops[i], top);
        sums[i] = mul_add(sums[i], keep[i], to_weights(scores_ + i * kLanes, count, width_, top));
        tops[i] = top;
      }
      multiply({v.data + key * v.position_stride, v.depth_stride, v.position_stride, count, scores_,
                key > args_.first_key ? keep : nullptr, results_},
               v.depth);
    }
    store_results(sums);
  }

 private:
  __attribute__((flatten, noinline)) void load_queries() const {
    const F32 factor = splat(query_factor(args_));
    const Index width = width_;
    const Index stride = args_.q_stride;
    for (Index first = 0; first < width; first += kLanes) {
      const float* q = args_.q + first * stride;
      float* to = queries_ + first;
      for_each_column(
          args_.queries - first, args_.k.depth,
          [&](Index i, Index at, auto lanes) { return lanes.load(q + i * stride + at); },
          [&](Index d, F32 column) { store(to + d * width, column * factor); });
    }
  }

  __attribute__((flatten, noinline)) void edit_scores(Index key, Index count) const {
    const Index width = width_;
    for_each_editor(args_, [&](const auto editor) {
      for (Index first = 0; first < width; first += kLanes) {
        float* scores = scores_ + first;
        if (editor.edit.query_stride == 0) {
          for (Index i = 0; i < count; ++i)
            editor.apply(scores + i * width, editor.one((key + i) * editor.edit.key_stride));
          continue;
        }
        for_each_column(
            args_.queries - first, count,
            [&](Index i, Index at, auto lanes) { return editor.along_keys(first + i, key + at, lanes); },
            [&](Index i, F32 column) { editor.apply(scores + i * width, column); });
      }
    });
  }

  void hide_scores(Index key, Index count) const {
    for (Index i = 0; i < count; ++i) {
      // The queries that see this key.
      const Index first = key + i - args_.position;
      const Index last = first + args_.window;
      float* scores = scores_ + i * width_;
      for (Index query = 0; query < least(first, width_); ++query) scores[query] = -kInfinity;
      for (Index query = last > 0 ? last : 0; query < args_.queries; ++query) scores[query] = -kInfinity;
    }
  }

  __attribute__((flatten, noinline)) void store_results(const F32* sums) const {
    const Index width = width_;
    const Index stride = args_.y_stride;
    for (Index first = 0; first < width; first += kLanes) {
      const F32 factor = 1 / sums[first / kLanes];
      const I32 blind = is_blind(args_.blind, sums[first / kLanes]);
      const float* results = results_ + first;
      float* y = args_.y + first * stride;
      const Index rows = args_.queries - first;
      for_each_vector(0, args_.v.depth, [&](Index at, auto lanes) {
        F32 square[kLanes];
        ULNA_UNROLL
        for (int i = 0; i < kLanes; ++i) square[i] = F32(I32(load(results + (at + i) * width) * factor) & ~blind);
        transpose(square);
        ULNA_UNROLL
        for (int i = 0; i < kLanes; ++i) {
          if (i < rows) lanes.store(y + i * stride + at, square[i]);
        }
      });
    }
  }

  const AttentionArgs& args_;
  Index width_;
  /// By depth, by the values' depth, and by key.
  float* queries_;
  float* results_;
  float* scores_;
};

template <int kVectors = kTileVectors>
void attend_block(const AttentionArgs& args) {
  if constexpr (kVectors > 1) {
    if (args.queries <= Index{kVectors - 1} * kLanes) return attend_block<kVectors - 1>(args);
  }
  Block(args).run(multiply<kVectors>);
}

/// Sets whole vectors of scores, for the keys from `first_key` on.
ULNA_INLINE void score_row(const AttentionArgs& args, Index count, float* scores) {
  const float factor = query_factor(args);
  for (Index key = 0; key < count; key += kLanes) {
    const float* rows[kLanes];
    F32 sums[kLanes];
    ULNA_UNROLL
    for (int i = 0; i < kLanes; ++i) {
      rows[i] = args.k.data + (args.first_key + least(key + i, count - 1)) * args.k.position_stride;
      sums[i] = F32{};
    }
    for_each_vector(0, args.k.depth, [&](Index at, auto lanes) {
      const F32 query = lanes.load(args.q + at) * factor;
      ULNA_UNROLL
      for (int i = 0; i < kLanes; ++i) sums[i] = mul_add(query, lanes.load(rows[i] + at), sums[i]);
    });
    store(scores + key, sums_of_lanes(sums));
  }
}

__attribute__((flatten)) void attend_row(const AttentionArgs& args) {
  const Index count = args.last_key - args.first_key;
  const Index vectors = in_whole_vectors(count) / kLanes;
  float* scores = args.scratch;
  score_row(args, count, scores);
  if (args.softcap > 0) cap_scores(scores, count, args.softcap);
  for_each_editor(args, [&](const auto editor) {
    for_each_vector(0, count, [&](Index at, auto lanes) {
      editor.apply(scores + at, editor.along_keys(0, args.first_key + at, lanes));
    });
  });
  for (Index i = count; i < vectors * kLanes; ++i) scores[i] = -kInfinity;
  const F32 sink = splat(args.sink != nullptr ? *args.sink : -kInfinity);
  const F32 top = splat(fold_lanes(top_of(scores, vectors, kLanes, sink), larger));
  const F32 sum = sum_of_lanes(to_weights(scores, vectors, kLanes, top)) + weight_of(sink, top);
  if (is_blind(args.blind, sum)[0] != 0) {
    std::memset(args.y, 0, args.v.depth * 4);
    return;
  }
  const Index stride = args.v.position_stride;
  for_each_quad(args.v.depth, [&](Index at, auto lanes) {
    const float* v = args.v.data + args.first_key * stride + at;
    decltype(lanes.load(v)) even = {};
    auto odd = even;
    Index key = 0;
    for (; key + 2 <= count; key += 2) {
      even = mul_add(splat(scores[key]), lanes.load(v + key * stride), even);
      odd = mul_add(splat(scores[key + 1]), lanes.load(v + (key + 1) * stride), odd);
    }
    if (key < count) even = mul_add(splat(scores[key]), lanes.load(v + key * stride), even);
    lanes.store(args.y + at, (even + odd) / sum);
  });
}

}  // namespace

void add_attention_kernels(KernelSet& set) {
  set.attend_block = attend_block<>;
  set.attend_row = attend_row;
  set.block_queries = kTileVectors * kLanes;
}

}  // namespace ulna::cpu::ULNA_SIMD
