#pragma once

#include <atomic>

#include "backends/opencl/launch.hpp"
#include "core/function_ref.hpp"

namespace ulna::opencl {

/// Launches that give the same result, of which one is used: the one that tuning chose, or else the first that the
/// device can run.
class Choice {
 public:
  /// `make` gives each of `count` alternatives. The first is the table's choice, and the last two stand in, in turn, if
  /// the device cannot run the choice. All touch the same tensors.
  Choice(const Driver& driver, bool tunes, int count, FunctionRef<Launch(int)> make);
  /// Its alternatives are sizes of work-group, if that is free.
  Choice(const Driver& driver, bool tunes, const Launch& launch);

  void add_accesses(Step& step) const;
  /// What should be built before `settle`.
  void add_programs(std::vector<const KernelProgram*>& programs) const;
  /// Drops what the device cannot run. It comes once, before any thread shares the plan.
  void settle(const Driver& driver) const;

  void enqueue(const DeviceFrame& frame) const { enqueue(frame, state_->chosen.load(std::memory_order_relaxed)); }

  /// True once, if the alternatives are still to be timed.
  bool take_trial() const { return state_->is_on_trial && state_->is_on_trial.exchange(false); }
  /// `measure` gives the seconds that the step takes with the choice as it stands.
  void tune(const Driver& driver, FunctionRef<double()> measure) const;

  /// The label of the chosen launch, and then the times of all that were tried.
  std::string describe() const;

 private:
  struct Alternative {
    int number;
    Launch launch;
    const KernelProgram* program;
    Range range = {};
    double seconds = 0;
  };
  struct State {
    std::vector<Alternative> alternatives;
    Digest key = {};
    std::atomic<int> chosen = 0;
    std::atomic<bool> is_on_trial = false;
  };

  void gather(const Driver& driver, bool tunes, int count, FunctionRef<Launch(int)> make);
  void add(const Driver& driver, int number, Launch launch);
  void enqueue(const DeviceFrame& frame, int index) const;

  std::unique_ptr<State> state_ = std::make_unique<State>();
};

/// For tests: while it lives, the Choices that this thread makes take that alternative, modulo their number.
class ForcedAlternative {
 public:
  explicit ForcedAlternative(int number);
  ForcedAlternative(const ForcedAlternative&) = delete;
  ForcedAlternative& operator=(const ForcedAlternative&) = delete;
  ~ForcedAlternative();
};

}  // namespace ulna::opencl
