#include "core/os/topology.hpp"

#include <algorithm>
#include <bitset>
#include <charconv>
#include <fstream>
#include <numeric>

#include "core/os/affinity.hpp"

namespace ulna::os {
namespace {

constexpr std::int64_t kKiB = 1024;
constexpr std::int64_t kMiB = 1024 * kKiB;

std::string folder_of(int cpu, const std::string& root) {
  return root + "/sys/devices/system/cpu/cpu" + std::to_string(cpu);
}

/// Empty if the file is missing.
std::string word_in(const std::string& path) {
  std::string word;
  std::ifstream(path) >> word;
  return word;
}

/// Takes the digits off the front of `text`.
std::optional<std::int64_t> take_number(std::string_view& text) {
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{}) return std::nullopt;
  text.remove_prefix(end - text.data());
  return number;
}

bool take(std::string_view& text, char mark) {
  if (!text.starts_with(mark)) return false;
  text.remove_prefix(1);
  return true;
}

/// Reads the like of "1024" and "32K". Anything else gives 0.
std::int64_t amount_in(const std::string& path) {
  const std::string word = word_in(path);
  std::string_view text = word;
  const std::int64_t number = take_number(text).value_or(0);
  if (text == "K") return number * kKiB;
  if (text == "M") return number * kMiB;
  return text.empty() ? number : 0;
}

std::int64_t cpus_listed_in(const std::string& path) {
  return std::ssize(parse_cpu_list(word_in(path)).value_or(std::vector<int>{0}));
}

/// One number for each CPU, or none if some CPU lacks it or all have the same.
std::vector<std::int64_t> differing(const std::vector<int>& cpus, const std::string& root, const char* file) {
  std::vector<std::int64_t> amounts;
  for (const int cpu : cpus) {
    amounts.push_back(amount_in(folder_of(cpu, root) + file));
    if (amounts.back() == 0) return {};
  }
  if (std::ranges::adjacent_find(amounts, std::not_equal_to<>()) == amounts.end()) return {};
  return amounts;
}

}  // namespace

std::optional<std::vector<int>> parse_cpu_list(std::string_view text) {
  std::bitset<kMostCpus> listed;
  do {
    const auto first = take_number(text);
    const auto last = take(text, '-') ? take_number(text) : first;
    if (!first || !last || *first > *last || *last >= kMostCpus) return std::nullopt;
    for (auto cpu = *first; cpu <= *last; ++cpu) listed.set(cpu);
  } while (take(text, ','));
  if (!text.empty()) return std::nullopt;
  std::vector<int> cpus;
  for (int cpu = 0; cpu < kMostCpus; ++cpu) {
    if (listed[cpu]) cpus.push_back(cpu);
  }
  return cpus;
}

std::vector<int> fast_cpus(const std::vector<int>& cpus, const std::string& root) {
  std::vector<std::int64_t> speeds = differing(cpus, root, "/cpu_capacity");
  const bool by_frequency = speeds.empty();
  if (by_frequency) speeds = differing(cpus, root, "/cpufreq/cpuinfo_max_freq");
  if (speeds.empty()) return cpus;

  std::vector<std::size_t> order(cpus.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t i) { return speeds[i]; });
  const std::int64_t slowest = speeds[order.front()];
  const std::int64_t fastest = speeds[order.back()];

  // Arm's little cores have at most about half the capacity of its big ones, and the efficient cores of x86 two thirds
  // and more. Between two Arm designs, though, frequency shows only a small part of the gap.
  const auto design = [&](std::size_t i) {
    return word_in(folder_of(cpus[i], root) + "/regs/identification/midr_el1");
  };
  const int little_percent = by_frequency && design(order.front()) != design(order.back()) ? 90 : 60;
  // Only the slowest cluster can be little. Its cores may be binned a little apart.
  const auto is_little = [&](std::int64_t speed) {
    return 100 * speed < little_percent * fastest && 100 * speed <= 115 * slowest;
  };

  std::vector<int> all;
  std::vector<int> fast;
  std::int64_t all_speed = 0;
  std::int64_t fast_speed = 0;
  for (const std::size_t i : order) {
    all.push_back(cpus[i]);
    all_speed += speeds[i];
    if (is_little(speeds[i])) continue;
    fast.push_back(cpus[i]);
    fast_speed += speeds[i];
  }
  // One big core does not beat seven little ones.
  return 10 * fast_speed >= 3 * all_speed ? fast : all;
}

CacheSizes cache_sizes_of(int cpu, const std::string& root) {
  constexpr int kMostEntries = 8;
  const std::string folder = folder_of(cpu, root);
  CacheSizes sizes = {.l1 = 32 * kKiB, .l2 = 256 * kKiB, .l3 = 0};
  for (int index = 0; index < kMostEntries; ++index) {
    const std::string cache = folder + "/cache/index" + std::to_string(index);
    const std::int64_t size = amount_in(cache + "/size");
    if (size == 0 || word_in(cache + "/type") == "Instruction") continue;
    const std::int64_t level = amount_in(cache + "/level");
    if (level == 1 && size >= 8 * kKiB && size <= 512 * kKiB) sizes.l1 = size;
    if (level == 2 && size >= 64 * kKiB && size <= 64 * kMiB) {
      const std::int64_t cores =
          cpus_listed_in(cache + "/shared_cpu_list") / cpus_listed_in(folder + "/topology/thread_siblings_list");
      // Some hypervisors say that all the CPUs share it, but no real cluster has more than 8.
      sizes.l2 = std::max(64 * kKiB, cores > 1 && cores <= 8 ? size / cores : size);
      sizes.l3 = std::max(sizes.l3, size);
    }
    if (level == 3 && size >= 256 * kKiB && size <= 2048 * kMiB) sizes.l3 = std::max(sizes.l3, size);
  }
  sizes.l2 = std::max(sizes.l2, sizes.l1);
  sizes.l3 = std::max(sizes.l3, sizes.l2);
  return sizes;
}

CacheSizes cache_sizes() {
  static const CacheSizes sizes = cache_sizes_of(fast_cpus(allowed_cpus()).front());
  return sizes;
}

}  // namespace ulna::os
