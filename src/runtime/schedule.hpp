// Cuts a graph into stages. A stage is either one of the runtime's own nodes, or a stretch of nodes whose shapes all
// follow from the stage's inputs, and which is planned as a whole. Most models are one such stage. It lies wholly on
// the host or wholly on a device.
#pragma once

#include <memory>
#include <vector>

#include "runtime/host.hpp"
#include "runtime/plan_cache.hpp"

namespace ulna {

struct PlannedStage {
  /// Counts through all the planned stages of a Program.
  int number = 0;
  Graph graph;
  /// By node: its id in the Schedule's graph, and where it runs.
  std::vector<NodeId> origins;
  std::vector<NodePlacement> placements;
  /// By input: whether its values set a shape.
  std::vector<bool> keyed;
  /// Null on the host.
  const Accelerator* accelerator = nullptr;
  /// The slots of the inputs whose values the host needs.
  std::vector<SlotId> read_on_host;
  /// By output: whether the host is likely to read it.
  std::vector<bool> goes_to_host;
  PlanCache plans;
};

struct Schedule;

struct Stage {
  /// Null for a stage that is `node`.
  std::unique_ptr<PlannedStage> planned;
  NodeId node = kNoNode;
  std::vector<Schedule> bodies;
  std::vector<SlotId> inputs;
  std::vector<SlotId> outputs;
  /// The slots that nothing reads after this stage.
  std::vector<SlotId> last_uses;
};

struct Schedule {
  std::shared_ptr<const Graph> graph;
  std::vector<Stage> stages = {};
  std::vector<SlotId> inputs = {};
  std::vector<SlotId> outputs = {};
};

/// What the schedules of a graph and of all its sub-graphs share.
struct ScheduleContext {
  std::vector<const Backend*> backends;
  bool allows_fallback = true;
  std::vector<std::string> obstacles = {};
  /// One for each slot: the constant that it holds for good, if any.
  std::vector<Tensor> slots = {};
  int planned_stages = 0;
};

/// `graph` is sorted.
Schedule make_schedule(std::shared_ptr<const Graph> graph, ScheduleContext& context);

}  // namespace ulna
