// Long use must leave memory, threads, mappings and file handles as they were.
#include <malloc.h>

#include <fstream>

#include "api/support.hpp"
#include "opencl/support.hpp"
#include "support/heap.hpp"
#include "support/shared_models.hpp"
#include "support/temporary_folder.hpp"

namespace ulna::test {
namespace {

namespace fs = std::filesystem;

struct Holdings {
  Holdings() {
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) mapped_files += line.find(" /") != std::string::npos ? 1 : 0;
  }

  static Index entries_of(const char* folder) { return std::distance(fs::directory_iterator(folder), {}); }

  Index own_bytes = heap::live_bytes();
  /// With what libraries take, and what malloc keeps at hand.
  Index heap_bytes = static_cast<Index>(mallinfo2().uordblks + mallinfo2().hblkhd);
  Index threads = entries_of("/proc/self/task");
  Index handles = entries_of("/proc/self/fd");
  Index mapped_files = 0;
};

/// The first rounds fill caches, and let threads start.
void expect_flat(Index rounds, Index slack, FunctionRef<void(Index round)> work) {
  constexpr Index kFirstRounds = 100;
  for (Index round = 0; round < kFirstRounds; ++round) work(round);
  const Holdings before;
  for (Index round = kFirstRounds; round < kFirstRounds + rounds; ++round) work(round);
  const Holdings after;
  EXPECT_LE(after.own_bytes, before.own_bytes + slack);
  // A thread's cache in glibc's malloc keeps up to 7 freed blocks of each of 64 sizes, which count as in use.
  constexpr Index kThreadCache = 240 << 10;
  EXPECT_LE(after.heap_bytes, before.heap_bytes + slack + kThreadCache);
  EXPECT_LE(after.threads, before.threads + 1);  // One that has been joined is listed for a moment longer.
  EXPECT_EQ(after.handles, before.handles);
  EXPECT_EQ(after.mapped_files, before.mapped_files);
}

/// Less than any leak of each round would add.
constexpr Index kSlack = 8 << 10;

TEST(Steady, OverAMillionRuns) {
  ULNA_SKIP_UNLESS_HEAP_IS_WATCHED();
  Runner runner(compile(dense_layers(8), {.threads = 2}));
  Random random(1);
  // More shapes than there are plans, and one that is refused.
  std::vector<std::vector<Tensor>> inputs;
  for (Index rows = 1; rows <= 50; ++rows) inputs.push_back({random.reals({rows, 8}, -1, 1)});
  const std::vector<Tensor> unfit = {random.reals({1, 7}, -1, 1)};
  const std::vector<double> wanted = reals_of(runner.run(inputs[0])[0]);
  expect_flat(1'000'000, kSlack, [&](Index round) {
    const Index turn = round % 10'000;
    if (turn < 100) runner.run(inputs[turn % 50]);
    if (turn == 50) {
      ASSERT_THROW(runner.run(unfit), Error);
    }
    ASSERT_EQ(reals_of(runner.run(inputs[0])[0]), wanted);
  });
}

void expect_flat_over_loads(Index rounds, Index slack, Options options) {
  const TemporaryFolder cache;
  options.cache = cache.path;
  const std::array paths = {kShared / "models/mnist-opset8/model.onnx", kShared / "armnn/uint8-cnn/model.armnn",
                            kShared / "models/dtln-lstm-int8/model.tflite"};
  expect_flat(rounds, slack, [&](Index round) {
    const fs::path& path = paths[round % paths.size()];
    Runner(compile(load(path), options)).run(inputs_in(path.parent_path()));
    ASSERT_THROW(load(path.parent_path() / "case.json"), Error);
  });
  EXPECT_FALSE(fs::is_empty(cache.path));
}

TEST(Steady, OverAThousandLoads) {
  ULNA_SKIP_UNLESS_HEAP_IS_WATCHED();
  ULNA_SKIP_WITHOUT_SHARED_MODELS();
  expect_flat_over_loads(1000, kSlack, {.threads = 4});
}

using SteadyOpenCl = OpenCl;

TEST_F(SteadyOpenCl, OverManyRuns) {
  ULNA_SKIP_UNLESS_HEAP_IS_WATCHED();
  Runner runner(compile(dense_layers(8), opencl_options()));
  const std::vector<Tensor> inputs = {Random(1).reals({2, 8}, -1, 1)};
  expect_flat(static_cast<Index>(seed_count(10'000)), kSlack, [&](Index) { runner.run(inputs); });
}

}  // namespace
}  // namespace ulna::test
