#pragma once

#include "backends/backend.hpp"
#include "backends/cpu/isa.hpp"

namespace ulna::cpu {

/// "cpu": SIMD kernels on a thread pool. `isa` must be available.
std::unique_ptr<const Backend> make_backend(Isa isa);

}  // namespace ulna::cpu
