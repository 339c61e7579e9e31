#include "core/thread_pool.hpp"

#include <latch>
#include <numeric>
#include <set>
#include <thread>

#include "support/fake_sysfs.hpp"
#include "support/harness.hpp"

namespace ulna::test {
namespace {

using Cpus = std::vector<int>;
using namespace std::chrono_literals;

/// What `ask` says on each of the team's threads.
template <class Ask>
auto on_each_thread(const Team& team, const Ask& ask) {
  std::vector<decltype(ask())> answers(team.size());
  std::latch all_here(team.size());
  team.run(team.size(), [&](Index, int thread) {
    answers[thread] = ask();
    all_here.arrive_and_wait();
  });
  return answers;
}

/// How often the thread has left a CPU, or nothing while it wants one.
std::optional<std::string> switches_if_asleep(pid_t thread) {
  std::ifstream status(fmt::format("/proc/self/task/{}/status", thread));
  std::string switches;
  for (std::string line; std::getline(status, line);) {
    if (line.starts_with("State:") && !line.ends_with("(sleeping)")) return std::nullopt;
    if (line.find("ctxt_switches") != std::string::npos) switches += line;
  }
  return switches.empty() ? std::nullopt : std::optional(switches);
}

TEST(ThreadPool, RunsEachTaskOnceWhetherWorkersSpinOrSleep) {
  ThreadPool pool(4);
  const Team team(pool);
  for (int job = 0; job < 2000; ++job) {
    std::vector<std::atomic<int>> calls(job % 37);
    team.run(std::ssize(calls), [&](Index index, int thread) { calls[index] += thread < team.size() ? 1 : 100; });
    ASSERT_EQ(std::count(calls.begin(), calls.end(), 1), std::ssize(calls));
    if (job % 200 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
}

/// The threads that take part in a job whose tasks each wait until `count` threads are there.
std::set<int> threads_that_join(const Team& team, int count) {
  std::mutex mutex;
  std::set<int> threads;
  const auto joined = [&](int thread) {
    const std::scoped_lock lock(mutex);
    threads.insert(thread);
    return std::ssize(threads);
  };
  team.run(100, [&](Index, int thread) {
    do {
      std::this_thread::sleep_for(200us);
    } while (joined(thread) < count);
  });
  return threads;
}

TEST(ThreadPool, CallersSplitTheWorkersAndGetThemBack) {
  using Threads = std::set<int>;
  ThreadPool pool(6);
  const Team first(pool);
  {
    const Team second(pool);
    EXPECT_EQ(threads_that_join(first, 3), (Threads{0, 1, 3}));
    EXPECT_EQ(threads_that_join(second, 3), (Threads{0, 2, 4}));
    const std::array<Team, 5> more = {Team(pool), Team(pool), Team(pool), Team(pool), Team(pool)};
    EXPECT_EQ(threads_that_join(first, 1), Threads{0}) << "the callers alone fill the pool";
    EXPECT_EQ(threads_that_join(more.back(), 1), Threads{0}) << "it has no seat";
  }
  EXPECT_EQ(threads_that_join(first, 6).size(), 6);
}

TEST(ThreadPool, SpareCpusKeepWorkersBusyBesideCallers) {
  using Threads = std::set<int>;
  ThreadPool pool({.size = 3, .room = 4});
  const std::array<Team, 2> two = {Team(pool), Team(pool)};
  EXPECT_EQ(threads_that_join(two[1], 2), (Threads{0, 2}));
  const Team third(pool);
  for (const Team* team : {&two[0], &two[1], &third})
    EXPECT_EQ(threads_that_join(*team, 2), (Threads{0, 1})) << "the one worker that is left serves all";
  EXPECT_EQ(plan_threads(2).room, plan_threads().size);
}

TEST(ThreadPool, RunsEachTaskOnceWhileCallersComeAndGo) {
  ThreadPool pool(5);
  std::vector<std::jthread> callers(4);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      for (int job = 0; job < 3000; ++job) {
        const Team team(pool);
        // Not atomic, so that the sanitizer sees it if two threads have one number, or a result is not published.
        std::vector<int> calls(job % 37);
        std::vector<Index> by_thread(team.size());
        team.run(std::ssize(calls), [&](Index index, int thread) { ++calls[index], ++by_thread.at(thread); });
        ASSERT_EQ(std::ranges::count(calls, 1), std::ssize(calls));
        ASSERT_EQ(std::reduce(by_thread.begin(), by_thread.end()), std::ssize(calls));
        if (job % 500 == 0) std::this_thread::sleep_for(2ms);
      }
    });
  }
}

TEST(ThreadPool, IdleWorkersSleepUntilThereIsWork) {
  ThreadPool pool(3);
  for (int job = 0; job < 2; ++job) {
    const std::vector<pid_t> threads = on_each_thread(Team(pool), gettid);
    for (const pid_t worker : {threads[1], threads[2]}) {
      // A slow machine only needs more tries. A worker that spins or polls fails every one.
      bool slept = false;
      for (int tries = 0; tries < 1000 && !slept; ++tries) {
        const auto before = switches_if_asleep(worker);
        std::this_thread::sleep_for(30ms);
        slept = before && before == switches_if_asleep(worker);
      }
      ASSERT_TRUE(slept);
    }
  }
}

TEST(ThreadPlan, FollowsTheAffinityMask) {
  const os::Confinement one(Cpus{os::allowed_cpus().back()});
  EXPECT_EQ(plan_threads().size, 1);
}

TEST(ThreadPlan, KeepsWorkersOffLittleCoresUnlessTheyAreNeeded) {
  const Cpus all = os::allowed_cpus();
  if (all.size() < 2) GTEST_SKIP() << "this process has one CPU";
  const Cpus big(all.begin() + 1, all.end());
  const FakeSysfs sysfs;
  for (const int cpu : all) sysfs.write(cpu, "cpu_capacity", cpu == all[0] ? "400" : "1024");
  ThreadPlan plan = plan_threads(0, {}, sysfs.root());
  EXPECT_EQ(plan.size, std::ssize(big));
  EXPECT_EQ(plan_threads(static_cast<int>(all.size()), {}, sysfs.root()).cpus, Cpus{});
  EXPECT_EQ(plan_threads(0, all, sysfs.root()).size, std::ssize(all));
  plan.size = 2;
  ThreadPool pool(plan);
  EXPECT_EQ(on_each_thread(Team(pool), os::allowed_cpus), (std::vector{all, big}));
}

TEST(ThreadPlan, PinsThreadsToChosenCpusAndReleasesTheCaller) {
  const Cpus all = os::allowed_cpus();
  if (all.size() < 2) GTEST_SKIP() << "this process has one CPU";
  const Cpus first = {all.front()};
  const Cpus last = {all.back()};
  const Cpus both = {all.front(), all.back()};
  const struct {
    int threads;
    Cpus chosen;
    std::vector<Cpus> want;
  } cases[] = {
      {2, {last[0], first[0], last[0]}, {first, last}},
      {3, both, {both, both, both}},
      {0, last, {last}},
      {2, last, {last, last}},
  };
  // The caller's own mask need not hold the chosen CPUs.
  const os::Confinement caller(first);
  for (const auto& c : cases) {
    ThreadPool pool(plan_threads(c.threads, c.chosen));
    EXPECT_EQ(on_each_thread(Team(pool), os::allowed_cpus), c.want);
    EXPECT_EQ(os::allowed_cpus(), first);
  }
}

TEST(ThreadPlan, ARunLeavesTheCallersAffinityAsItWas) {
  const Cpus all = os::allowed_cpus();
  Net net;
  const Model model = net.model({net.input({2})});
  const Program program = compile(model, {.cpus = {all.back()}});
  EXPECT_EQ(program.threads(), 1);
  Runner(program).run(net.inputs);
  EXPECT_EQ(os::allowed_cpus(), all);
  for (const int bad : {-1, os::kMostCpus - 1, os::kMostCpus, INT32_MAX}) {
    for (const Cpus& cpus : {Cpus{bad}, Cpus{all[0], bad}})
      EXPECT_TRUE(error_of([&] { compile(model, {.cpus = cpus}); }).starts_with(fmt::format("CPU {} is missing", bad)));
  }
  EXPECT_EQ(os::allowed_cpus(), all);
}

}  // namespace
}  // namespace ulna::test
