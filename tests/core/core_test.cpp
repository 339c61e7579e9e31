#include <filesystem>
#include <fstream>

#include "core/os/memory.hpp"
#include "core/os/processor.hpp"
#include "support/harness.hpp"
#include "support/temporary_folder.hpp"

namespace ulna::test {
namespace {

TEST(Half, EveryValueSurvivesARoundTripAndTiesGoToEven) {
  for (int bits = 0; bits < 0x7c00; ++bits) {
    const double value = half_to_float(bits);
    ASSERT_EQ(to_half(value), bits);
    ASSERT_EQ(to_half(-value), bits | 0x8000);
    const double next = bits == 0x7bff ? 65536 : half_to_float(bits + 1);
    ASSERT_EQ(to_half((value + next) / 2), bits + bits % 2);
  }
  EXPECT_EQ(half_to_float(0x3c00), 1);
  EXPECT_EQ(half_to_float(1), 0x1p-24F);
}

TEST(Shape, SizesAreChecked) {
  EXPECT_NE(error_of([] { element_count({Index{1} << 40, Index{1} << 40, 0}); }), "no error");
  EXPECT_NE(error_of([] { Tensor(DType::Int8, {2, -1}); }), "no error");
  EXPECT_NE(error_of([] { Tensor(DType::Int8, {2}).values<float>(); }), "no error");
}

TEST(Shape, BroadcastingKeepsOnlyWhatHoldsForEverySize) {
  const Index n = unknown_dim();
  const Index m = unknown_dim();
  EXPECT_EQ(broadcast({n, 1, m}, {n, m, 5}), (Shape{n, m, 5}));
  const Index either = broadcast({n}, {m})[0];
  EXPECT_TRUE(!is_known(either) && either != n && either != m);
}

using Files = std::vector<std::pair<std::string, std::string>>;

/// What `ask` says of a tree with these control groups, and these files in them.
auto in_container(const std::string& groups, const Files& files, const auto& ask) {
  const TemporaryFolder folder;
  const std::filesystem::path& root = folder.path;
  const auto write = [](const std::filesystem::path& path, const std::string& text) {
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  };
  write(root / "proc/self/cgroup", groups);
  for (const auto& [name, text] : files) write(root / "sys/fs/cgroup" / name, text);
  return ask(root);
}

TEST(Memory, FollowsAContainersLimit) {
  const auto size_in = [](const std::string& groups, const Files& files) {
    return in_container(groups, files, os::memory_size);
  };
  const Index swap = size_in("0::/\n", {{"memory.max", "1"}}) - 1;
  EXPECT_GT(size_in("", {}), swap + (1 << 20));
  EXPECT_EQ(size_in("0::/\n", {{"memory.max", "max"}}), size_in("", {}));
  EXPECT_EQ(size_in("0::/a/b\n", {{"a/b/memory.max", "8192"}, {"a/memory.max", "4096"}}), swap + 4096);
  EXPECT_EQ(size_in("3:memory:/docker/1\n", {{"memory/memory.limit_in_bytes", "8192"}}), swap + 8192);
}

TEST(Processors, FollowAContainersQuota) {
  const struct {
    const char* why;
    std::string groups;
    Files files;
    std::optional<int> quota;
  } cases[] = {
      {"v2, rounded up", "0::/\n", {{"cpu.max", "250000 100000"}}, 3},
      {"v2, no limit", "0::/\n", {{"cpu.max", "max 100000"}}, {}},
      {"v2, a tighter parent", "0::/a/b\n", {{"a/b/cpu.max", "800000 100000"}, {"a/cpu.max", "50000 100000"}}, 1},
      {"v1, mounted at the container's own group",
       "5:cpuset:/x\n4:cpu,cpuacct:/docker/1\n",
       {{"cpu/cpu.cfs_quota_us", "200000"}, {"cpu/cpu.cfs_period_us", "100000"}},
       2},
      {"v1, no limit", "4:cpu:/\n", {{"cpu/cpu.cfs_quota_us", "-1"}, {"cpu/cpu.cfs_period_us", "100000"}}, {}},
      {"no control groups", "", {}, {}},
  };
  for (const auto& c : cases) EXPECT_EQ(in_container(c.groups, c.files, os::cpu_quota), c.quota) << c.why;
}

}  // namespace
}  // namespace ulna::test
