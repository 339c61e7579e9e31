#include "backends/opencl/driver/lowered_limits.hpp"

#include <algorithm>
#include <utility>

#include "backends/opencl/driver/device_choice.hpp"

namespace ulna::opencl {
namespace {

thread_local Limits current;

}  // namespace

LoweredLimits::LoweredLimits(const Limits& limits) : before_(std::exchange(current, limits)) {}

LoweredLimits::~LoweredLimits() { current = before_; }

void LoweredLimits::apply(DeviceReport& device) {
  device.largest_group = std::min(device.largest_group, current.largest_group);
  device.local_memory = std::min(device.local_memory, current.local_memory);
  device.largest_allocation = std::min(device.largest_allocation, current.largest_allocation);
  device.total_memory = std::min(device.total_memory, current.total_memory);
  device.shares_memory = device.shares_memory && current.may_share_memory;
  device.compute_units = std::min(device.compute_units, current.compute_units);
  device.most_argument_bytes = std::min(device.most_argument_bytes, current.most_argument_bytes);
}

}  // namespace ulna::opencl
