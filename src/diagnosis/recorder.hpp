#pragma once

#include <map>

#include "core/stopwatch.hpp"
#include "runtime/runner.hpp"

namespace ulna::diagnosis {

/// Times the pieces of a Runner's runs. It keeps what it takes to describe them, so that a run need not wait for that.
class Recorder final : private Watcher {
 public:
  /// A stage at one set of shapes. Each of its steps is a piece, and these are in a row.
  struct SeenPlan {
    const Stage* stage;
    std::shared_ptr<const PlanCache::Entry> entry;
    std::vector<TensorType> input_types;
    /// Those that set shapes. The others are no tensors.
    std::vector<Tensor> input_values;
    int first_piece;
  };

  struct Piece {
    /// A step has these two.
    const SeenPlan* plan = nullptr;
    const Step* step = nullptr;
    /// One of the runtime's nodes has these two.
    const Schedule* schedule = nullptr;
    const Stage* stage = nullptr;
    /// A transfer has these two.
    Direction direction = Direction::ToDevice;
    SlotId slot = kNoSlot;
    /// Unless it is a step.
    std::vector<TensorType> inputs = {};
    std::vector<TensorType> outputs = {};
  };

  struct Event {
    int piece;
    double start_ms;
    double ms;
  };

  explicit Recorder(Runner& runner) : runner_(runner) {}

  /// As Runner::run. The result lasts until the next call.
  std::span<const Event> run(std::span<const Tensor> inputs, std::span<Tensor> outputs);
  /// Of all the runs so far.
  const std::vector<Piece>& pieces() const { return pieces_; }

  static bool is_to_device(const Piece& transfer) { return transfer.direction == Direction::ToDevice; }

 private:
  void enter(const Stage& stage, const std::shared_ptr<const PlanCache::Entry>& entry,
             std::span<const Box> slots) override;
  void step(const Step& step, Work work) override;
  void transfer(Direction direction, SlotId slot, const Box& box, Work work) override;
  void runtime_node(const Schedule& schedule, const Stage& stage, std::span<const Box> slots, Work work) override;

  SeenPlan see(const Stage& stage, const std::shared_ptr<const PlanCache::Entry>& entry, std::span<const Box> slots);
  DeviceQueue& queue() { return *runner_.impl().executor.queue(); }

  Runner& runner_;
  std::vector<Piece> pieces_;
  /// By the stage's number. A plan that the Program has dropped and made again is still the same one here.
  std::map<int, std::map<PlanCache::Key, SeenPlan>> plans_;
  std::map<std::tuple<Direction, SlotId, Index>, int> transfers_;
  std::map<const Stage*, int> runtime_nodes_;

  Stopwatch stopwatch_;
  std::vector<Event> events_;
  int next_step_ = 0;
  /// The host's time that events account for, which a node with bodies does not count again.
  double accounted_ms_ = 0;
};

}  // namespace ulna::diagnosis
