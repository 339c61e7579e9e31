#pragma once

#include "runtime/schedule.hpp"

namespace ulna {

/// Stands between an Executor and each piece of a run, to time it or to look at it. Each function must call `work`
/// once.
class Watcher {
 public:
  using Work = FunctionRef<void()>;
  enum class Direction : std::uint8_t { ToDevice, ToHost };

  Watcher() = default;
  Watcher(const Watcher&) = delete;
  Watcher& operator=(const Watcher&) = delete;
  virtual ~Watcher() = default;

  /// The steps that follow are of this plan. `slots` hold the stage's inputs.
  virtual void enter(const Stage& /*stage*/, const std::shared_ptr<const PlanCache::Entry>& /*entry*/,
                     std::span<const Box> /*slots*/) {}
  /// A device's step is only in the queue when `work` returns, and so is a transfer.
  virtual void step(const Step& /*step*/, Work work) { work(); }
  virtual void transfer(Direction /*direction*/, SlotId /*slot*/, const Box& /*box*/, Work work) { work(); }
  /// One of the runtime's own nodes. The pieces of its bodies are watched inside `work`.
  virtual void runtime_node(const Schedule& /*schedule*/, const Stage& /*stage*/, std::span<const Box> /*slots*/,
                            Work work) {
    work();
  }
};

}  // namespace ulna
