#include "runtime/partition.hpp"

#include <map>
#include <numeric>
#include <optional>

#include "graph/ops/attention.hpp"
#include "graph/ops/conv.hpp"
#include "graph/ops/fixed_point.hpp"
#include "graph/ops/matmul.hpp"
#include "graph/ops/quantize.hpp"
#include "graph/ops/recurrent.hpp"

namespace ulna {
namespace {

constexpr std::size_t kMostNodesRecalled = 3;

bool is_heavy(const Op& op) {
  return op.is<Conv>() || op.is<ConvTranspose>() || op.is<MatMul>() || op.is<IntegerMatMul>() || op.is<IntegerConv>() ||
         op.is<Attention>() || op.is<Recurrent>() || op.is<QuantizedLstm>();
}

bool has_device(const Backend* backend) { return backend != nullptr && backend->accelerator() != nullptr; }

/// Disjoint sets of nodes.
class Islands {
 public:
  explicit Islands(int count) : parents_(count) { std::iota(parents_.begin(), parents_.end(), 0); }
  NodeId find(NodeId id) {
    while (parents_[id] != id) id = parents_[id] = parents_[parents_[id]];
    return id;
  }
  void join(NodeId a, NodeId b) { parents_[find(a)] = find(b); }

 private:
  std::vector<NodeId> parents_;
};

class SideChooser {
 public:
  SideChooser(const Graph& graph, std::span<const NodePlacement> placements, bool insists_on_device)
      : graph_(graph), placements_(placements), sides_(graph.node_count()) {
    const int count = graph.node_count();
    for (NodeId id = 0; id < count; ++id) {
      if (!placements[id].is_shape_arithmetic) choose(id, placements[id].backend ? of_backend(id) : of_producers(id));
    }
    for (NodeId id = count - 1; id >= 0; --id) {
      choose(id, of_readers(id));
      if (!placements[id].must_fold) choose(id, of_backend(id));
    }
    // What is left feeds only the graph's outputs and the runtime's nodes.
    for (NodeId id = 0; id < count; ++id) choose(id, of_producers(id));
    const auto is_output = [&](ValueId id) { return graph.value(id).output_uses > 0; };
    for (NodeId id = count - 1; id >= 0 && insists_on_device; --id)
      choose(id, std::ranges::any_of(graph.node(id).outputs, is_output) ? Side(true) : of_readers(id));
  }

  bool is_on_device(NodeId id) const { return sides_[id].value_or(false); }

 private:
  /// Whether it is the device.
  using Side = std::optional<bool>;

  void choose(NodeId id, Side side) {
    if (!sides_[id] && !graph_.node(id).op.traits().host) sides_[id] = side;
  }

  Side of_backend(NodeId id) const {
    return placements_[id].backend != nullptr ? Side(has_device(placements_[id].backend)) : std::nullopt;
  }

  /// None if they differ: the readers then decide, so that no part crosses twice.
  Side of_producers(NodeId id) const {
    const Node& node = graph_.node(id);
    Side side;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (graph_.producer(node.inputs[i]) == nullptr || node.op.is_shape_operand(i)) continue;
      const Side other = sides_[graph_.value(node.inputs[i]).producer];
      if (side && other && side != other) return std::nullopt;
      if (other) side = other;
    }
    return side;
  }

  /// That of the first reader that has one.
  Side of_readers(NodeId id) const {
    const bool is_data = !placements_[id].is_shape_arithmetic;
    NodeId first = graph_.node_count();
    for (const ValueId output : graph_.node(id).outputs) {
      for (const Use& use : graph_.value(output).uses) {
        // Data that sets a shape is read on the host, wherever the reader runs.
        if (is_data && graph_.node(use.node).op.is_shape_operand(use.input)) continue;
        if (sides_[use.node]) first = std::min(first, use.node);
      }
    }
    return first < graph_.node_count() ? sides_[first] : std::nullopt;
  }

  const Graph& graph_;
  std::span<const NodePlacement> placements_;
  std::vector<Side> sides_;
};

}  // namespace

void recall_cheap_islands(const Graph& graph, const Backend& cpu, std::span<NodePlacement> placements) {
  const auto is_land = [&](NodeId id) {
    const NodePlacement& placement = placements[id];
    if (placement.is_shape_arithmetic || graph.node(id).op.traits().host) return false;
    return placement.backend == nullptr || has_device(placement.backend);
  };
  Islands islands(graph.node_count());
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const Node& node = graph.node(id);
    for (std::size_t i = 0; i < node.inputs.size() && is_land(id); ++i) {
      if (graph.producer(node.inputs[i]) == nullptr || node.op.is_shape_operand(i)) continue;
      if (const NodeId producer = graph.value(node.inputs[i]).producer; is_land(producer)) islands.join(id, producer);
    }
  }
  std::map<NodeId, std::vector<NodeId>> members;
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    if (is_land(id) && placements[id].backend != nullptr) members[islands.find(id)].push_back(id);
  }
  const auto is_for_cpu = [&](NodeId id) {
    return !is_heavy(graph.node(id).op) && cpu.decline(graph, graph.node(id)).empty();
  };
  for (const auto& [island, nodes] : members) {
    if (nodes.size() > kMostNodesRecalled || !std::ranges::all_of(nodes, is_for_cpu)) continue;
    for (const NodeId id : nodes) {
      NodePlacement& placement = placements[id];
      placement.fallback_reason = fmt::format("{}: it is not worth a trip to the device", placement.backend->name());
      placement.backend = &cpu;
    }
  }
}

void choose_sides(const Graph& graph, std::span<const Backend* const> backends, bool allows_fallback,
                  std::span<NodePlacement> placements) {
  const SideChooser sides(graph, placements, !allows_fallback && has_device(backends[0]));
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    NodePlacement& placement = placements[id];
    placement.on_device = sides.is_on_device(id);
    if (placement.backend == nullptr || placement.must_fold) continue;
    if (!placement.on_device && has_device(placement.backend)) {
      const auto host = std::ranges::find_if(backends, [&](const Backend* backend) {
        return !has_device(backend) && backend->decline(graph, graph.node(id)).empty();
      });
      if (host != backends.end()) placement.backend = *host;
    }
    placement.on_device = has_device(placement.backend);
  }
}

}  // namespace ulna
