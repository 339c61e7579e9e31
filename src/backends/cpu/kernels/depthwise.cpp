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
    for (Index tap = 0; tap < args.tap_count; ++tap, w += args.weight_stride) {
      const float* x = args.taps[tap] + first * step + c;
      const F32 weight = load(w);
      ULNA_UNROLL
      for (int i = 0; i < kPixels; ++i) sums[i] = mul_add(load(x + i * step), weight, sums[i]);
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

}  // namespace

void add_depthwise_kernels(KernelSet& set) { set.depthwise = depthwise; }

}  // namespace ulna::cpu::ULNA_SIMD
