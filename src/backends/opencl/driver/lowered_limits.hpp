// For tests: makes devices look smaller than they are.
#pragma once

#include <limits>

#include "core/arithmetic.hpp"

namespace ulna::opencl {

struct DeviceReport;

struct Limits {
  static constexpr Index kNone = std::numeric_limits<Index>::max();
  Index largest_group = kNone;
  Index local_memory = kNone;
  Index largest_allocation = kNone;
  Index total_memory = kNone;
  /// False makes transfers go as they do on a discrete GPU.
  bool may_share_memory = true;
  Index compute_units = kNone;
  Index most_argument_bytes = kNone;
};

/// Drivers that this thread opens while it lives report these limits, and enforce them.
class LoweredLimits {
 public:
  explicit LoweredLimits(const Limits& limits);
  LoweredLimits(const LoweredLimits&) = delete;
  LoweredLimits& operator=(const LoweredLimits&) = delete;
  ~LoweredLimits();

  static void apply(DeviceReport& device);

 private:
  Limits before_;
};

}  // namespace ulna::opencl
