#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/arithmetic.hpp"
#include "core/budget.hpp"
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
  /// How many callers and workers may be busy at once, if that is more than `size`: the CPUs that there are for them.
  int room = 0;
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
  /// Those of this process.
  Workers& workers();

  ThreadPlan plan_;
  /// Owned, unless they are a parent process's.
  std::atomic<Workers*> workers_{nullptr};
};

/// One caller's share of a pool. A lone caller has all the workers. Several callers split as many of them as there is
/// room for beside themselves, which may be none.
class Team {
 public:
  /// Alone, and with no deadline, so that a task may use one.
  Team() = default;
  /// Alone, for work that is not worth sharing.
  explicit Team(const Deadline& deadline) : deadline_(deadline) {}
  /// Keeps to the deadline of the call that this thread is in.
  explicit Team(ThreadPool& pool);
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;
  ~Team();

  /// The numbers of its threads are below this.
  int size() const { return size_; }
  const Deadline& deadline() const { return deadline_; }

  /// Calls `task` once for each index below `count`, with the number of the thread that runs it. It must not throw.
  /// Each thread starts on its own stretch of indices, so that it tends to meet the same rows from layer to layer,
  /// and then helps the others. Past the deadline, tasks are left out and this throws.
  void run(Index count, FunctionRef<void(Index index, int thread)> task) const;

  /// Cuts 0 to `count` into ranges of at least `grain`, a few for each thread.
  void run_ranges(Index count, Index grain, FunctionRef<void(Index first, Index last, int thread)> task) const;

  /// For a task that may be long. Once this says yes, the task may return unfinished, since `run` will throw.
  bool is_late() const;

 private:
  ThreadPool::Workers* workers_ = nullptr;
  int seat_ = 0;
  int size_ = 1;
  std::optional<os::Confinement> confinement_;
  Deadline deadline_;
  mutable std::atomic<bool> was_late_{false};
};

}  // namespace ulna
