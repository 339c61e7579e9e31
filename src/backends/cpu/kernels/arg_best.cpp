// The position of the largest or the smallest element. A short last vector overlaps the one before, which does no harm.
#include "backends/cpu/kernels/families.hpp"
#include "backends/cpu/simd/vector.hpp"

namespace ulna::cpu::ULNA_SIMD {
namespace {

/// Reads elements as floats of which the largest is the best.
template <class T>
class Scores {
 public:
  explicit Scores(const ArgBestArgs& args)
      : flip_(splat(sizeof(T) == 1 ? 0x4b000000 | ((args.is_signed ? 0x80 : 0) ^ (args.largest ? 0 : 0xff))
                                   : (args.largest ? 0 : INT32_MIN))) {}
  ULNA_INLINE F32 operator()(const T* x) const { return F32((sizeof(T) == 1 ? widen_bytes(x) : load<I32>(x)) ^ flip_); }

 private:
  I32 flip_;
};

/// Finds the best score, and then where it is.
template <class T>
ULNA_INLINE Index best_along(const T* x, Index length, const Scores<T>& scores, bool last) {
  const float first = scores(x)[0];
  if (__builtin_isnan(first)) return 0;
  const auto for_each = [&](const auto& body) {
    for (Index at = 0; at < length - kLanes; at += kLanes) body(at);
    body(length - kLanes);
  };
  static constexpr std::int32_t kIota[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  const auto positions = [](Index at) { return load<I32>(kIota) + static_cast<std::int32_t>(at); };
  const auto largest_lane = [](F32 v) { return fold_lanes(v, [](F32 a, F32 b) { return max(a, b); }); };
  // With their bits flipped, the first position is the largest.
  const std::int32_t flip = last ? 0 : INT32_MAX;
  if (constexpr std::int32_t kLow = 0x7fff; sizeof(T) == 1 && length <= kLow) {
    // A byte leaves room for its position in one float, so one search does.
    F32 best = {};
    for_each([&](Index at) {
      best = max(best, F32(U32(scores(x + at)) << 15 | U32(positions(at) ^ (0x4b000000 | (flip & kLow)))));
    });
    return (__builtin_bit_cast(std::int32_t, largest_lane(best)) ^ flip) & kLow;
  }
  F32 top = splat(first);
  for_each([&](Index at) { top = max(scores(x + at), top); });
  top = splat(largest_lane(top));
  const auto larger = [](I32 a, I32 b) { return a > b ? a : b; };
  I32 found = {};
  for_each([&](Index at) { found = larger(found, (positions(at) ^ flip) & (scores(x + at) == top)); });
  const float bits = fold_lanes(F32(found), [&](F32 a, F32 b) { return F32(larger(I32(a), I32(b))); });
  return __builtin_bit_cast(std::int32_t, bits) ^ flip;
}

template <class T>
ULNA_INLINE void best_across(const T* x, Index* y, const ArgBestArgs& args, const Scores<T>& scores) {
  F32 best = scores(x);
  I32 positions = {};
  for (std::int32_t i = 1; i < args.length; ++i) {
    const F32 score = scores(x + i * args.inner);
    positions = (args.last ? score >= best : score > best) ? splat(i) : positions;
    best = max(score, best);
  }
  for (int lane = 0; lane < kLanes; ++lane) y[lane] = positions[lane];
}

template <class T>
__attribute__((flatten)) void arg_best(const ArgBestArgs& args) {
  const Scores<T> scores(args);
  for (Index outer = 0; outer < args.outer; ++outer) {
    const T* x = static_cast<const T*>(args.x) + outer * args.length * args.inner;
    Index* y = args.y + outer * args.inner;
    if (args.inner == 1) {
      *y = best_along(x, args.length, scores, args.last);
      continue;
    }
    for (Index at = 0; at < args.columns; at += kLanes) {
      const Index column = least(at, args.columns - kLanes);
      best_across(x + column, y + column, args, scores);
    }
  }
}

}  // namespace

void add_arg_best_kernels(KernelSet& set) {
  set.arg_best = arg_best<float>;
  set.arg_best_bytes = arg_best<std::uint8_t>;
}

}  // namespace ulna::cpu::ULNA_SIMD
