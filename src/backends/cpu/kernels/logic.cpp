// Elementwise kernels that give or take bool.
#include "backends/cpu/kernels/families.hpp"
#include "backends/cpu/kernels/map_loop.hpp"

namespace ulna::cpu::ULNA_SIMD {
namespace {

template <class T>
CompareKernels compare_kernels() {
  return {.equal = map_kernel<Truth, T, 2>([](T a, T b) { return a == b; }),
          .not_equal = map_kernel<Truth, T, 2>([](T a, T b) { return a != b; }),
          .less = map_kernel<Truth, T, 2>([](T a, T b) { return a < b; }),
          .less_equal = map_kernel<Truth, T, 2>([](T a, T b) { return a <= b; }),
          .greater = map_kernel<Truth, T, 2>([](T a, T b) { return a > b; }),
          .greater_equal = map_kernel<Truth, T, 2>([](T a, T b) { return a >= b; })};
}

/// By a mask: given a choice, the compiler would load only one side, and under a branch.
template <class Bits>
MapKernel select_kernel() {
  return map_kernel<Bits, Truth, 3, Bits>(
      [](Truth holds, Bits a, Bits b) { return b ^ ((a ^ b) & -Bits{holds != 0}); });
}

}  // namespace

void add_logic_kernels(KernelSet& set) {
  set.compare = compare_kernels<float>();
  set.int32.compare = compare_kernels<std::int32_t>();
  set.int64.compare = compare_kernels<std::int64_t>();
  set.is_nan = map_kernel<Truth, float>([](float x) { return __builtin_isnan(x) != 0; });
  set.is_inf = map_kernel<Truth, float>([](float x) { return __builtin_fabsf(x) == kInfinity; });
  set.logical = {.both = map_kernel<Truth, Truth, 2>([](Truth a, Truth b) { return (a < b ? a : b) != 0; }),
                 .either = map_kernel<Truth, Truth, 2>([](Truth a, Truth b) { return (a | b) != 0; }),
                 .one_of = map_kernel<Truth, Truth, 2>([](Truth a, Truth b) { return (a != 0) != (b != 0); }),
                 .negate = map_kernel<Truth, Truth>([](Truth x) { return x == 0; })};
  set.select[0] = select_kernel<std::uint8_t>();
  set.select[1] = select_kernel<std::uint16_t>();
  set.select[2] = select_kernel<std::uint32_t>();
  set.select[3] = select_kernel<std::uint64_t>();
}

}  // namespace ulna::cpu::ULNA_SIMD
