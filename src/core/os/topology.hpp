// Which of the processors are fast, and how large their caches are, as sysfs tells it.
// `root` stands for "/", so that a test can bring its own tree.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ulna::os {

/// CPU numbers are below this.
inline constexpr int kMostCpus = 1024;

/// Reads the kernel's notation, such as "0-3,6". The result is sorted and has no repeats.
std::optional<std::vector<int>> parse_cpu_list(std::string_view text);

/// `cpus` without the little cores of a big.LITTLE processor, the slowest first. Middle clusters stay, as do cores
/// that are only somewhat slower, and all of them where sysfs does not say.
std::vector<int> fast_cpus(const std::vector<int>& cpus, const std::string& root = "");

/// In bytes. They are never 0 and never shrink from one level to the next: a small core's sizes stand in for missing
/// or absurd entries.
struct CacheSizes {
  /// The first-level data cache.
  std::int64_t l1;
  /// One core's share of the second level.
  std::int64_t l2;
  /// The whole last level, which is the second if there is no third.
  std::int64_t l3;

  bool operator==(const CacheSizes&) const = default;
};

CacheSizes cache_sizes_of(int cpu, const std::string& root = "");

/// Those of the slowest CPU that runs networks by default. Read once.
CacheSizes cache_sizes();

}  // namespace ulna::os
