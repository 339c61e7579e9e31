#include <filesystem>
#include <fstream>

#include "core/os/processor.hpp"
#include "support/harness.hpp"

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

TEST(Processors, FollowAContainersQuota) {
  using Files = std::vector<std::pair<std::string, std::string>>;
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
  const std::filesystem::path root = testing::TempDir() + "ulna-cgroup-" + std::to_string(getpid());
  const auto write = [](const std::filesystem::path& path, const std::string& text) {
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text;
  };
  for (const auto& c : cases) {
    write(root / "proc/self/cgroup", c.groups);
    for (const auto& [name, text] : c.files) write(root / "sys/fs/cgroup" / name, text);
    EXPECT_EQ(os::cpu_quota(root), c.quota) << c.why;
    std::filesystem::remove_all(root);
  }
}

}  // namespace
}  // namespace ulna::test
