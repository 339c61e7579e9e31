#include "backends/cpu/isa.hpp"

#include <fmt/format.h>

#include <array>
#include <cstdlib>

#include "core/error.hpp"
#include "core/os/arm_features.hpp"
#include "core/os/matrix_tiles.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace ulna::cpu {

// These are kernels/families.hpp, once for each instruction set.
namespace portable {
void add_all_kernels(KernelSet& set);
}
namespace avx2 {
void add_all_kernels(KernelSet& set);
}
namespace avxvnni {
void add_int_gemm_kernels(KernelSet& set);
}
namespace avx512 {
void add_all_kernels(KernelSet& set);
}
namespace avx512vnni {
void add_int_gemm_kernels(KernelSet& set);
}
namespace avx512bf16 {
void add_bfloat_gemm_kernels(KernelSet& set);
}
namespace amx {
void add_matrix_tiles(KernelSet& set);
}
namespace neon {
void add_all_kernels(KernelSet& set);
}
namespace neondot {
void add_int_gemm_kernels(KernelSet& set);
}
namespace neoni8mm {
void add_int_gemm_kernels(KernelSet& set);
}
namespace neonfp16 {
void add_half_gemm_kernels(KernelSet& set);
}
namespace neonbf16 {
void add_bfloat_gemm_kernels(KernelSet& set);
}

namespace {

constexpr std::array<std::string_view, 10> kNames = {"portable",   "avx2", "avxvnni", "avx512",  "avx512vnni",
                                                     "avx512bf16", "amx",  "neon",    "neondot", "neoni8mm"};

#if defined(__x86_64__)
struct Leaf {
  unsigned eax, ebx, ecx, edx;
};

/// A bit of CPUID's leaf 7, for the features that clang's __builtin_cpu_supports does not know.
bool has_feature(unsigned subleaf, unsigned Leaf::* word, int bit) {
  Leaf leaf{};
  __get_cpuid_count(7, subleaf, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
  return (leaf.*word >> bit & 1) != 0;
}
#endif

}  // namespace

std::string_view name_of(Isa isa) { return kNames.at(static_cast<std::size_t>(isa)); }

std::vector<Isa> built_isas() {
#if defined(__x86_64__)
  return {Isa::Portable, Isa::Avx2, Isa::AvxVnni, Isa::Avx512, Isa::Avx512Vnni, Isa::Avx512Bf16, Isa::Amx};
#elif defined(__aarch64__)
  return {Isa::Portable, Isa::Neon, Isa::NeonDot, Isa::NeonI8mm};
#else
  return {Isa::Portable};
#endif
}

std::vector<Isa> available_isas() {
  std::vector<Isa> isas = {Isa::Portable};
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2")) return isas;
  isas.push_back(Isa::Avx2);
  if (has_feature(1, &Leaf::eax, 4)) isas.push_back(Isa::AvxVnni);
  if (!__builtin_cpu_supports("avx512f") || !__builtin_cpu_supports("avx512bw") ||
      !__builtin_cpu_supports("avx512dq") || !__builtin_cpu_supports("avx512vl")) {
    return isas;
  }
  isas.push_back(Isa::Avx512);
  if (!__builtin_cpu_supports("avx512vnni")) return isas;
  isas.push_back(Isa::Avx512Vnni);
  if (!__builtin_cpu_supports("avx512bf16")) return isas;
  isas.push_back(Isa::Avx512Bf16);
  static const bool has_amx =
      has_feature(0, &Leaf::edx, 22) && has_feature(0, &Leaf::edx, 25) && os::request_matrix_tiles();
  if (has_amx) isas.push_back(Isa::Amx);
#elif defined(__aarch64__)
  isas.push_back(Isa::Neon);
  if (!os::arm_features().dotprod) return isas;
  isas.push_back(Isa::NeonDot);
  if (os::arm_features().i8mm) isas.push_back(Isa::NeonI8mm);
#endif
  return isas;
}

Isa chosen_isa() {
  std::vector<Isa> isas = available_isas();
  const char* cap = std::getenv("ULNA_ISA");
  if (cap == nullptr || *cap == '\0') return isas.back();
  std::string names;
  for (const Isa isa : built_isas()) {
    names += fmt::format("{}{}", names.empty() ? "" : ", ", name_of(isa));
    if (name_of(isa) != cap) continue;
    while (isas.back() > isa) isas.pop_back();
    return isas.back();
  }
  fail("ULNA_ISA is {}, but this build knows {}", quote(cap), names);
}

KernelSet kernels_for(Isa isa, [[maybe_unused]] Precision precision) {
  KernelSet set;
  if (isa == Isa::Portable) portable::add_all_kernels(set);
#if defined(__x86_64__)
  if (isa == Isa::Avx2 || isa == Isa::AvxVnni) avx2::add_all_kernels(set);
  if (isa == Isa::AvxVnni) avxvnni::add_int_gemm_kernels(set);
  if (isa >= Isa::Avx512) avx512::add_all_kernels(set);
  if (isa >= Isa::Avx512Vnni) avx512vnni::add_int_gemm_kernels(set);
  if (isa >= Isa::Avx512Bf16) avx512bf16::add_bfloat_gemm_kernels(set);
  if (isa >= Isa::Amx) amx::add_matrix_tiles(set);
  if (precision != Precision::BFloat16) set.gemm_narrow = {};
#elif defined(__aarch64__)
  if (isa >= Isa::Neon) neon::add_all_kernels(set);
  if (isa == Isa::NeonDot) neondot::add_int_gemm_kernels(set);
  if (isa == Isa::NeonI8mm) neoni8mm::add_int_gemm_kernels(set);
  // Each float type came with one of those, but a kernel may hide it, as Linux does bf16 on some Cortex-A510.
  const os::ArmFeatures features = os::arm_features();
  if (precision == Precision::Float16 && isa >= Isa::NeonDot && features.fp16) neonfp16::add_half_gemm_kernels(set);
  if (precision == Precision::BFloat16 && isa >= Isa::NeonI8mm && features.bf16) neonbf16::add_bfloat_gemm_kernels(set);
#endif
  return set;
}

}  // namespace ulna::cpu
