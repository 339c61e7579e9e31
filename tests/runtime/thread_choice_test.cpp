#include "runtime/thread_choice.hpp"

#include "support/layers.hpp"

namespace ulna::test {
namespace {

constexpr int kRound = 2 * ThreadChoice::kTrialRuns + ThreadChoice::kSettledRuns;

TEST(ThreadChoice, SettlesOnTheQuickerWayAndTriesAgain) {
  const struct {
    int shared_us, alone_us, runs, runs_alone;
  } rounds[] = {
      {100, 250, kRound + 4, ThreadChoice::kTrialRuns + 4},
      {110, 100, kRound + 10, kRound + 10 - ThreadChoice::kTrialRuns},
      {5000, 90, kRound - ThreadChoice::kTrialRuns, 0},
      {600, 500, kRound + 2, kRound + 2 - ThreadChoice::kTrialRuns},
  };
  ThreadChoice choice;
  for (const auto& round : rounds) {
    int alone = 0;
    for (int run = 0; run < round.runs; ++run) {
      alone += choice.works_alone() ? 1 : 0;
      // The first run is cold.
      const int time = run == 0 ? 90000 : choice.works_alone() ? round.alone_us : round.shared_us;
      choice.record(std::chrono::microseconds(time));
    }
    EXPECT_EQ(alone, round.runs_alone) << round.shared_us << " against " << round.alone_us;
  }
}

TEST(ThreadChoice, ChangesNoResult) {
  Net net;
  const Model model = net.model({conv(net, conv(net, net.input({1, 24, 24, 8}), 16, 3), 24)});
  Runner runner(compile(model, {.threads = 3}));
  const Tensor first = runner.run(net.inputs)[0];
  for (int run = 0; run < 3 * ThreadChoice::kTrialRuns; ++run)
    ASSERT_TRUE(is_close(runner.run(net.inputs)[0], first, {.of_largest = 0})) << "run " << run;
}

}  // namespace
}  // namespace ulna::test
