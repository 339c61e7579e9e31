#include "core/budget.hpp"

#include <algorithm>
#include <utility>

#include "core/limits.hpp"
#include "core/os/clock.hpp"
#include "core/os/memory.hpp"
#include "core/shortage.hpp"

namespace ulna {
namespace {

thread_local EnforceLimits* current_call = nullptr;

void require_range(std::string_view name, Index value, Index lowest, Index highest) {
  require(value >= lowest, "the limit {} is {}, but must be at least {}", name, value, lowest);
  require(value <= highest, "the limit {} is {}, but must be at most {}", name, value, highest);
}

Index memory_limit(const Limits& limits) {
  static const Index machines = os::memory_size();
  return limits.memory_bytes > 0 ? limits.memory_bytes : machines;
}

}  // namespace

Budget::Budget(const Limits& chosen) : limits(chosen) {
  require_range("tensor_bytes", limits.tensor_bytes, 1, INT64_MAX);
  require_range("memory_bytes", limits.memory_bytes, 0, INT64_MAX);
  require_range("nodes", limits.nodes, 1, INT64_MAX);
  require_range("rank", limits.rank, 0, kMaxRank);
  require_range("nesting", limits.nesting, 0, kMaxNesting);
  require_range("loop_trips", limits.loop_trips, 0, INT64_MAX);
  require(limits.seconds > 0, "the limit seconds is {}, but must be above 0", limits.seconds);
}

Deadline Deadline::after(double seconds) {
  constexpr double kForEver = 1e12;
  // The clock may be behind by a tick, which must not count against a short limit.
  constexpr Index kLongestTickMs = 10;
  Deadline deadline;
  deadline.seconds_ = seconds;
  deadline.end_ms_ = os::coarse_ms() + kLongestTickMs + static_cast<Index>(1000 * std::min(seconds, kForEver));
  return deadline;
}

bool Deadline::has_passed() const { return end_ms_ != INT64_MAX && os::coarse_ms() > end_ms_; }

void Deadline::check() const {
  if (has_passed())
    fail("it has not ended within the limit of {} s. {}", seconds_, how_to_raise("--max-seconds", "seconds"));
}

EnforceLimits::EnforceLimits(const std::shared_ptr<Budget>& shared)
    : budget(shared), deadline(Deadline::after(shared->limits.seconds)), outer_(std::exchange(current_call, this)) {}

EnforceLimits::~EnforceLimits() { current_call = outer_; }

EnforceLimits* EnforceLimits::current() { return current_call; }

MemoryCharge::MemoryCharge(Index bytes) {
  if (current_call == nullptr) return;
  Budget& budget = *current_call->budget;
  const Index limit = memory_limit(budget.limits);
  Index held = budget.held_bytes;
  do {
    if (bytes > limit - held) {
      refuse_memory(bytes, fmt::format(": {} are in use, and the limit is {}{}. {}", held, limit,
                                       budget.limits.memory_bytes > 0 ? "" : ", all that there is",
                                       how_to_raise("--max-memory", "memory_bytes")));
    }
  } while (!budget.held_bytes.compare_exchange_weak(held, held + bytes));
  budget_ = current_call->budget;
  bytes_ = bytes;
}

MemoryCharge& MemoryCharge::operator=(MemoryCharge other) noexcept {
  std::swap(budget_, other.budget_);
  std::swap(bytes_, other.bytes_);
  return *this;
}

MemoryCharge::~MemoryCharge() {
  if (budget_) budget_->held_bytes -= bytes_;
}

const Limits& current_limits() {
  static constexpr Limits kDefaults;
  return current_call != nullptr ? current_call->budget->limits : kDefaults;
}

void check_tensor_bytes(Index bytes) {
  if (current_call != nullptr && bytes > current_limits().tensor_bytes) {
    fail("a tensor of {} bytes is past the limit of {}. {}", bytes, current_limits().tensor_bytes,
         how_to_raise("--max-tensor", "tensor_bytes"));
  }
}

void check_room(Index count, Index bytes_each) {
  constexpr Index kWorthAsking = 1 << 16;
  const Index bytes = checked_mul(count, bytes_each);
  if (bytes < kWorthAsking) return;
  const MemoryCharge trial(bytes);
}

void check_rank(Index rank) {
  if (rank > current_limits().rank) {
    fail("a tensor of rank {} is past the limit of {}. {}", rank, current_limits().rank,
         how_to_raise("--max-rank", "rank"));
  }
}

void check_nesting(Index depth, std::string_view what) {
  if (depth > current_limits().nesting) {
    fail("{} are nested more than {} deep, which is the limit. {}", what, current_limits().nesting,
         how_to_raise("--max-nesting", "nesting"));
  }
}

void check_time() {
  if (current_call != nullptr) current_call->deadline.check();
}

void count_node() {
  if (current_call != nullptr && ++current_call->nodes > current_limits().nodes)
    fail("the model is past the limit of {} nodes. {}", current_limits().nodes, how_to_raise("--max-nodes", "nodes"));
}

void count_loop_trip() {
  if (current_call != nullptr && ++current_call->loop_trips > current_limits().loop_trips) {
    fail("the loop has not ended after the limit of {} trips in a run. {}", current_limits().loop_trips,
         how_to_raise("--max-trips", "loop_trips"));
  }
}

std::string how_to_raise(std::string_view flag, std::string_view field) {
  return fmt::format("If the model and its inputs are sound, raise {} (Limits::{})", flag, field);
}

}  // namespace ulna
