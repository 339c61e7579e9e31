#include "runtime/schedule.hpp"

#include <map>
#include <unordered_map>

#include "graph/ops/control.hpp"
#include "graph/ops/views.hpp"

namespace ulna {
namespace {

/// Keeps the reads and writes of each variable in order, and lets those of different variables pass each other.
class EffectLevels {
 public:
  int place(const Node& node, int earliest) {
    const auto* read = node.op.as<ReadState>();
    const auto* write = node.op.as<WriteState>();
    if (read == nullptr && write == nullptr) return all_ = highest_ = std::max(earliest, highest_);
    int& level = by_variable_[read != nullptr ? read->variable : write->variable];
    level = std::max({level, earliest, all_});
    highest_ = std::max(highest_, level);
    return level;
  }

 private:
  std::unordered_map<int, int> by_variable_;
  /// Of the last node that may touch any variable.
  int all_ = 0;
  int highest_ = 0;
};

/// Levels take turns: one for the runtime's nodes, a planned stage on the host, and one on the device.
enum class Turn : std::uint8_t { Runtime, Host, Device };
constexpr int kTurns = 3;

Turn turn_of(int level) { return static_cast<Turn>(level % kTurns); }

bool can_run_in(Turn turn, const Node& node, const NodePlacement& placement) {
  if (node.op.traits().host) return turn == Turn::Runtime;
  return turn == (placement.on_device ? Turn::Device : Turn::Host);
}

/// Gives each node the earliest level that it can have.
std::vector<int> assign_levels(const Graph& graph, std::span<const NodePlacement> placements) {
  std::vector<int> levels(graph.node_count());
  EffectLevels effects;
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const Node& node = graph.node(id);
    int level = 0;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (graph.producer(node.inputs[i]) == nullptr) continue;
      const NodeId producer = graph.value(node.inputs[i]).producer;
      const bool waits_for_data = placements[id].needs_values(node, i) && !placements[producer].is_shape_arithmetic;
      level = std::max(level, levels[producer] + (waits_for_data ? 1 : 0));
    }
    // Either side can fold a node, so such a one stays with its operands.
    const bool stays = placements[id].must_fold && turn_of(level) != Turn::Runtime;
    while (!stays && !can_run_in(turn_of(level), node, placements[id])) ++level;
    levels[id] = node.has_effects() ? effects.place(node, level) : level;
  }
  return levels;
}

class Scheduler {
 public:
  Scheduler(const Graph& graph, ScheduleContext& context)
      : graph_(graph),
        context_(context),
        placements_(place(graph, context.backends, context.allows_fallback, context.obstacles)),
        levels_(assign_levels(graph, placements_)),
        slots_(graph.value_count(), kNoSlot) {}

  void fill(Schedule& schedule) {
    schedule.inputs = slots_of(graph_.inputs());
    schedule.outputs = slots_of(graph_.outputs());
    std::map<int, std::vector<NodeId>> by_level;
    for (NodeId id = 0; id < graph_.node_count(); ++id) by_level[levels_[id]].push_back(id);
    for (const auto& [level, nodes] : by_level) {
      if (turn_of(level) != Turn::Runtime) {
        schedule.stages.push_back(planned_stage(nodes));
      } else {
        for (const NodeId id : nodes) schedule.stages.push_back(host_stage(id));
      }
    }
    mark_last_uses(schedule);
  }

 private:
  SlotId slot_of(ValueId id) {
    if (id == kNoValue) return kNoSlot;
    if (slots_[id] == kNoSlot) {
      slots_[id] = static_cast<SlotId>(context_.slots.size());
      const Tensor& constant = graph_.value(id).constant;
      context_.slots.push_back(is_aligned(constant.data(), constant.dtype()) ? constant : constant.clone());
    }
    return slots_[id];
  }

  std::vector<SlotId> slots_of(std::span<const ValueId> ids) {
    std::vector<SlotId> slots;
    for (const ValueId id : ids) slots.push_back(slot_of(id));
    return slots;
  }

  Stage host_stage(NodeId id) {
    const Node& node = graph_.node(id);
    Stage stage;
    stage.node = id;
    stage.inputs = slots_of(node.inputs);
    stage.outputs = slots_of(node.outputs);
    for (const auto& body : node.bodies) stage.bodies.push_back(make_schedule(body, context_));
    return stage;
  }

  bool leaves_stage(ValueId id, int level) const {
    const Value& value = graph_.value(id);
    return value.output_uses > 0 ||
           std::ranges::any_of(value.uses, [&](const Use& use) { return levels_[use.node] != level; });
  }

  bool goes_to_host(ValueId id) const {
    const Value& value = graph_.value(id);
    return value.output_uses > 0 || std::ranges::any_of(value.uses, [&](const Use& use) {
             return turn_of(levels_[use.node]) != Turn::Device && !graph_.node(use.node).op.is<WriteState>();
           });
  }

  /// Such a value is on the host. As a part of a device's plan, it needs no upload at every run.
  bool is_folded_earlier(ValueId id) const {
    const TensorType& type = graph_.type(id);
    return graph_.producer(id) != nullptr && placements_[graph_.value(id).producer].is_shape_arithmetic &&
           type.is_static() && type.size() <= kMostElementsFolded;
  }

  const Accelerator* accelerator_at(int level) const {
    for (const Backend* backend : context_.backends) {
      if (turn_of(level) == Turn::Device && backend->accelerator() != nullptr) return backend->accelerator();
    }
    return nullptr;
  }

  /// `originals` are the stage's inputs in the whole graph.
  void classify_inputs(Stage& stage, std::span<const ValueId> originals) const {
    PlannedStage& planned = *stage.planned;
    const bool on_device = planned.accelerator != nullptr;
    const auto sets_shape = [&](const Use& use) {
      return planned.placements[use.node].needs_values(planned.graph.node(use.node), use.input);
    };
    const auto reads = [&](const Use& use) { return !planned.graph.node(use.node).op.is<ShapeOf>(); };
    for (std::size_t i = 0; i < originals.size(); ++i) {
      const std::vector<Use>& uses = planned.graph.value(planned.graph.inputs()[i]).uses;
      const bool keyed = std::ranges::any_of(uses, sets_shape) || (on_device && is_folded_earlier(originals[i]));
      planned.keyed.push_back(keyed);
      if (keyed || (!on_device && std::ranges::any_of(uses, reads))) planned.read_on_host.push_back(stage.inputs[i]);
    }
  }

  Stage planned_stage(std::span<const NodeId> nodes) {
    Stage stage;
    stage.planned = std::make_unique<PlannedStage>();
    PlannedStage& planned = *stage.planned;
    planned.number = context_.planned_stages++;
    planned.accelerator = accelerator_at(levels_[nodes[0]]);
    std::vector<ValueId> inputs;
    std::unordered_map<ValueId, ValueId> inside;
    const auto bring = [&](ValueId id) {
      const auto [entry, is_new] = inside.try_emplace(id, kNoValue);
      if (!is_new || id == kNoValue) return entry->second;
      const Value& value = graph_.value(id);
      if (value.constant) return entry->second = planned.graph.add_constant(value.constant, value.type.quant);
      inputs.push_back(id);
      stage.inputs.push_back(slot_of(id));
      return entry->second = planned.graph.add_input(value.type);
    };
    std::vector<ValueId> outputs;
    for (const NodeId id : nodes) {
      Node node = graph_.node(id);
      for (ValueId& input : node.inputs) input = bring(input);
      const std::vector<ValueId>& originals = graph_.node(id).outputs;
      std::vector<TensorType> types;
      for (const ValueId output : originals) types.push_back(graph_.type(output));
      const NodeId added = planned.graph.add_inferred_node(std::move(node), types);
      planned.origins.push_back(id);
      planned.placements.push_back(placements_[id]);
      for (std::size_t i = 0; i < originals.size(); ++i) {
        inside[originals[i]] = planned.graph.node(added).outputs[i];
        if (!leaves_stage(originals[i], levels_[id])) continue;
        outputs.push_back(inside[originals[i]]);
        stage.outputs.push_back(slot_of(originals[i]));
        planned.goes_to_host.push_back(goes_to_host(originals[i]));
      }
    }
    planned.graph.set_outputs(std::move(outputs));
    classify_inputs(stage, inputs);
    return stage;
  }

  void mark_last_uses(Schedule& schedule) const {
    // Inputs stay, so that a loop sets its captured values once.
    std::unordered_map<SlotId, bool> needed_later = {{kNoSlot, true}};
    for (const SlotId slot : schedule.inputs) needed_later[slot] = true;
    for (const SlotId slot : schedule.outputs) needed_later[slot] = true;
    for (auto stage = schedule.stages.rbegin(); stage != schedule.stages.rend(); ++stage) {
      for (const auto* slots : {&stage->inputs, &stage->outputs}) {
        for (const SlotId slot : *slots) {
          if (!std::exchange(needed_later[slot], true) && !context_.slots[slot]) stage->last_uses.push_back(slot);
        }
      }
    }
  }

  const Graph& graph_;
  ScheduleContext& context_;
  std::vector<NodePlacement> placements_;
  std::vector<int> levels_;
  /// By value. Only values that cross between stages have one.
  std::vector<SlotId> slots_;
};

}  // namespace

Schedule make_schedule(std::shared_ptr<const Graph> graph, ScheduleContext& context) {
  Schedule schedule{.graph = std::move(graph)};
  Scheduler(*schedule.graph, context).fill(schedule);
  return schedule;
}

}  // namespace ulna
