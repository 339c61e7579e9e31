// Arithmetic on int32 and int64. What could overflow is done without a sign, where it wraps.
#include "backends/cpu/kernels/families.hpp"
#include "backends/cpu/kernels/map_loop.hpp"

namespace ulna::cpu::ULNA_SIMD {
namespace {

template <class T>
__attribute__((flatten)) void clamp_integers(const MapArgs& args) {
  map_rows<T, T>(args, [lo = saturated<T>(args.output.lo), hi = saturated<T>(args.output.hi)](T x) {
    const T raised = x < lo ? lo : x;
    return raised > hi ? hi : raised;
  });
}

template <class T>
void add_kernels(IntegerKernels& set) {
  using U = std::make_unsigned_t<T>;
  constexpr U kBits = 8 * sizeof(T);
  set.add = map_kernel<U, U, 2>([](U a, U b) { return a + b; });
  set.sub = map_kernel<U, U, 2>([](U a, U b) { return a - b; });
  set.mul = map_kernel<U, U, 2>([](U a, U b) { return a * b; });
  set.max = map_kernel<T, T, 2>([](T a, T b) { return a < b ? b : a; });
  set.min = map_kernel<T, T, 2>([](T a, T b) { return a < b ? a : b; });
  set.squared_difference = map_kernel<U, U, 2>([](U a, U b) { return (a - b) * (a - b); });
  set.prelu = map_kernel<U, U, 2>([](U a, U b) { return a * (static_cast<T>(a) < 0 ? b : 1); });
  set.bit_and = map_kernel<U, U, 2>([](U a, U b) { return a & b; });
  set.bit_or = map_kernel<U, U, 2>([](U a, U b) { return a | b; });
  set.bit_xor = map_kernel<U, U, 2>([](U a, U b) { return a ^ b; });
  set.shift_left = map_kernel<U, U, 2>([](U a, U b) { return b < kBits ? a << b : 0; });
  set.shift_right = map_kernel<T, T, 2, U>([](T a, U b) { return a >> (b < kBits ? b : kBits - 1); });
  set.clamp = clamp_integers<T>;
  set.abs = map_kernel<U, U>([](U x) { return static_cast<T>(x) < 0 ? -x : x; });
  set.neg = map_kernel<U, U>([](U x) { return -x; });
  set.sign = map_kernel<T, T>([](T x) { return T{x > 0} - T{x < 0}; });
  set.square = map_kernel<U, U>([](U x) { return x * x; });
  set.bit_not = map_kernel<U, U>([](U x) { return ~x; });
}

}  // namespace

void add_integer_kernels(KernelSet& set) {
  add_kernels<std::int32_t>(set.int32);
  add_kernels<std::int64_t>(set.int64);
}

}  // namespace ulna::cpu::ULNA_SIMD
