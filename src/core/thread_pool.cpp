#include "core/thread_pool.hpp"

#include <algorithm>
#include <climits>

#include "core/error.hpp"
#include "core/os/processor.hpp"
#include "core/workers.hpp"

namespace ulna {
namespace {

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
  const int room = std::min(count, os::cpu_quota(root).value_or(INT_MAX));
  if (threads == 0) threads = room;
  if (!is_chosen && (cpus.size() == allowed || threads > count)) cpus.clear();
  return {threads, std::move(cpus), is_chosen, room};
}

ThreadPool::ThreadPool(int size) : plan_{size} {}

ThreadPool::ThreadPool(ThreadPlan plan) : plan_(std::move(plan)) {}

ThreadPool::~ThreadPool() {
  if (workers_ != nullptr && workers_.load()->are_of_this_process()) delete workers_.load();
}

ThreadPool::Workers& ThreadPool::workers() {
  Workers* known = workers_;
  if (known != nullptr && known->are_of_this_process()) return *known;
  auto made = std::make_unique<Workers>(plan_);
  return workers_.compare_exchange_strong(known, made.get()) ? *made.release() : *known;
}

Team::Team(ThreadPool& pool) {
  if (const EnforceLimits* call = EnforceLimits::current()) deadline_ = call->deadline;
  std::span<const int> cpus = pool.plan_.cpus;
  if (pool.size() > 1) {
    ThreadPool::Workers& workers = pool.workers();
    if (const std::optional<int> seat = workers.take_seat()) {
      workers_ = &workers;
      seat_ = *seat;
      size_ = pool.size();
      cpus = workers.cpus_of_caller(seat_);
    }
  }
  if (pool.plan_.is_chosen) confinement_.emplace(cpus);
}

Team::~Team() {
  if (workers_ != nullptr) workers_->leave_seat(seat_);
}

bool Team::is_late() const {
  if (!deadline_.has_passed()) return false;
  was_late_.store(true, std::memory_order_relaxed);
  return true;
}

void Team::run(Index count, FunctionRef<void(Index, int)> task) const {
  const auto run_in_time = [&](Index index, int thread) {
    if (index > 0 && is_late()) return;
    task(index, thread);
  };
  if (workers_ != nullptr && count > 1 && workers_->can_help()) {
    workers_->run(seat_, count, run_in_time);
  } else {
    for (Index index = 0; index < count; ++index) run_in_time(index, 0);
  }
  if (was_late_.load(std::memory_order_relaxed)) deadline_.check();
}

void Team::run_ranges(Index count, Index grain, FunctionRef<void(Index, Index, int)> task) const {
  // Long work is cut finer than the threads need, since the deadline is looked at only between tasks.
  constexpr Index kMostGrains = 32, kMostRanges = 1 << 16;
  const Index grains = count / std::max<Index>(grain, 1);
  const Index for_threads = size() == 1 ? 1 : std::clamp<Index>(grains, 1, Index{4} * size());
  Index ranges = std::max(for_threads, std::min(grains / kMostGrains, kMostRanges));
  if (ranges > size()) ranges -= ranges % size();
  if (count == 0) return;
  run(ranges, [&](Index range, int thread) { task(count * range / ranges, count * (range + 1) / ranges, thread); });
}

}  // namespace ulna
