// Elementwise kernels to, from and between quantised bytes. None fuses a multiply and an add, so every instruction
// set gives the same bytes.
#include "backends/cpu/kernels/binary_functions.hpp"
#include "backends/cpu/kernels/families.hpp"

namespace ulna::cpu::ULNA_SIMD {
namespace {

/// Calls `narrow(row, store_row)` for each row, which passes `store_row` what narrow_row takes as `value`.
template <class Row>
ULNA_INLINE void narrow_rows(const MapArgs& args, const Row& narrow) {
  const Narrower narrower(args.output.lo, args.output.hi, args.output.zero_point);
  for (Index row = 0; row < args.rows; ++row) {
    std::uint8_t* y = static_cast<std::uint8_t*>(args.y) + row * args.y_stride;
    narrow(row, [&](const auto& value) { narrow_row(narrower, y, args.columns, value); });
  }
}

__attribute__((flatten)) void bytes_to_floats(const MapArgs& args) {
  const Widener widener(args.a.form);
  const F32 scale = splat(args.a.form.scale);
  for (Index row = 0; row < args.rows; ++row) {
    const std::uint8_t* x = static_cast<const std::uint8_t*>(args.a.data) + row * args.a.stride;
    float* y = static_cast<float*>(args.y) + row * args.y_stride;
    for_each_vector(0, args.columns,
                    [&](Index at, auto lanes) { lanes.store(y + at, widener.load(x + at, lanes) * scale); });
  }
}

__attribute__((flatten)) void quantize(const MapArgs& args) {
  const F32 scale = splat(args.alpha);
  narrow_rows(args, [&](Index row, const auto& store_row) {
    const float* x = static_cast<const float*>(args.a.data) + row * args.a.stride;
    store_row([&](Index at, auto lanes) { return lanes.load(x + at) / scale; });
  });
}

template <class V>
__attribute__((flatten)) void scale_to_bytes(const MapArgs& args) {
  const auto* scales = static_cast<const float*>(args.b.data);
  narrow_rows(args, [&](Index row, const auto& store_row) {
    const float* x = static_cast<const float*>(args.a.data) + row * args.a.stride;
    store_row([&](Index at, auto lanes) { return to_float(V(lanes.load(x + at))) * lanes.load(scales + at); });
  });
}

__attribute__((flatten)) void scale_ints_to_steps(const MapArgs& args) {
  const auto* scales = static_cast<const float*>(args.b.data);
  const F32 lo = splat(args.output.lo);
  const F32 hi = splat(args.output.hi);
  for (Index row = 0; row < args.rows; ++row) {
    const float* x = static_cast<const float*>(args.a.data) + row * args.a.stride;
    float* y = static_cast<float*>(args.y) + row * args.y_stride;
    for_each_vector(0, args.columns, [&](Index at, auto lanes) {
      lanes.store(y + at, round(clamp(to_float(I32(lanes.load(x + at))) * lanes.load(scales + at), lo, hi)));
    });
  }
}

template <BinaryFunction kFunction>
struct BinaryLoop {
  static __attribute__((flatten)) void run(const MapArgs& args) {
    const Widener widen_a(args.a.form);
    const Widener widen_b(args.b.form);
    const F32 scale_a = splat(args.a.form.scale);
    const F32 scale_b = splat(args.b.form.scale);
    narrow_rows(args, [&](Index row, const auto& store_row) {
      const SourceRow<std::uint8_t> a(args.a, row);
      const SourceRow<std::uint8_t> b(args.b, row);
      store_row([&](Index at, auto lanes) {
        return kFunction(widen_a.load(a.at(at), lanes) * scale_a, widen_b.load(b.at(at), lanes) * scale_b);
      });
    });
  }
};

}  // namespace

void add_quantized_kernels(KernelSet& set) {
  set.binary_bytes = binary_kernels<BinaryLoop>();
  set.bytes_to_floats = bytes_to_floats;
  set.quantize = quantize;
  set.scale_floats_to_bytes = scale_to_bytes<F32>;
  set.scale_ints_to_steps = scale_ints_to_steps;
  set.scale_ints_to_bytes = scale_to_bytes<I32>;
}

}  // namespace ulna::cpu::ULNA_SIMD
