#include "core/workers.hpp"

#include <bit>
#include <chrono>
#include <system_error>

#include "core/error.hpp"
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

}  // namespace

void ThreadPool::Workers::Job::work(int thread) {
  for (std::size_t i = 0; i < shares.size(); ++i) {
    Share& share = shares[(thread + i) % shares.size()];
    while (share.next.load(std::memory_order_relaxed) < share.end) {
      const Index index = share.next.fetch_add(1, std::memory_order_relaxed);
      if (index < share.end) (*task)(index, thread);
    }
  }
}

void ThreadPool::Workers::Bedroom::sleep_unless(FunctionRef<bool()> has_reason_to_stay_up) {
  ++sleepers;
  const std::uint32_t rung = bell;
  if (!has_reason_to_stay_up()) os::wait_on(bell, rung);
  --sleepers;
}

void ThreadPool::Workers::Bedroom::ring() {
  ++bell;
  os::wake_all(bell);
}

ThreadPool::Workers::Workers(const ThreadPlan& plan)
    : plan_(plan),
      room_(std::max(plan.size, plan.room)),
      generation_(os::fork_generation()),
      jobs_(std::min(room_, std::numeric_limits<Seats>::digits)) {
  for (Job& job : jobs_) job.shares = std::vector<Share>(plan.size);
}

bool ThreadPool::Workers::are_of_this_process() const { return generation_ == os::fork_generation(); }

std::optional<int> ThreadPool::Workers::take_seat() {
  for (Seats taken = taken_;;) {
    const int seat = std::countr_one(taken);
    if (seat >= std::ssize(jobs_)) return {};
    if (taken_.compare_exchange_weak(taken, taken | Seats{1} << seat)) return seat;
  }
}

bool ThreadPool::Workers::can_help() const { return !sits_out(1, taken_); }

std::span<const int> ThreadPool::Workers::cpus_of(int thread) const {
  const std::span<const int> all = plan_.cpus;
  return plan_.is_chosen && std::ssize(all) == plan_.size ? all.subspan(thread, 1) : all;
}

int ThreadPool::Workers::crowded_out(Seats taken) const {
  return std::max(std::popcount(taken) + plan_.size - 1 - room_, 0);
}

ThreadPool::Workers::Job* ThreadPool::Workers::job_of(int thread, Seats taken, unsigned looks) {
  if (taken == 0 || sits_out(thread, taken)) return nullptr;
  const unsigned callers = std::popcount(taken);
  const bool are_too_few = sits_out(static_cast<int>(callers), taken);
  for (unsigned turn = (thread - 1 + (are_too_few ? looks : 0)) % callers; turn > 0; --turn) taken &= taken - 1;
  return &jobs_[std::countr_zero(taken)];
}

void ThreadPool::Workers::start() {
  const std::scoped_lock lock(start_mutex_);
  try {
    for (int thread = 1 + static_cast<int>(threads_.size()); thread < plan_.size; ++thread)
      threads_.emplace_back([this, thread] { serve(thread); });
  } catch (const std::system_error& error) {
    fail("cannot start {} threads: {}. Ask for fewer", plan_.size, error.what());
  }
  has_started_ = true;
}

void ThreadPool::Workers::run(int seat, Index count, const Task& task) {
  if (!has_started_) start();
  Job& job = jobs_[seat];
  const Index size = plan_.size;
  for (Index thread = 0; thread < size; ++thread) {
    job.shares[thread].next.store(ceil_div(count * thread, size), std::memory_order_relaxed);
    job.shares[thread].end = ceil_div(count * (thread + 1), size);
  }
  job.task = &task;
  ++job.number;
  if (idle_.sleepers > 0) idle_.ring();
  if (const int benched = bench_.sleepers; benched > 0 && benched > crowded_out(taken_)) bench_.ring();
  job.work(0);
  ++job.number;
  while (!spin_until([&] { return job.busy == 0; })) {
  }
}

void ThreadPool::Workers::serve(int thread) {
  std::optional<os::Confinement> confinement;
  if (!plan_.cpus.empty()) confinement.emplace(cpus_of(thread));
  const FlushSubnormals flush;
  // The last job that it has seen open. Callers that come and go without a job must not keep it awake.
  Job* job = nullptr;
  std::uint32_t number = 0;
  unsigned looks = 0;
  const auto finds_job = [&] {
    Job* const next = job_of(thread, taken_, looks++);
    const std::uint32_t next_number = next != nullptr ? next->number.load() : 0;
    if (next_number % 2 == 0 || (next == job && next_number == number)) return false;
    job = next;
    number = next_number;
    return true;
  };
  while (!stopping_) {
    bool has_job = false;
    const auto has_news = [&] { return (has_job = finds_job()) || sits_out(thread, taken_) || stopping_; };
    if (!spin_until(has_news)) idle_.sleep_unless(has_news);
    if (has_job) {
      ++job->busy;
      if (job->number == number) job->work(thread);
      --job->busy;
    } else if (sits_out(thread, taken_)) {
      bench_.sleep_unless([&] { return stopping_ || !sits_out(thread, taken_); });
    }
  }
}

void ThreadPool::Workers::stop() {
  stopping_ = true;
  idle_.ring();
  bench_.ring();
  for (std::thread& thread : threads_) thread.join();
}

}  // namespace ulna
