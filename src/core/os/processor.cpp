#include "core/os/processor.hpp"

#include <linux/futex.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <fstream>

#include "core/arithmetic.hpp"
#include "core/os/control_groups.hpp"

namespace ulna::os {
namespace {

std::optional<int> quota_in(const std::string& folder) {
  Index quota = 0;
  Index period = 0;
  // Without a limit these files hold "max" and -1, which leave the quota at or below 0.
  if (std::ifstream v2(folder + "/cpu.max"); v2) {
    v2 >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::min<Index>(ceil_div(quota, period), INT_MAX));
}

}  // namespace

std::optional<int> cpu_quota(const std::string& root) {
  std::optional<int> tightest;
  for (const std::string& folder : control_groups("cpu", root)) {
    if (const auto quota = quota_in(folder)) tightest = std::min(tightest.value_or(INT_MAX), *quota);
  }
  return tightest;
}

std::string cpu_name() {
  std::ifstream info("/proc/cpuinfo");
  for (std::string line; std::getline(info, line);) {
    const std::size_t colon = line.find(": ");
    // Arm kernels name at most the board.
    const bool names = line.starts_with("model name") || line.starts_with("Model") || line.starts_with("Hardware");
    if (names && colon != std::string::npos) return line.substr(colon + 2);
  }
  return "unnamed CPU";
}

unsigned fork_generation() {
  static std::atomic<unsigned> generation{0};
  [[maybe_unused]] static const int registered = pthread_atfork(nullptr, nullptr, [] { ++generation; });
  return generation.load(std::memory_order_relaxed);
}

void wait_on(const std::atomic<std::uint32_t>& word, std::uint32_t expected) {
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, expected, nullptr, nullptr, 0);
}

void wake_all(const std::atomic<std::uint32_t>& word) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX, nullptr, nullptr, 0);
}

}  // namespace ulna::os
