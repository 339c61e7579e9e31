#include "core/os/topology.hpp"

#include <algorithm>

#include "support/fake_sysfs.hpp"

namespace ulna::test {
namespace {

using Cpus = std::vector<int>;

TEST(Topology, ReadsCpuLists) {
  EXPECT_EQ(os::parse_cpu_list("0-3,6"), (Cpus{0, 1, 2, 3, 6}));
  EXPECT_EQ(os::parse_cpu_list("1023,2-3,3-3"), (Cpus{2, 3, 1023}));
  for (const char* bad : {"", ",", "1,", "-1", "1-", "3-1", "1-2-3", "1 2", "a", "1024", "0-99999999999999999999"}) {
    EXPECT_EQ(os::parse_cpu_list(bad), std::nullopt) << bad;
  }
}

TEST(Topology, DropsLittleCoresAndNoOthers) {
  struct Cluster {
    int count;
    std::string capacity, frequency = {}, design = {};
  };
  const struct {
    const char* why;
    std::vector<Cluster> clusters;
    const char* fast;
    const char* allowed = nullptr;
  } cases[] = {
      {"four little and two big", {{4, "381", "1416000"}, {2, "1024", "1800000"}}, "4-5"},
      {"the big ones first", {{4, "1024"}, {4, "414"}}, "0-3"},
      {"big clusters that are binned apart", {{4, "414"}, {2, "1002"}, {2, "1024"}}, "4-7"},
      {"little clusters that are binned apart", {{2, "379"}, {2, "410"}, {4, "1024"}}, "4-7"},
      {"three clusters", {{4, "325"}, {3, "828"}, {1, "1024"}}, "4-7"},
      {"a slow middle cluster", {{4, "160"}, {2, "498"}, {2, "1024"}}, "4-7"},
      {"no little cluster", {{4, "780"}, {4, "1024"}}, "0-7"},
      {"one big core among seven", {{7, "400"}, {1, "1024"}}, "0-7"},
      {"only little cores allowed", {{4, "381"}, {2, "1024"}}, "1-3", "1-3"},
      {"some of each allowed", {{4, "381"}, {2, "1024"}}, "4", "2-4"},
      {"two designs without capacities", {{4, "", "1800000", "0xd05"}, {4, "", "2400000", "0xd0b"}}, "4-7"},
      {"capacities that say nothing", {{4, "1024", "1416000", "0xd03"}, {2, "1024", "1800000", "0xd08"}}, "4-5"},
      {"one design at two frequencies", {{4, "", "1400000", "0xd03"}, {4, "", "2000000", "0xd03"}}, "0-7"},
      {"favoured cores", {{2, "1024", "5300000"}, {6, "1024", "5100000"}}, "0-7"},
      {"x86 hybrid", {{4, "", "4700000"}, {8, "", "3400000"}}, "0-11"},
      {"x86 hybrid with capacities", {{4, "1024"}, {4, "676"}}, "0-7"},
      {"x86 with a low-power island", {{12, "", "4800000"}, {8, "", "3800000"}, {2, "", "2500000"}}, "0-19"},
      {"one core says nothing", {{1, ""}, {3, "381"}, {2, "1024"}}, "0-5"},
      {"nonsense", {{2, "-5", "fast"}, {2, "99999999999999999999", "0"}}, "0-3"},
      {"no sysfs", {{4, ""}}, "0-3"},
  };
  for (const auto& c : cases) {
    const FakeSysfs sysfs;
    Cpus cpus;
    for (const Cluster& cluster : c.clusters) {
      for (int i = 0; i < cluster.count; ++i) {
        const int cpu = cpus.emplace_back(static_cast<int>(cpus.size()));
        sysfs.write(cpu, "cpu_capacity", cluster.capacity);
        sysfs.write(cpu, "cpufreq/cpuinfo_max_freq", cluster.frequency);
        sysfs.write(cpu, "regs/identification/midr_el1", cluster.design);
      }
    }
    if (c.allowed != nullptr) cpus = os::parse_cpu_list(c.allowed).value_or(Cpus{});
    Cpus fast = os::fast_cpus(cpus, sysfs.root());
    std::ranges::sort(fast);
    EXPECT_EQ(fast, os::parse_cpu_list(c.fast)) << c.why;
  }
}

TEST(Topology, CacheSizesSurviveMissingAndAbsurdEntries) {
  struct Cache {
    std::string level, type, size, shared = {};
  };
  const struct {
    const char* why;
    std::vector<Cache> caches;
    os::CacheSizes kib;
    std::string siblings = {};
  } cases[] = {
      {"two threads of one core share the second level",
       {{"1", "Data", "48K"}, {"1", "Instruction", "32K"}, {"2", "Unified", "2048K", "0,8"}, {"3", "Unified", "30M"}},
       {48, 2048, 30720},
       "0,8"},
      {"a cluster shares the last level", {{"1", "Data", "32K"}, {"2", "Unified", "1024K", "0-3"}}, {32, 256, 1024}},
      {"every CPU is said to share it", {{"2", "Unified", "1024K", "0-63"}}, {32, 1024, 1024}},
      {"levels without sizes", {{"1", "Data", ""}, {"2", "Unified", "", "0-3"}}, {32, 256, 256}},
      {"a gap", {{"", "", ""}, {"2", "", "512K", "none"}}, {32, 512, 512}},
      {"absurd sizes", {{"1", "Data", "0K"}, {"2", "Unified", "4194303M"}, {"3", "Unified", "1K"}}, {32, 256, 256}},
      {"nonsense", {{"1", "Data", "-64K"}, {"two", "Unified", "1M"}, {"3", "Unified", "8X"}}, {32, 256, 256}},
      {"levels that shrink", {{"1", "Data", "128K"}, {"2", "Unified", "64K"}}, {128, 128, 128}},
      {"no sysfs", {}, {32, 256, 256}},
  };
  for (const auto& c : cases) {
    const FakeSysfs sysfs;
    sysfs.write(0, "topology/thread_siblings_list", c.siblings);
    for (std::size_t i = 0; i < c.caches.size(); ++i) {
      const std::string folder = "cache/index" + std::to_string(i);
      sysfs.write(0, folder + "/level", c.caches[i].level);
      sysfs.write(0, folder + "/type", c.caches[i].type);
      sysfs.write(0, folder + "/size", c.caches[i].size);
      sysfs.write(0, folder + "/shared_cpu_list", c.caches[i].shared);
    }
    const os::CacheSizes want = {1024 * c.kib.l1, 1024 * c.kib.l2, 1024 * c.kib.l3};
    EXPECT_EQ(os::cache_sizes_of(0, sysfs.root()), want) << c.why;
  }
  EXPECT_GE(os::cache_sizes().l2, os::cache_sizes().l1);
}

}  // namespace
}  // namespace ulna::test
