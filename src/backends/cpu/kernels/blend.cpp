// One output pixel of a pool or a resize.
#include "backends/cpu/kernels/families.hpp"
#include "backends/cpu/simd/vector.hpp"

namespace ulna::cpu::ULNA_SIMD {
namespace {

/// Folds the rows with `step(sum, x, row)`, four vectors at a time, since each step waits for the one before.
template <class Step>
ULNA_INLINE void blend_floats(const BlendArgs& args, F32 start, const Step& step) {
  const F32 scale = splat(args.form.scale);
  const auto* const* rows = reinterpret_cast<const float* const*>(args.rows);
  auto* y = static_cast<float*>(args.y);
  Index at = 0;
  for (; at + Index{4} * kLanes <= args.columns; at += Index{4} * kLanes) {
    F32 sums[] = {start, start, start, start};
    for (Index i = 0; i < args.count; ++i) {
      ULNA_UNROLL
      for (Index v = 0; v < 4; ++v) sums[v] = step(sums[v], load(rows[i] + at + v * kLanes), i);
    }
    ULNA_UNROLL
    for (Index v = 0; v < 4; ++v) store(y + at + v * kLanes, sums[v] * scale);
  }
  for_each_vector(at, args.columns, [&](Index c, auto lanes) {
    F32 sum = start;
    for (Index i = 0; i < args.count; ++i) sum = step(sum, lanes.load(rows[i] + c), i);
    lanes.store(y + c, sum * scale);
  });
}

__attribute__((flatten)) void blend_sum(const BlendArgs& args) {
  blend_floats(args, F32{}, [&](F32 sum, F32 x, Index i) { return mul_add(x, splat(args.weights[i]), sum); });
}

__attribute__((flatten)) void blend_sum_unfused(const BlendArgs& args) {
  blend_floats(args, F32{}, [&](F32 sum, F32 x, Index i) { return sum + x * args.weights[i]; });
}

/// NaN is passed over.
__attribute__((flatten)) void blend_max(const BlendArgs& args) {
  blend_floats(args, splat(-kInfinity), [](F32 best, F32 x, Index) { return max(x, best); });
}

__attribute__((flatten)) void blend_sum_bytes(const BlendArgs& args) {
  const auto* const* rows = reinterpret_cast<const std::uint8_t* const*>(args.rows);
  const Widener widener(args.form);
  const F32 scale = splat(args.form.scale);
  const Narrower narrower(args.output.lo, args.output.hi, args.output.zero_point);
  narrow_row(narrower, static_cast<std::uint8_t*>(args.y), args.columns, [&](Index at, auto lanes) {
    F32 sum = {};
    for (Index i = 0; i < args.count; ++i) sum += widener.load(rows[i] + at, lanes) * args.weights[i];
    return sum * scale;
  });
}

__attribute__((flatten)) void blend_max_bytes(const BlendArgs& args) {
  const auto* const* rows = reinterpret_cast<const std::uint8_t* const*>(args.rows);
  auto* y = static_cast<std::uint8_t*>(args.y);
  const std::uint8_t flip = args.form.is_signed ? 0x80 : 0;
  const auto best_of = [&](const auto& load_row) {
    Bytes best = {};
    for (Index i = 0; i < args.count; ++i) {
      const Bytes x = load_row(rows[i]) ^ flip;
      best = x > best ? x : best;
    }
    return best ^ flip;
  };
  Index at = 0;
  for (; at + kVectorBytes <= args.columns; at += kVectorBytes) {
    store(y + at, best_of([&](const std::uint8_t* row) { return load<Bytes>(row + at); }));
  }
  if (const int rest = static_cast<int>(args.columns - at); rest > 0) {
    store_first_bytes(y + at, best_of([&](const std::uint8_t* row) { return load_first_bytes(row + at, rest); }), rest);
  }
}

}  // namespace

void add_blend_kernels(KernelSet& set) {
  set.blend_sum = blend_sum;
  set.blend_sum_unfused = blend_sum_unfused;
  set.blend_sum_bytes = blend_sum_bytes;
  set.blend_max = blend_max;
  set.blend_max_bytes = blend_max_bytes;
}

}  // namespace ulna::cpu::ULNA_SIMD
