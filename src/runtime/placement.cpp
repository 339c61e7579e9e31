#include "runtime/placement.hpp"

#include <utility>

#include "graph/ops/views.hpp"
#include "runtime/copies.hpp"
#include "runtime/partition.hpp"

namespace ulna {
namespace {

void choose_backend(const Graph& graph, const Node& node, std::span<const Backend* const> backends,
                    NodePlacement& placement) {
  for (const Backend* backend : backends) {
    const std::string reason = backend->decline(graph, node);
    if (reason.empty()) {
      placement.backend = backend;
      return;
    }
    placement.fallback_reason +=
        fmt::format("{}{}: {}", backend == backends.front() ? "" : "; ", backend->name(), reason);
  }
}

}  // namespace

bool NodePlacement::needs_values(const Node& node, std::size_t input) const {
  return node.op.is_shape_operand(input) || (must_fold && !node.op.is<ShapeOf>());
}

std::vector<NodePlacement> place(const Graph& graph, std::span<const Backend* const> backends, bool allows_fallback,
                                 std::vector<std::string>& obstacles) {
  std::vector<NodePlacement> placements(graph.node_count());
  const auto follows_from_shapes = [&](ValueId id) {
    if (id == kNoValue || graph.constant(id) != nullptr) return true;
    return graph.producer(id) != nullptr && placements[graph.value(id).producer].is_shape_arithmetic;
  };
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const Node& node = graph.node(id);
    NodePlacement& placement = placements[id];
    if (node.op.traits().host) continue;
    placement.must_fold = node.op.is<ShapeOf>();
    placement.is_shape_arithmetic = placement.must_fold || std::ranges::all_of(node.inputs, follows_from_shapes);
    if (placement.must_fold || is_view_or_copy(node.op)) continue;
    choose_backend(graph, node, backends, placement);
    if (placement.is_shape_arithmetic) {
      placement.must_fold = !std::exchange(placement.fallback_reason, {}).empty();
    } else if (placement.backend == nullptr) {
      obstacles.push_back(
          fmt::format("{}: {}. Allow fallback, or list the backend ref", describe(node), placement.fallback_reason));
    }
  }
  for (NodeId id = graph.node_count() - 1; id >= 0; --id) {
    const Node& node = graph.node(id);
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (graph.producer(node.inputs[i]) == nullptr || !placements[id].needs_values(node, i)) continue;
      NodePlacement& producer = placements[graph.value(node.inputs[i]).producer];
      producer.must_fold = producer.is_shape_arithmetic;
    }
  }
  if (std::ranges::any_of(backends, [](const Backend* backend) { return backend->accelerator() != nullptr; })) {
    const auto cpu = std::ranges::find(backends, "cpu", &Backend::name);
    if (allows_fallback && cpu != backends.end()) recall_cheap_islands(graph, **cpu, placements);
    choose_sides(graph, backends, allows_fallback, placements);
  }
  return placements;
}

}  // namespace ulna
