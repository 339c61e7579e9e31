#pragma once

#include <chrono>

namespace ulna {

class Stopwatch {
 public:
  /// Since it was made, or since the last `lap_ms`.
  double ms() const { return std::chrono::duration<double, std::milli>(Clock::now() - start_).count(); }
  double lap_ms() {
    const double elapsed = ms();
    start_ = Clock::now();
    return elapsed;
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace ulna
