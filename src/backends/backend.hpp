#pragma once

#include <string>
#include <string_view>

#include "backends/shaped_graph.hpp"
#include "backends/step.hpp"
#include "backends/weight_store.hpp"
#include "graph/declined.hpp"
#include "ulna/precision.hpp"

namespace ulna {

/// A backend's view of a graph while it is lowered for one set of shapes.
class Lowering {
 public:
  Lowering(const ShapedGraph& shaped, WeightStore& weights, int threads, const Team& team)
      : shaped_(shaped), weights_(weights), threads_(threads), team_(team), open_(shaped.graph().node_count()) {}

  const ShapedGraph& shaped() const { return shaped_; }
  const Graph& graph() const { return shaped_.graph(); }
  const Node& node(NodeId id) const { return shaped_.node(id); }
  const TensorType& type(ValueId id) const { return shaped_.type(id); }
  WeightStore& weights() const { return weights_; }
  /// How many threads a run has at the most.
  int threads() const { return threads_; }
  /// For packing.
  const Team& team() const { return team_; }

  /// Whether the node is in the run that is being lowered, and in no step yet.
  bool is_open(NodeId id) const { return open_[id]; }
  /// The open node that alone reads a value, or kNoNode. Such a value need never be stored.
  NodeId only_reader(ValueId id) const {
    if (!graph().is_only_use(id)) return kNoNode;
    const NodeId reader = graph().value(id).uses[0].node;
    return is_open(reader) ? reader : kNoNode;
  }
  /// As `only_reader`, for a step that would take the reader in as a follower. Says why where there is none.
  NodeId follower(ValueId id);
  /// Says why a node was not fused with those before it. That counts only if it comes to start a step.
  void decline(NodeId id, std::string_view fusion, std::string_view reason) {
    declined_.push_back({id, fusion, reason});
  }
  void add(Step step) {
    for (const NodeId id : step.nodes) open_[id] = false;
    steps_.push_back(std::move(step));
  }

  void open(std::span<const NodeId> run) {
    for (const NodeId id : run) open_[id] = true;
  }
  std::vector<Step> take_steps() { return std::move(steps_); }
  std::vector<Declined> take_declined() { return std::move(declined_); }

 private:
  const ShapedGraph& shaped_;
  WeightStore& weights_;
  int threads_;
  const Team& team_;
  std::vector<bool> open_;
  std::vector<Step> steps_;
  std::vector<Declined> declined_;
};

/// The fusion of an elementwise node into the step that makes its input.
inline constexpr std::string_view kAsFollower = "into the step before it";

class Accelerator;

class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  virtual std::string_view name() const = 0;
  virtual Precision precision() const { return Precision::Float32; }
  /// Null if its steps run on the host.
  virtual const Accelerator* accelerator() const { return nullptr; }
  /// The name of what it runs on, if that is not the host.
  virtual std::string device_name() const { return {}; }
  /// Why it could not write to Options::cache, or empty.
  virtual std::string cache_problem() const { return {}; }

  /// Empty if it can run the node at any shape, else why not.
  virtual std::string decline(const Graph& graph, const Node& node) const = 0;

  /// Puts each of a run of nodes that it took into a step. None of them reads or writes an empty tensor.
  virtual void lower(Lowering& lowering, std::span<const NodeId> run) const = 0;
};

}  // namespace ulna
