#include "backends/cpu/scalar_maps.hpp"

#include <atomic>
#include <cmath>

namespace ulna::cpu {
namespace {

template <class Y, class X, class Function>
void map_one(const MapArgs& args, Function function) {
  const Index columns = args.columns;
  for (Index row = 0; row < args.rows; ++row) {
    const X* x = static_cast<const X*>(args.a.data) + row * args.a.stride;
    Y* y = static_cast<Y*>(args.y) + row * args.y_stride;
#pragma GCC unroll 4
    for (Index i = 0; i < columns; ++i) y[i] = static_cast<Y>(function(x[i]));
  }
}

template <class T, class Function>
void map_two(const MapArgs& args, Function function) {
  const Index a_step = args.a.repeats ? 0 : 1;
  const Index b_step = args.b.repeats ? 0 : 1;
  for (Index row = 0; row < args.rows; ++row) {
    const T* a = static_cast<const T*>(args.a.data) + row * args.a.stride;
    const T* b = static_cast<const T*>(args.b.data) + row * args.b.stride;
    T* y = static_cast<T*>(args.y) + row * args.y_stride;
    for (Index i = 0; i < args.columns; ++i) y[i] = static_cast<T>(function(a[i * a_step], b[i * b_step]));
  }
}

template <float (*kFunction)(float)>
void of_float(const MapArgs& args) {
  map_one<float, float>(args, kFunction);
}

template <float (*kFunction)(float, float)>
void of_floats(const MapArgs& args) {
  const Interval clamp = {args.output.lo, args.output.hi};
  map_two<float>(args, [clamp](float a, float b) { return clamp.apply(kFunction(a, b)); });
}

/// In float32, a quotient just below a whole number could round up to it.
float floor_quotient(float a, float b) { return static_cast<float>(std::floor(double{a} / b)); }

float floor_rest(float a, float b) {
  const float rest = std::fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

int report_failure(const MapArgs& args) {
  std::atomic_ref(*args.failed).store(true, std::memory_order_relaxed);
  return 0;
}

/// The lowest number over -1 wraps to itself.
template <class T, bool kQuotient, bool kFloors>
void divide(const MapArgs& args) {
  map_two<T>(args, [&](T a, T b) -> T {
    if (b == 0) return report_failure(args);
    if (b == -1) return kQuotient ? static_cast<T>(-static_cast<std::uint64_t>(a)) : 0;
    const bool steps_down = kFloors && a % b != 0 && (a < 0) != (b < 0);
    return kQuotient ? a / b - (steps_down ? 1 : 0) : a % b + (steps_down ? b : 0);
  });
}

/// A negative exponent truncates, like a division.
template <class T>
void power(const MapArgs& args) {
  map_two<T>(args, [&](T base, T exponent) -> std::uint64_t {
    if (exponent < 0 && base != 1 && base != -1) return base == 0 ? report_failure(args) : 0;
    std::uint64_t result = 1;
    for (std::uint64_t square = base, left = exponent; left != 0; left >>= 1, square *= square) {
      if ((left & 1) != 0) result *= square;
    }
    return result;
  });
}

template <class T>
MapKernel dividing_kernel_of(Binary::Kind kind) {
  using enum Binary::Kind;
  switch (kind) {
    case Div: return divide<T, true, false>;
    case FloorDiv: return divide<T, true, true>;
    case TruncMod: return divide<T, false, false>;
    case FloorMod: return divide<T, false, true>;
    case Pow: return power<T>;
    default: return nullptr;
  }
}

template <class Y, class X>
void look_up(const MapArgs& args) {
  map_one<Y, X>(args, [table = static_cast<const Y*>(args.extra)](X x) { return table[x]; });
}

template <class X>
MapKernel look_up_kernel_of(Index width) {
  return width == 1 ? look_up<std::uint8_t, X> : width == 2 ? look_up<std::uint16_t, X> : look_up<std::uint32_t, X>;
}

}  // namespace

MapKernel library_kernel(Unary::Kind kind) {
  using enum Unary::Kind;
  switch (kind) {
    case Tan: return of_float<tanf>;
    case Asin: return of_float<asinf>;
    case Acos: return of_float<acosf>;
    case Atan: return of_float<atanf>;
    case Sinh: return of_float<sinhf>;
    case Cosh: return of_float<coshf>;
    case Asinh: return of_float<asinhf>;
    case Acosh: return of_float<acoshf>;
    case Atanh: return of_float<atanhf>;
    default: return nullptr;
  }
}

MapKernel library_kernel(Binary::Kind kind) {
  using enum Binary::Kind;
  switch (kind) {
    case FloorDiv: return of_floats<floor_quotient>;
    case FloorMod: return of_floats<floor_rest>;
    case TruncMod: return of_floats<fmodf>;
    case Atan2: return of_floats<atan2f>;
    default: return nullptr;
  }
}

MapKernel dividing_kernel(Binary::Kind kind, DType dtype) {
  return dtype == DType::Int32 ? dividing_kernel_of<std::int32_t>(kind) : dividing_kernel_of<std::int64_t>(kind);
}

MapKernel look_up_kernel(Index from_width, Index to_width) {
  return from_width == 1 ? look_up_kernel_of<std::uint8_t>(to_width) : look_up_kernel_of<std::uint16_t>(to_width);
}

void doubles_to_halves(const MapArgs& args) { map_one<std::uint16_t, double>(args, to_half); }

void ints_to_floats(const MapArgs& args) {
  map_one<float, std::int32_t>(
      args, [form = args.a.form](Index x) { return static_cast<double>(x - form.zero_point) * form.scale; });
}

void quantize_ints(const MapArgs& args) {
  map_one<std::int32_t, float>(
      args, [&](float x) { return quantize(x, args.alpha, args.output.zero_point, DType::Int32, Arithmetic::Onnx); });
}

}  // namespace ulna::cpu
