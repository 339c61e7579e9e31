#pragma once

#include <array>
#include <chrono>

namespace ulna {

/// Whether a short plan gains from more threads depends on how far apart the cores are, and on whether they have gone
/// to sleep between calls. So it is timed both ways now and then. Results are the same either way.
class ThreadChoice {
 public:
  using Duration = std::chrono::steady_clock::duration;
  /// A trial has so many runs each way, and its verdict holds for so many.
  static constexpr int kTrialRuns = 7;
  static constexpr int kSettledRuns = 1000;
  /// A plan that takes longer than this is never tried alone.
  static constexpr Duration kLongRun = std::chrono::milliseconds(1);
  /// Idle threads spin before they sleep, which slows a core that they share. So much time alone is not counted.
  static constexpr Duration kCooling = std::chrono::milliseconds(1);

  bool works_alone() const { return is_on_trial() ? runs_ >= kTrialRuns : alone_won_; }
  bool is_on_trial() const { return runs_ < 2 * kTrialRuns; }
  /// Call it after each run. The time matters only on trial.
  void record(Duration time);

 private:
  Duration median_from(int first);

  /// With all threads, and then alone.
  std::array<Duration, 2 * std::size_t{kTrialRuns}> times_{};
  int runs_ = 0;
  Duration cooled_{};
  bool alone_won_ = false;
};

}  // namespace ulna
