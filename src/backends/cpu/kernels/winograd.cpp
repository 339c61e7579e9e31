// The input and output transforms of Winograd's convolution, at the points 0, 1, -1, 2, -2 and infinity. Each is one
// transform of a line, applied down the columns and then along the rows. ../winograd.cpp has that of the weights.
#include "backends/cpu/kernels/families.hpp"
#include "backends/cpu/simd/vector.hpp"

namespace ulna::cpu::ULNA_SIMD {
namespace {

ULNA_INLINE F32 plus_times(F32 sum, float factor, F32 x) { return mul_add(x, splat(factor), sum); }

template <class V>
ULNA_INLINE void transform_input(const V (&d)[4], V (&v)[4]) {
  v[0] = d[0] - d[2];
  v[1] = d[1] + d[2];
  v[2] = d[2] - d[1];
  v[3] = d[3] - d[1];
}

ULNA_INLINE void transform_input(const F32 (&d)[6], F32 (&v)[6]) {
  const F32 even_1 = plus_times(d[4], -4, d[2]);
  const F32 odd_1 = plus_times(d[3], -4, d[1]);
  const F32 even_2 = d[4] - d[2];
  const F32 odd_2 = d[3] - d[1];
  v[0] = plus_times(even_2, 4, d[0] - d[2]);
  v[1] = even_1 + odd_1;
  v[2] = even_1 - odd_1;
  v[3] = plus_times(even_2, 2, odd_2);
  v[4] = plus_times(even_2, -2, odd_2);
  v[5] = plus_times(d[5] - d[3], -4, odd_2);
}

template <class V>
ULNA_INLINE void transform_output(const V (&m)[4], V (&y)[2]) {
  y[0] = m[0] + m[1] + m[2];
  y[1] = m[1] - m[2] + m[3];
}

ULNA_INLINE void transform_output(const F32 (&m)[6], F32 (&y)[4]) {
  const F32 even_1 = m[1] + m[2];
  const F32 odd_1 = m[1] - m[2];
  const F32 even_2 = m[3] + m[4];
  const F32 odd_2 = m[3] - m[4];
  y[0] = m[0] + even_1 + even_2;
  y[1] = plus_times(odd_1, 2, odd_2);
  y[2] = plus_times(even_1, 4, even_2);
  y[3] = plus_times(odd_1, 8, odd_2) + m[5];
}

/// `read(row, column)` gives a square of kIn, and `write(row, column, value)` takes one of kOut.
template <int kIn, int kOut, class Transform, class Read, class Write>
ULNA_INLINE void transform_square(const Transform& transform, const Read& read, const Write& write) {
  using V = decltype(read(0, 0));
  V columns[kIn][kOut];
  V line[kIn];
  ULNA_UNROLL
  for (int column = 0; column < kIn; ++column) {
    ULNA_UNROLL
    for (int row = 0; row < kIn; ++row) line[row] = read(row, column);
    transform(line, columns[column]);
  }
  ULNA_UNROLL
  for (int row = 0; row < kOut; ++row) {
    ULNA_UNROLL
    for (int column = 0; column < kIn; ++column) line[column] = columns[column][row];
    V result[kOut];
    transform(line, result);
    ULNA_UNROLL
    for (int column = 0; column < kOut; ++column) write(row, column, result[column]);
  }
}

template <int kSide>
__attribute__((flatten)) void winograd_input(const WinogradInputArgs& shared) {
  constexpr Index kSpan = kSide + 2;
  const WinogradInputArgs args = shared;
  for_each_vector(0, args.channels, [&](Index c, auto lanes) {
    transform_square<kSpan, kSpan>(
        [](const auto& d, auto& v) { transform_input(d, v); },
        [&](int row, int column) {
          return lanes.load(static_cast<const float*>(args.pixels[row * kSpan + column]) + c);
        },
        [&](int row, int column, F32 v) {
          store(static_cast<float*>(args.positions) + (row * kSpan + column) * args.position_stride + c, v);
        });
  });
}

template <int kSide>
__attribute__((flatten)) void winograd_output(const WinogradOutputArgs& shared) {
  constexpr Index kSpan = kSide + 2;
  const WinogradOutputArgs args = shared;
  for_each_vector(0, args.channels, [&](Index c, auto lanes) {
    const F32 bias = args.bias != nullptr ? lanes.load(args.bias + c) : F32{};
    const auto finish = [&](int row, int column, F32 sum) {
      if (row >= args.rows || column >= args.columns) return;
      const Index pixel = row * args.width + column;
      if (args.residual != nullptr) sum += lanes.load(args.residual + pixel * args.residual_stride + c);
      lanes.store(args.y + pixel * args.y_stride + c, clamp(sum + bias, splat(args.output.lo), splat(args.output.hi)));
    };
    transform_square<kSpan, kSide>(
        [](const auto& m, auto& y) { transform_output(m, y); },
        [&](int row, int column) { return load(args.positions + (row * kSpan + column) * args.position_stride + c); },
        finish);
  });
}

/// Needs two vectors of channels. The last ones overlap those before them.
__attribute__((flatten)) void winograd_int_input(const WinogradInputArgs& shared) {
  constexpr Index kStep = Index{2} * kLanes;
  const WinogradInputArgs args = shared;
  const std::int16_t flip = args.form.is_signed ? 0x80 : 0;
  const auto offset = static_cast<std::int16_t>(args.form.zero_point + flip);
  for (Index next = 0; next < args.channels; next += kStep) {
    const Index c = least(next, args.channels - kStep);
    transform_square<4, 4>(
        [](const auto& d, auto& v) { transform_input(d, v); },
        [&](int row, int column) {
          return I16((widen_bytes_to_16(static_cast<const std::uint8_t*>(args.pixels[row * 4 + column]) + c) ^ flip) -
                     offset);
        },
        [&](int row, int column, I16 v) {
          store(static_cast<std::int16_t*>(args.positions) + 2 * (row * Index{4} + column) * args.position_stride + c,
                v);
        });
  }
}

/// The weights' transform is doubled along each axis, to keep it whole, so the sums are four times too large.
__attribute__((flatten)) void winograd_int_output(const WinogradOutputArgs& shared) {
  const WinogradOutputArgs args = shared;
  for_each_vector(0, args.channels, [&](Index c, auto lanes) {
    const U32 bias = args.bias != nullptr ? U32(lanes.load(args.bias + c)) : U32{};
    transform_square<4, 2>([](const auto& m, auto& y) { transform_output(m, y); },
                           [&](int row, int column) {
                             return load<U32>(args.positions + (row * Index{4} + column) * args.position_stride + c);
                           },
                           [&](int row, int column, U32 sum) {
                             store(args.y + (row * args.width + column) * args.y_stride + c, U32(I32(sum) >> 2) + bias);
                           });
  });
}

}  // namespace

void add_winograd_kernels(KernelSet& set) {
  set.winograd_2 = {winograd_input<2>, winograd_output<2>};
  set.winograd_int = {winograd_int_input, winograd_int_output};
  set.winograd_4 = {winograd_input<4>, winograd_output<4>};
}

}  // namespace ulna::cpu::ULNA_SIMD
