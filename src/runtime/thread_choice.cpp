#include "runtime/thread_choice.hpp"

#include <algorithm>

namespace ulna {

ThreadChoice::Duration ThreadChoice::median_from(int first) {
  Duration* const times = times_.data() + first;
  std::nth_element(times, times + kTrialRuns / 2, times + kTrialRuns);
  return times[kTrialRuns / 2];
}

void ThreadChoice::record(Duration time) {
  if (runs_ == kTrialRuns && cooled_ < kCooling) {
    cooled_ += time;
    return;
  }
  if (is_on_trial()) times_[runs_] = time;
  ++runs_;
  if (runs_ == kTrialRuns && median_from(0) > kLongRun) {
    alone_won_ = false;
    runs_ = 2 * kTrialRuns;
  } else if (runs_ == 2 * kTrialRuns) {
    alone_won_ = median_from(kTrialRuns) < median_from(0);
  } else if (runs_ == 2 * kTrialRuns + kSettledRuns) {
    *this = {};
  }
}

}  // namespace ulna
