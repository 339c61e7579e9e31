#pragma once

#include <vector>

#include "runtime/arena.hpp"
#include "runtime/box.hpp"
#include "runtime/placement.hpp"

namespace ulna {

/// A graph specialised for one set of input shapes: its steps, and where each value lies. Immutable.
/// A run's bases are the arena, then the graph's inputs, then its outputs. On a device the first is unused, and the
/// arena's allocations and then the constants follow the outputs.
struct Plan {
  static constexpr int kArenaBase = 0;
  static constexpr int kFirstInputBase = 1;

  struct Output {
    DType dtype;
    Shape shape;
    /// Set if no step writes it in place: the value to copy after the last step.
    ValueId copy_from;
    /// These two spare a device's stage the copy: the output's bytes if planning knew them, or the input that has them.
    const std::byte* known = nullptr;
    int same_as_input = -1;
  };

  struct OnDevice {
    /// By input: whether it has to be on the device.
    std::vector<bool> reads_input;
    /// The sizes of the allocations that make up the arena.
    std::vector<Index> arenas;
    std::vector<std::shared_ptr<const DeviceMemory>> constants;
  };

  std::vector<Step> steps;
  /// By value.
  std::vector<Location> locations;
  std::vector<Output> outputs;
  /// Values that were computed while specialising, and that steps read.
  std::vector<Tensor> constants;
  Index arena_bytes = 0;
  /// The most that is needed of the arena at one time, and so the least that it could be.
  Index live_bytes = 0;
  Index shared_scratch = 0;
  Index thread_scratch = 0;
  OnDevice on_device;
  /// These two are for profiles.
  std::vector<ArenaBlock> blocks;
  std::vector<Declined> declined;
};

/// What planning needs of a Program and a run.
struct PlanContext {
  WeightStore& weights;
  int threads;
  const Team& team;
  /// Null for a stage on the host.
  const Accelerator* accelerator = nullptr;
};

/// Works out every shape. `inputs` give their shapes, and their values too where `keyed` says so.
ShapedGraph specialise(const Graph& graph, std::span<const NodePlacement> placements,
                       std::span<const Box* const> inputs, const std::vector<bool>& keyed);

/// If the context's weights are only counted, the plan tells its needs and cannot run.
Plan make_plan(const ShapedGraph& shaped, std::span<const NodePlacement> placements, const PlanContext& context);

}  // namespace ulna
