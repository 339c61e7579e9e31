#include "core/os/affinity.hpp"

#include <sched.h>

#include <algorithm>
#include <bit>
#include <thread>

namespace ulna::os {

std::vector<int> allowed_cpus() {
  cpu_set_t mask;
  const bool known = sched_getaffinity(0, sizeof mask, &mask) == 0;
  const int online = known ? 0 : std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
  std::vector<int> cpus;
  for (int cpu = 0; cpu < kMostCpus; ++cpu) {
    if (known ? CPU_ISSET(cpu, &mask) : cpu < online) cpus.push_back(cpu);
  }
  return cpus;
}

Confinement::Confinement(std::span<const int> cpus) {
  cpu_set_t before;
  if (sched_getaffinity(0, sizeof before, &before) != 0) return;
  before_ = std::bit_cast<decltype(before_)>(before);
  cpu_set_t mask;
  CPU_ZERO(&mask);
  for (const int cpu : cpus) CPU_SET(cpu, &mask);
  changed_ = !CPU_EQUAL(&mask, &before) && sched_setaffinity(0, sizeof mask, &mask) == 0;
}

Confinement::~Confinement() {
  if (!changed_) return;
  const auto before = std::bit_cast<cpu_set_t>(before_);
  sched_setaffinity(0, sizeof before, &before);
}

}  // namespace ulna::os
