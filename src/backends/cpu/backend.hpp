#pragma once

#include "backends/backend.hpp"
#include "backends/cpu/isa.hpp"
#include "ulna/ulna.hpp"

namespace ulna::cpu {

/// "cpu": SIMD kernels on a thread pool. `isa` must be available.
std::unique_ptr<const Backend> make_backend(Isa isa, const Options& options);

}  // namespace ulna::cpu
