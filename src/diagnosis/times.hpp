#pragma once

#include <algorithm>

#include "ulna/profile.hpp"

namespace ulna::diagnosis {

/// Of at least one time. Leaves them sorted.
inline double sort_for_median(std::span<double> times) {
  std::ranges::sort(times);
  return (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
}

/// Of all the nodes.
inline double sum_of_ms(const Profile& profile) {
  double ms = 0;
  for (const Profile::Node& node : profile.nodes) ms += node.ms;
  return ms;
}

}  // namespace ulna::diagnosis
