// The threads of a ThreadPool, and how callers hand them work.
#pragma once

#include <mutex>
#include <thread>

#include "core/buffer.hpp"
#include "core/thread_pool.hpp"

namespace ulna {

/// Each caller takes a seat, which has one job at a time. A worker tells from the set of taken seats alone which seat
/// it serves, or that it sits out, so nothing is handed over when callers come and go.
///
/// A job's `number` is odd while it is open. A worker announces itself in `busy` and only then checks that the job is
/// still open, so the caller never waits for a worker that is asleep or late. Each side stores one of the two and then
/// loads the other, as with a Bedroom's `sleepers`, so nothing weaker than sequential consistency will do. Those
/// accesses also publish the shares and the tasks' results.
class ThreadPool::Workers {
 public:
  using Task = FunctionRef<void(Index, int)>;

  /// The threads start with the first job.
  explicit Workers(const ThreadPlan& plan);
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() { stop(); }

  /// A parent's threads do not exist in this process, so they can be neither joined nor destroyed.
  bool are_of_this_process() const;

  /// Absent if all are taken.
  std::optional<int> take_seat();
  void leave_seat(int seat) { taken_ &= ~(Seats{1} << seat); }
  /// Where a seat's caller should run.
  std::span<const int> cpus_of_caller(int seat) const { return seat == 0 ? cpus_of(0) : plan_.cpus; }
  /// Whether the callers leave room for a worker.
  bool can_help() const;
  void run(int seat, Index count, const Task& task);

 private:
  /// A bit for each.
  using Seats = std::uint64_t;

  struct alignas(kAlignment) Share {
    std::atomic<Index> next{0};
    Index end = 0;
  };

  struct Job {
    alignas(kAlignment) std::atomic<std::uint32_t> number{0};
    const Task* task = nullptr;
    std::vector<Share> shares;
    alignas(kAlignment) std::atomic<int> busy{0};

    void work(int thread);
  };

  struct Bedroom {
    std::atomic<int> sleepers{0};
    std::atomic<std::uint32_t> bell{0};

    /// May return early.
    void sleep_unless(FunctionRef<bool()> has_reason_to_stay_up);
    void ring();
  };

  std::span<const int> cpus_of(int thread) const;
  /// How many workers these callers leave no room for. They are the last ones.
  int crowded_out(Seats taken) const;
  bool sits_out(int thread, Seats taken) const { return thread >= plan_.size - crowded_out(taken); }
  /// Null if there is no caller, or the thread sits out. With fewer workers than callers, each goes round all the seats
  /// as its `looks` count up, since a caller that none served would set the p99.
  Job* job_of(int thread, Seats taken, unsigned looks);
  void start();
  void serve(int thread);
  void stop();

  const ThreadPlan& plan_;
  int room_;
  unsigned generation_;
  std::vector<Job> jobs_;
  std::mutex start_mutex_;
  std::vector<std::thread> threads_;
  std::atomic<bool> has_started_{false};
  std::atomic<bool> stopping_{false};
  alignas(kAlignment) std::atomic<Seats> taken_{0};
  /// Those who wait for a job, and those who sit out, whom a job must not wake.
  alignas(kAlignment) Bedroom idle_;
  Bedroom bench_;
};

}  // namespace ulna
