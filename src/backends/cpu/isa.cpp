#include "backends/cpu/isa.hpp"

#include <array>
#include <cstdlib>

#include "core/error.hpp"

namespace ulna::cpu {

// These are kernels/families.hpp, once for each instruction set.
namespace portable {
void add_all_kernels(KernelSet& set);
}
namespace avx2 {
void add_all_kernels(KernelSet& set);
}
namespace avx512 {
void add_all_kernels(KernelSet& set);
}
namespace avx512vnni {
void add_int_gemm_kernels(KernelSet& set);
}

namespace {

constexpr std::array<std::string_view, 4> kNames = {"portable", "avx2", "avx512", "avx512vnni"};

}  // namespace

std::string_view name_of(Isa isa) { return kNames.at(static_cast<std::size_t>(isa)); }

std::vector<Isa> available_isas() {
  std::vector<Isa> isas = {Isa::Portable};
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2")) return isas;
  isas.push_back(Isa::Avx2);
  if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512bw") ||
      !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl")) {
    return isas;
  }
  isas.push_back(Isa::Avx512);
  if (__builtin_cpu_supports("avx512vnni")) isas.push_back(Isa::Avx512Vnni);
#endif
  return isas;
}

Isa chosen_isa() {
  std::vector<Isa> isas = available_isas();
  const char* cap = std::getenv("ULNA_ISA");
  if (cap == nullptr || *cap == '\0') return isas.back();
  for (std::size_t i = 0; i < kNames.size(); ++i) {
    if (kNames[i] != cap) continue;
    while (isas.back() > static_cast<Isa>(i)) isas.pop_back();
    return isas.back();
  }
  fail("ULNA_ISA is {}, but this build knows portable, avx2, avx512 and avx512vnni", quote(cap));
}

KernelSet kernels_for(Isa isa) {
  KernelSet set;
  if (isa == Isa::Portable) portable::add_all_kernels(set);
#if defined(__x86_64__)
  if (isa == Isa::Avx2) avx2::add_all_kernels(set);
  if (isa >= Isa::Avx512) avx512::add_all_kernels(set);
  if (isa == Isa::Avx512Vnni) avx512vnni::add_int_gemm_kernels(set);
#endif
  return set;
}

}  // namespace ulna::cpu
