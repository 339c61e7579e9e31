#include "core/thread_pool.hpp"

#include <algorithm>
#include <chrono>
#include <climits>
#include <system_error>
#include <thread>
#include <vector>

#include "core/buffer.hpp"
#include "core/os/processor.hpp"
#include "core/subnormals.hpp"

namespace ulna {
namespace {

/// Long enough to bridge a serial step, or the gap between two calls in a loop. Waking costs about 50 us.
constexpr std::chrono::microseconds kSpinTime{500};

/// Spins until `done`, and returns false if that takes too long.
template <class Done>
bool spin_until(const Done& done) {
  std::chrono::steady_clock::time_point start;
  for (unsigned spins = 1; !done(); ++spins) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("isb");
#endif
    if (spins % 512 != 0) continue;
    const auto now = std::chrono::steady_clock::now();
    if (spins == 512) start = now;
    if (now - start > kSpinTime) return false;
    std::this_thread::yield();  // The thread that is waited for may share this CPU.
  }
  return true;
}

std::span<const int> cpus_of(const ThreadPlan& plan, int thread) {
  const std::span<const int> all = plan.cpus;
  return plan.is_chosen && std::ssize(all) == plan.size ? all.subspan(thread, 1) : all;
}

void require_usable(const std::vector<int>& cpus) {
  // The caller's own mask is no limit: it leaves out isolated CPUs, which are there to be asked for.
  const os::Confinement trial(cpus);
  const std::vector<int> granted = os::allowed_cpus();
  for (const int cpu : cpus) {
    require(std::ranges::binary_search(granted, cpu),
            "CPU {} is missing, offline or closed to this process. Leave it out of the list of CPUs", cpu);
  }
}

}  // namespace

ThreadPlan plan_threads(int threads, std::vector<int> cpus, const std::string& root) {
  const bool is_chosen = !cpus.empty();
  if (!is_chosen && threads == 1) return {};
  std::size_t allowed = 0;
  if (is_chosen) {
    std::ranges::sort(cpus);
    cpus.erase(std::unique(cpus.begin(), cpus.end()), cpus.end());
    require_usable(cpus);
  } else {
    cpus = os::allowed_cpus();
    allowed = cpus.size();
    cpus = os::fast_cpus(cpus, root);
  }
  const int count = static_cast<int>(cpus.size());
  if (threads == 0) threads = std::min(count, os::cpu_quota(root).value_or(INT_MAX));
  if (!is_chosen && (cpus.size() == allowed || threads > count)) cpus.clear();
  return {threads, std::move(cpus), is_chosen};
}

/// `job_` is odd while a job is open. A worker announces itself in `busy_` and only then checks that the job is still
/// open, so the caller never waits for a worker that is asleep or late. Each side stores one of the two and then loads
/// the other, as with `sleepers_`, so nothing weaker than sequential consistency will do. Those accesses also publish
/// the shares and the tasks' results.
class ThreadPool::Workers {
 public:
  using Task = FunctionRef<void(Index, int)>;

  explicit Workers(const ThreadPlan& plan) : shares_(plan.size) {
    const int size = plan.size;
    threads_.reserve(size - 1);
    try {
      for (int thread = 1; thread < size; ++thread)
        threads_.emplace_back([this, thread, cpus = cpus_of(plan, thread)] { serve(thread, cpus); });
    } catch (const std::system_error& error) {
      stop();
      fail("cannot start {} threads: {}. Ask for fewer", size, error.what());
    }
  }
  Workers(const Workers&) = delete;
  Workers& operator=(const Workers&) = delete;
  ~Workers() { stop(); }

  void run(Index count, const Task& task) {
    const Index size = std::ssize(shares_);
    for (Index thread = 0; thread < size; ++thread) {
      shares_[thread].next.store(ceil_div(count * thread, size), std::memory_order_relaxed);
      shares_[thread].end = ceil_div(count * (thread + 1), size);
    }
    task_ = &task;
    ++job_;
    if (sleepers_ > 0) os::wake_all(job_);
    work(0);
    ++job_;
    while (!spin_until([&] { return busy_ == 0; })) {
    }
  }

 private:
  struct alignas(kAlignment) Share {
    std::atomic<Index> next{0};
    Index end = 0;
  };

  void work(int thread) {
    for (std::size_t i = 0; i < shares_.size(); ++i) {
      Share& share = shares_[(thread + i) % shares_.size()];
      while (share.next.load(std::memory_order_relaxed) < share.end) {
        const Index index = share.next.fetch_add(1, std::memory_order_relaxed);
        if (index < share.end) (*task_)(index, thread);
      }
    }
  }

  void serve(int thread, std::span<const int> cpus) {
    std::optional<os::Confinement> confinement;
    if (!cpus.empty()) confinement.emplace(cpus);
    const FlushSubnormals flush;
    for (std::uint32_t seen = 0; !stopping_;) {
      if (!spin_until([&] { return job_ != seen; })) {
        ++sleepers_;
        while (job_ == seen) os::wait_on(job_, seen);
        --sleepers_;
      }
      seen = job_;
      if (seen % 2 == 0) continue;
      ++busy_;
      if (job_ == seen) work(thread);
      --busy_;
    }
  }

  void stop() {
    stopping_ = true;
    job_ += 2;
    os::wake_all(job_);
    for (std::thread& thread : threads_) thread.join();
  }

  alignas(kAlignment) std::atomic<std::uint32_t> job_{0};
  const Task* task_ = nullptr;
  std::atomic<int> sleepers_{0};
  std::atomic<bool> stopping_{false};
  std::vector<Share> shares_;
  std::vector<std::thread> threads_;
  alignas(kAlignment) std::atomic<int> busy_{0};
};

ThreadPool::ThreadPool(int size) : plan_{size} {}

ThreadPool::ThreadPool(ThreadPlan plan) : plan_(std::move(plan)) {}

ThreadPool::~ThreadPool() { forget_workers_of_parent(); }

void ThreadPool::forget_workers_of_parent() {
  // Those threads do not exist in this process, so they can be neither joined nor destroyed.
  if (workers_generation_ != os::fork_generation()) std::ignore = workers_.release();
  workers_generation_ = os::fork_generation();
}

Team::Team(ThreadPool& pool) {
  // A hold from before a fork belongs to a thread that is gone.
  const unsigned mine = os::fork_generation() + 1;
  if (pool.size() > 1 && pool.holder_.exchange(mine, std::memory_order_acquire) != mine) {
    pool_ = &pool;
    pool.forget_workers_of_parent();
  }
  if (pool.plan_.is_chosen) confinement_.emplace(pool_ != nullptr ? cpus_of(pool.plan_, 0) : pool.plan_.cpus);
}

Team::~Team() {
  if (pool_ != nullptr) pool_->holder_.store(0, std::memory_order_release);
}

void Team::run(Index count, FunctionRef<void(Index, int)> task) const {
  if (pool_ == nullptr || count <= 1) {
    for (Index index = 0; index < count; ++index) task(index, 0);
    return;
  }
  if (!pool_->workers_) pool_->workers_ = std::make_unique<ThreadPool::Workers>(pool_->plan_);
  pool_->workers_->run(count, task);
}

void Team::run_ranges(Index count, Index grain, FunctionRef<void(Index, Index, int)> task) const {
  Index ranges = size() == 1 ? 1 : std::clamp<Index>(count / std::max<Index>(grain, 1), 1, Index{4} * size());
  if (ranges > size()) ranges -= ranges % size();
  if (count == 0) return;
  run(ranges, [&](Index range, int thread) { task(count * range / ranges, count * (range + 1) / ranges, thread); });
}

}  // namespace ulna
