#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "backends/cpu/kernels/kernel_set.hpp"
#include "ulna/precision.hpp"

namespace ulna::cpu {

/// The instruction sets that kernels are compiled for, each architecture's slowest first.
enum class Isa : std::uint8_t { Portable, Avx2, AvxVnni, Avx512, Avx512Vnni, Avx512Bf16, Amx, Neon, NeonDot, NeonI8mm };

std::string_view name_of(Isa isa);

/// Those that this build has, the slowest first.
std::vector<Isa> built_isas();

/// Those that this build has and this CPU runs, the slowest first.
std::vector<Isa> available_isas();

/// The fastest available one that the environment variable ULNA_ISA allows.
Isa chosen_isa();

/// `isa` must be available.
KernelSet kernels_for(Isa isa, Precision precision = Precision::Float32);

}  // namespace ulna::cpu
