#include "runtime/plan.hpp"

#include <functional>

#include "backends/reference/backend.hpp"
#include "backends/reference/kernels.hpp"
#include "runtime/copies.hpp"
#include "runtime/host_step.hpp"
#include "runtime/memory_plan.hpp"

namespace ulna {
namespace {

void set_inputs(ShapedGraph& shaped, std::span<const Box* const> inputs, const std::vector<bool>& keyed) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const ValueId id = shaped.graph().inputs()[i];
    const TensorType& assumed = shaped.graph().type(id);
    const Box& box = *inputs[i];
    require(box.dtype == assumed.dtype && (!assumed.ranked || may_equal(assumed.shape, box.shape)),
            "control flow or state gave a {} where the graph expects {}", TensorType(box.dtype, box.shape), assumed);
    shaped.set_shape(id, box.shape);
    if (!keyed[i]) continue;
    Tensor values = uninitialized_tensor(box.dtype, box.shape);
    std::memcpy(values.data(), box.data, box.byte_size());
    shaped.set_data(id, std::move(values));
  }
}

bool should_fold(const ShapedGraph& shaped, const Node& node, const NodePlacement& placement) {
  const auto is_known_now = [&](ValueId id) { return id == kNoValue || shaped.data(id) != nullptr; };
  const auto is_small = [&](ValueId id) { return shaped.type(id).size() <= kMostElementsFolded; };
  return placement.must_fold || (placement.is_shape_arithmetic && std::ranges::all_of(node.inputs, is_known_now) &&
                                 std::ranges::all_of(node.outputs, is_small));
}

void fold(ShapedGraph& shaped, NodeId id) {
  const Node& node = shaped.node(id);
  std::vector<const TensorType*> types;
  types.reserve(node.outputs.size());
  for (const ValueId output : node.outputs) types.push_back(&shaped.type(output));
  std::vector<Tensor> results = reference::evaluate(node.op, node.arithmetic, shaped.operands(id).list(), types);
  for (std::size_t i = 0; i < results.size(); ++i) shaped.set_data(node.outputs[i], std::move(results[i]));
}

/// In order, the nodes that still have something to compute for the graph's outputs.
std::vector<NodeId> nodes_to_run(const ShapedGraph& shaped) {
  const Graph& graph = shaped.graph();
  std::vector<bool> wanted(graph.value_count());
  for (const ValueId output : graph.outputs()) wanted[output] = true;
  const auto is_missing = [&](ValueId id) {
    return wanted[id] && shaped.data(id) == nullptr && shaped.type(id).size() > 0;
  };
  std::vector<NodeId> nodes;
  for (NodeId id = graph.node_count() - 1; id >= 0; --id) {
    if (std::ranges::none_of(graph.node(id).outputs, is_missing)) continue;
    nodes.push_back(id);
    for (const ValueId input : graph.node(id).inputs) {
      if (input != kNoValue) wanted[input] = true;
    }
  }
  std::reverse(nodes.begin(), nodes.end());
  return nodes;
}

/// Null for the runtime's own. A node on an empty tensor has next to nothing to do, and goes to the one backend that
/// has to cope with those.
const Backend* backend_for(const ShapedGraph& shaped, NodeId id, const NodePlacement& placement) {
  if (placement.backend == nullptr || is_view(shaped, id)) return nullptr;
  const Node& node = shaped.node(id);
  const auto is_empty = [&](ValueId value) { return value != kNoValue && shaped.type(value).size() == 0; };
  bool empty = std::ranges::any_of(node.outputs, is_empty);
  for (std::size_t i = 0; i < node.inputs.size(); ++i)
    empty |= !node.op.is_shape_operand(i) && is_empty(node.inputs[i]);
  static const reference::ReferenceBackend reference;
  return empty ? &reference : placement.backend;
}

/// A step may read past the nodes that only move its input. Drops those that nothing is left to read.
void drop_unread(const Graph& graph, std::vector<Step>& steps, std::vector<NodeId>& copies) {
  std::vector<Step*> step_at(graph.node_count());
  for (Step& step : steps) step_at[std::ranges::max(step.nodes)] = &step;
  std::vector<bool> read(graph.value_count());
  for (const ValueId output : graph.outputs()) read[output] = true;
  const auto is_read = [&](ValueId id) { return static_cast<bool>(read[id]); };
  const auto is_needed = [&](const Step& step) { return std::ranges::any_of(step.writes, is_read, &Access::value); };
  const auto is_copied = [&](NodeId id) { return std::ranges::any_of(graph.node(id).outputs, is_read); };
  const auto mark = [&](ValueId id) {
    if (id != kNoValue) read[id] = true;
  };
  auto copy = copies.rbegin();
  for (NodeId id = graph.node_count() - 1; id >= 0; --id) {
    if (step_at[id] != nullptr && is_needed(*step_at[id]))
      std::ranges::for_each(step_at[id]->reads, mark, &Access::value);
    if (copy == copies.rend() || *copy != id) continue;
    if (is_copied(id)) std::ranges::for_each(graph.node(id).inputs, mark);
    ++copy;
  }
  std::erase_if(steps, std::not_fn(is_needed));
  std::erase_if(copies, std::not_fn(is_copied));
}

}  // namespace

ShapedGraph specialise(const Graph& graph, std::span<const NodePlacement> placements,
                       std::span<const Box* const> inputs, const std::vector<bool>& keyed) {
  ShapedGraph shaped(graph);
  set_inputs(shaped, inputs, keyed);
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    try {
      check_time();
      shaped.infer(id);
      if (should_fold(shaped, shaped.node(id), placements[id])) fold(shaped, id);
    } catch (const Error& error) {
      fail("{}: {}", describe(shaped.node(id)), error.what());
    }
  }
  return shaped;
}

Plan make_plan(const ShapedGraph& shaped, std::span<const NodePlacement> placements, const PlanContext& context) {
  Lowering lowering(shaped, context.weights, context.threads, context.team);
  std::vector<NodeId> copies;
  std::vector<NodeId> run;
  const Backend* current = nullptr;
  const auto end_run = [&] {
    lowering.open(run);
    if (!run.empty()) current->lower(lowering, run);
    run.clear();
  };
  for (const NodeId id : nodes_to_run(shaped)) {
    const Backend* backend = backend_for(shaped, id, placements[id]);
    if (backend == nullptr) {
      copies.push_back(id);
      continue;
    }
    if (backend != current) end_run();
    current = backend;
    run.push_back(id);
  }
  end_run();

  Plan plan;
  plan.steps = lowering.take_steps();
  plan.declined = lowering.take_declined();
  for (Step& step : plan.steps) {
    if (context.accelerator != nullptr && !step.device_kernel) wrap_host_step(shaped, step);
  }
  drop_unread(shaped.graph(), plan.steps, copies);
  Storage storage(shaped);
  const std::vector<ValueId> output_roots = lower_copies(shaped, copies, context.accelerator, storage, plan.steps);
  std::ranges::stable_sort(plan.steps, {}, [](const Step& step) { return std::ranges::max(step.nodes); });
  plan_memory(shaped, storage, output_roots, context, plan);
  if (context.accelerator != nullptr && !plan.steps.empty() && !context.weights.only_counts())
    context.accelerator->prepare(plan.steps);
  return plan;
}

}  // namespace ulna
