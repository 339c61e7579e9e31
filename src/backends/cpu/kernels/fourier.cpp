#include "backends/cpu/kernels/families.hpp"
#include "backends/cpu/simd/vector.hpp"

namespace ulna::cpu::ULNA_SIMD {
namespace {

__attribute__((flatten)) void fourier_pass(const FourierArgs& args) {
  const Index results = args.done * args.radix;
  const Index imaginary = results * args.columns;
  const Index root_step = args.length / results;
  for (Index k = 0, part = 0; k < results; ++k, part = part + 1 < args.done ? part + 1 : 0) {
    const float* x = args.x + part * args.radix * args.columns;
    float* y = args.y + k * args.columns;
    for_each_vector(0, args.columns, [&](Index at, auto lanes) {
      F32 re = lanes.load(x + at);
      F32 im = lanes.load(x + imaginary + at);
      for (Index i = 1, turn = 0; i < args.radix; ++i) {
        turn += turn + k < results ? k : k - results;
        const F32 cosine = splat(args.roots[2 * turn * root_step]);
        const F32 sine = splat(args.roots[2 * turn * root_step + 1]);
        const F32 a = lanes.load(x + i * args.columns + at);
        const F32 b = lanes.load(x + imaginary + i * args.columns + at);
        re += mul_add(a, cosine, -b * sine);
        im += mul_add(a, sine, b * cosine);
      }
      lanes.store(y + at, re);
      lanes.store(y + imaginary + at, im);
    });
  }
}

}  // namespace

void add_fourier_kernels(KernelSet& set) { set.fourier_pass = fourier_pass; }

}  // namespace ulna::cpu::ULNA_SIMD
