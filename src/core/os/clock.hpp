#pragma once

#include <cstdint>
#include <ctime>

namespace ulna::os {

/// A steady clock that moves only at the scheduler's ticks, and so is read without asking the hardware.
inline std::int64_t coarse_ms() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return std::int64_t{now.tv_sec} * 1000 + now.tv_nsec / 1'000'000;
}

}  // namespace ulna::os
