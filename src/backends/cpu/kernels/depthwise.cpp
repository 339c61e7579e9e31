#include "backends/cpu/kernels/families.hpp"
#include "backends/cpu/simd/vector.hpp"

namespace ulna::cpu::ULNA_SIMD {
namespace {

/// Eight sums keep two FMA pipes of latency 4 full.
constexpr int kMostPixels = 8;

template <int kPixels>
void depthwise_pixels(const DepthwiseArgs& args, Index first) {
  const F32 lo = splat(args.output.lo);
  const F32 hi = splat(args.output.hi);
  const Index step = args.pixel_step;
  const Index y_stride = args.y_stride;
  float* const y = args.y + first * y_stride;
  for_each_vector(0, args.channels, [&](Index c, auto lanes) __attribute__((always_inline)) {
    F32 sums[kPixels];
    ULNA_UNROLL
    for (F32& sum : sums) sum = load(args.bias + c);
    const float* w = args.weights + c;
    for (Index row = 0; row < args.row_count; ++row) {
      const float* x = args.rows[row] + first * step + c;
      for (Index tap = 0; tap < args.width; ++tap, x += args.tap_step, w += args.weight_stride) {
        const F32 weight = load(w);
        ULNA_UNROLL
        for (int i = 0; i < kPixels; ++i) sums[i] = mul_add(load(x + i * step), weight, sums[i]);
      }
    }
    ULNA_UNROLL
    for (int i = 0; i < kPixels; ++i) lanes.store(y + i * y_stride + c, clamp(sums[i], lo, hi));
  });
}

template <int kPixels = kMostPixels>
void depthwise_pixels_of(Index pixels, const DepthwiseArgs& args, Index first) {
  if (pixels == kPixels) {
    depthwise_pixels<kPixels>(args, first);
  } else if constexpr (kPixels > 1) {
    depthwise_pixels_of<kPixels - 1>(pixels, args, first);
  }
}

void depthwise(const DepthwiseArgs& args) {
  const Index groups = (args.pixels + kMostPixels - 1) / kMostPixels;
  const Index pixels = args.pixels / groups;
  const Index longer = args.pixels % groups;
  for (Index group = 0; group < groups; ++group) {
    depthwise_pixels_of(pixels + (group < longer ? 1 : 0), args, group * pixels + least(group, longer));
  }
}

/// Keeps the compiler from loading a vector again for each use.
ULNA_INLINE F32 in_register(F32 v) {
#if defined(__x86_64__)
  asm("" : "+v"(v));
#endif
  return v;
}

/// The last group of pixels and the last vector of channels overlap those before them.
template <int kWidth, int kStride, int kPixels>
__attribute__((noinline)) void slide(const DepthwiseArgs& shared) {
  constexpr int kSpan = (kPixels - 1) * kStride + kWidth;
  const DepthwiseArgs args = shared;
  for (Index next = 0; next < args.pixels; next += kPixels) {
    const Index first = least(next, args.pixels - kPixels);
    const Index begin = args.before - first * kStride;
    const Index end = (args.pixels - 1 - first) * kStride + kWidth - args.after;
    for (Index channel = 0; channel < args.channels; channel += kLanes) {
      const Index c = least(channel, args.channels - kLanes);
      F32 sums[kPixels];
      ULNA_UNROLL
      for (F32& sum : sums) sum = load(args.bias + c);
      const float* w = args.weights + c;
      for (Index row = 0; row < args.row_count; ++row) {
        F32 weights[kWidth];
        ULNA_UNROLL
        for (F32& weight : weights) {
          weight = load(w);
          advance(w, args.weight_stride);
        }
        const float* x = args.rows[row] + first * args.pixel_step + c;
        ULNA_UNROLL
        for (int i = 0; i < kSpan; ++i) {
          const bool is_padding = (i < kWidth / 2 && i < begin) || (i >= kSpan - kWidth / 2 && i >= end);
          const F32 input = in_register(is_padding ? F32{} : load(x));
          advance(x, args.tap_step);
          ULNA_UNROLL
          for (int tap = 0; tap < kWidth; ++tap) {
            const int pixel = (i - tap) / kStride;
            if (i >= tap && (i - tap) % kStride == 0 && pixel < kPixels)
              sums[pixel] = mul_add(input, weights[tap], sums[pixel]);
          }
        }
      }
      float* y = args.y + first * args.y_stride + c;
      const F32 lo = splat(shared.output.lo);
      const F32 hi = splat(shared.output.hi);
      ULNA_UNROLL
      for (const F32& sum : sums) {
        store(y, clamp(sum, lo, hi));
        advance(y, args.y_stride);
      }
    }
  }
}

template <int kWidth, int kStride>
void sliding_depthwise(const DepthwiseArgs& args) {
  // A group costs about one pixel more than it has.
  const auto cost = [&](Index size) {
    return (args.pixels + size - 1) / size * (size + 1) + (args.pixels < size ? 99 : 0);
  };
  const Index best = least(cost(8), least(cost(7), cost(kFewestSlidingPixels)));
  if (best == cost(8)) return slide<kWidth, kStride, 8>(args);
  if (best == cost(7)) return slide<kWidth, kStride, 7>(args);
  slide<kWidth, kStride, kFewestSlidingPixels>(args);
}

}  // namespace

void add_depthwise_kernels(KernelSet& set) {
  set.depthwise = depthwise;
  set.sliding_depthwise[3][1] = sliding_depthwise<3, 1>;
  set.sliding_depthwise[3][2] = sliding_depthwise<3, 2>;
  set.sliding_depthwise[5][1] = sliding_depthwise<5, 1>;
  set.sliding_depthwise[5][2] = sliding_depthwise<5, 2>;
  set.sliding_depthwise[7][1] = sliding_depthwise<7, 1>;
}

}  // namespace ulna::cpu::ULNA_SIMD
