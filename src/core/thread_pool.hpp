#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/arithmetic.hpp"
#include "core/function_ref.hpp"
#include "core/os/affinity.hpp"

namespace ulna {

/// How many threads a pool has, and where they run.
struct ThreadPlan {
  /// Counts the caller.
  int size = 1;
  /// Empty leaves it to the system.
  std::vector<int> cpus = {};
  /// Whether the user chose the CPUs. Then callers keep to them too while they work, and if there is one for each
  /// thread, each thread has its own: the system balances no load between isolated CPUs.
  bool is_chosen = false;
};

/// Makes sense of Options::threads and Options::cpus. By default there is a thread for each fast CPU of the affinity
/// mask, within the container's quota. `root` stands for "/".
ThreadPlan plan_threads(int threads = 0, std::vector<int> cpus = {}, const std::string& root = "");

/// Worker threads that start on first use, and again after `fork`. They spin briefly between jobs, then sleep.
/// Subnormals are flushed on them.
class ThreadPool {
 public:
  /// `size` counts the caller.
  explicit ThreadPool(int size);
  explicit ThreadPool(ThreadPlan plan);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int size() const { return plan_.size; }

 private:
  friend class Team;
  class Workers;
  void forget_workers_of_parent();

  ThreadPlan plan_;
  std::unique_ptr<Workers> workers_;
  unsigned workers_generation_ = 0;
  /// 0 when free, else 1 more than the fork generation of the Team that holds it.
  std::atomic<unsigned> holder_{0};
};

/// One caller's hold on a pool. A caller that finds the pool taken works alone.
class Team {
 public:
  /// Alone.
  Team() = default;
  explicit Team(ThreadPool& pool);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  int size() const { return pool_ != nullptr ? pool_->size() : 1; }

  /// Calls `task` once for each index below `count`, with the number of the thread that runs it. It must not throw.
  /// Each thread starts on its own stretch of indices, so that it tends to meet the same rows from layer to layer,
  /// and then helps the others.
  void run(Index count, FunctionRef<void(Index index, int thread)> task) const;

  /// Cuts 0 to `count` into ranges of at least `grain`, a few for each thread.
  void run_ranges(Index count, Index grain, FunctionRef<void(Index first, Index last, int thread)> task) const;

 private:
  ThreadPool* pool_ = nullptr;
  std::optional<os::Confinement> confinement_;
};

}  // namespace ulna
