#pragma once

#include <functional>
#include <optional>

#include "runtime/api.hpp"
#include "runtime/device_session.hpp"
#include "runtime/thread_choice.hpp"
#include "runtime/watcher.hpp"

namespace ulna {

/// Runs a Program's stages, and holds all that a run changes.
class Executor {
 public:
  explicit Executor(std::shared_ptr<const Program::Impl> program);

  /// The inputs fit the Program.
  void run(std::span<const Tensor> inputs, std::span<Tensor> outputs);
  void reset();
  void reset_variable(int variable);
  /// Takes a variable's value from another Executor, whose Program comes from the same Model.
  void copy_variable(int variable, Executor& source);
  Index arena_bytes() const { return arena_.size() + device_arena_bytes_; }

  /// Null if the Program has no device. The rest of this group needs one.
  DeviceQueue* queue() { return device_ ? &device_->queue() : nullptr; }
  /// Before the first run.
  void use_queue(std::unique_ptr<DeviceQueue> queue);
  /// Leaves the queue finished, whatever `work` does. After a failure the variables are as they were before.
  void run_and_finish(FunctionRef<void()> work);
  /// The caller's tensors on the device.
  struct DeviceCall {
    std::vector<Box> inputs;
    /// By input: whether it shares memory with an output.
    std::vector<bool> is_overlapped;
    /// No two overlap. Those that do not fit their results are replaced.
    std::vector<Box> outputs;
  };
  /// A run, as a part of the work of `run_and_finish`.
  void enqueue(DeviceCall& call);

  /// Later runs go through `watcher`, which must outlive them. Null for none.
  void watch(Watcher* watcher) { watcher_ = watcher; }

  /// What a cancelled run throws. It is no Error, so that it passes those who add a node's name.
  struct Interruption : std::exception {};
  void cancel_when(std::function<bool()> is_cancelled) { is_cancelled_ = std::move(is_cancelled); }

 private:
  /// The addresses of an input or an output.
  struct Extent {
    std::uintptr_t start;
    std::size_t index;
    std::uintptr_t end;
  };
  static Extent extent_of(const Tensor& tensor, std::size_t index);
  /// Of two outputs in the same memory, gives the later a new tensor. Leaves the rest in `output_extents_`, in order.
  void separate_outputs(std::span<Tensor> outputs);
  void run_from_host(std::span<const Tensor> inputs);
  void run_stages();
  /// Between two steps.
  void stop_if_due() {
    constexpr unsigned kStepsPerLook = 16;
    if (is_cancelled_ && is_cancelled_()) throw Interruption();
    if (++steps_ % kStepsPerLook == 0) check_time();
  }
  /// One of the model's outputs, after the last stage.
  const Box& result(std::size_t index) const;
  void run_schedule(const Schedule& schedule);
  void run_planned(const Stage& stage);
  const Plan& plan_for(const Stage& stage);
  Plan new_plan(const Stage& stage) const;
  /// Where a stage writes a result: the caller's tensor if it is one of the model's outputs, else a new block.
  std::byte* prepare_output(SlotId slot, const Plan::Output& output);
  Tensor& fit_output(std::size_t index, DType dtype, const Shape& shape);

  void run_on_device(const Stage& stage, const Plan& plan);
  const DeviceMemory* prepare_device_output(const Stage& stage, std::size_t index, const Plan::Output& output);
  const Box& fit_device_output(std::size_t index, DType dtype, const Shape& shape);
  /// Brings to the host those that are not there, with one wait for all.
  void fetch(std::span<const SlotId> slots, std::span<const SlotId> more = {});
  void transfer(Watcher::Direction direction, SlotId slot, Watcher::Work work);
  /// The same tensor, in memory that outlasts the run.
  Box kept(Box box);

  void run_host(const Schedule& schedule, const Stage& stage);
  void run_if(const HostCall& call, const Stage& stage);
  void run_loop(const HostCall& call, const Schedule& body);
  void read_state(const HostCall& call);

  std::shared_ptr<const Program::Impl> program_;
  /// Declared before all boxes, since it must outlive them.
  BlockPool pool_;
  std::optional<DeviceSession> device_;
  Index device_arena_bytes_ = 0;
  std::vector<Box> slots_;
  std::vector<Box> variables_;
  std::uint64_t seed_ = 0;
  /// Stages never run at the same time, so all share these.
  Buffer arena_;
  Buffer scratch_;
  /// By planned stage: the plan that it used last, which is found without a lock.
  std::vector<std::shared_ptr<const PlanCache::Entry>> last_plans_;
  /// For each of those plans.
  std::vector<ThreadChoice> thread_choices_;
  /// By slot: which of the model's outputs it is, or -1.
  std::vector<int> output_of_slot_;
  Watcher* watcher_ = nullptr;
  std::function<bool()> is_cancelled_;
  unsigned steps_ = 0;

  // Members only so that their memory is kept from run to run.
  PlanCache::Key key_;
  std::vector<std::byte*> bases_;
  std::vector<const DeviceMemory*> device_bases_;
  std::vector<Extent> output_extents_;
  std::vector<Box> variables_before_;

  // Set during a run.
  const Team* team_ = nullptr;
  /// One of these two is empty.
  std::span<Tensor> outputs_;
  std::span<Box> device_outputs_;
};

}  // namespace ulna
