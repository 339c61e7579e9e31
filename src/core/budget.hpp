// Holds a model to its Limits. They are a setting of the thread, since importers, rewrites and kernels all spend.
#pragma once

#include <atomic>
#include <memory>
#include <string_view>

#include "core/arithmetic.hpp"
#include "ulna/limits.hpp"

namespace ulna {

/// A Model's limits, and the memory that is held under them. Its Programs and their Runners share it.
struct Budget {
  /// Throws if a limit is out of its range.
  explicit Budget(const Limits& chosen = {});

  const Limits limits;
  std::atomic<Index> held_bytes{0};
};

/// A moment, to within a few milliseconds. Any thread may ask whether it has passed, and that costs nanoseconds.
class Deadline {
 public:
  /// Never.
  Deadline() = default;
  static Deadline after(double seconds);

  bool has_passed() const;
  /// Throws if it has.
  void check() const;

 private:
  double seconds_ = 0;
  Index end_ms_ = INT64_MAX;
};

/// While it lives, this thread makes one call under a budget: a load, a compile or a run. Outside one, nothing is
/// counted or timed.
class EnforceLimits {
 public:
  /// `budget` must outlive it.
  explicit EnforceLimits(const std::shared_ptr<Budget>& budget);
  EnforceLimits(const EnforceLimits&) = delete;
  EnforceLimits& operator=(const EnforceLimits&) = delete;
  ~EnforceLimits();

  /// Null outside one.
  static EnforceLimits* current();

  const std::shared_ptr<Budget>& budget;
  const Deadline deadline;
  Index nodes = 0;
  Index loop_trips = 0;

 private:
  EnforceLimits* outer_;
};

/// Counts bytes against the current budget for as long as it lives, whichever thread it ends on.
class MemoryCharge {
 public:
  MemoryCharge() = default;
  /// Throws if they don't fit.
  explicit MemoryCharge(Index bytes);
  MemoryCharge(MemoryCharge&& other) noexcept = default;
  MemoryCharge& operator=(MemoryCharge other) noexcept;
  ~MemoryCharge();

 private:
  std::shared_ptr<Budget> budget_;
  Index bytes_ = 0;
};

/// The defaults outside a call.
const Limits& current_limits();

/// Each of these throws past its limit, with the flag that raises it.
void check_tensor_bytes(Index bytes);
/// For a list that lives only inside one kernel.
void check_room(Index count, Index bytes_each);
void check_rank(Index rank);
/// `what` is in the plural.
void check_nesting(Index depth, std::string_view what);
void check_time();
void count_node();
void count_loop_trip();

/// The end of a message, for a limit such as ("--max-nodes", "nodes").
std::string how_to_raise(std::string_view flag, std::string_view field);

}  // namespace ulna
