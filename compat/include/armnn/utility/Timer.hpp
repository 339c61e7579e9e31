#pragma once

#include <chrono>
#include <iomanip>

#include "armnn/Types.hpp"

namespace armnn {

inline HighResolutionClock GetTimeNow() { return HighResolutionClock::clock::now(); }

inline std::chrono::duration<double, std::milli> GetTimeDuration(HighResolutionClock since) {
  return GetTimeNow() - since;
}

}  // namespace armnn
