#pragma once

#include <string>

#include "core/arithmetic.hpp"

namespace ulna::opencl {

/// What lowering needs to know of a device.
struct DeviceFacts {
  std::string name;
  Index compute_units = 1;
  /// Work-items. Work-groups have one axis, so this also obeys the limit for that axis.
  Index largest_group = 1;
  /// In bytes.
  Index local_memory = 0;
  Index largest_allocation = 0;
  Index most_argument_bytes = 1024;
  bool is_gpu = false;
  /// The profile in force.
  bool is_mobile = false;
  /// cl_khr_fp64.
  bool has_doubles = false;
  /// NVIDIA's compute capability times 10, such as 90, if the compiler takes inline PTX. Otherwise 0.
  int ptx = 0;
};

}  // namespace ulna::opencl
