// Arm NN's backends, and Ulna's that stand for them.
#pragma once

#include <string>
#include <string_view>

#include "armnn/BackendId.hpp"

namespace ulna::compat {

struct BackendNames {
  const char* id;
  const char* ours;
  /// How the profiler's names of steps, and of their kernels' timers, start.
  const char* workload;
  const char* timer;
};

/// Null for one that Ulna lacks.
const BackendNames* names_of(const armnn::BackendId& id);
/// By Ulna's name. What the runtime does itself counts as CpuAcc's.
const BackendNames& names_of_ours(std::string_view backend);

/// Why it cannot run here, or empty if it can. Only to ask for GpuAcc opens OpenCL.
std::string obstacle_of(const armnn::BackendId& id);

}  // namespace ulna::compat
