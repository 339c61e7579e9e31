#pragma once

#include <queue>
#include <span>
#include <vector>

#include "graph/builder.hpp"
#include "graph/declined.hpp"

namespace ulna {

class Rewriter;

/// Looks at one node. Where it applies, it builds what takes the node's place, calls `replace`, and returns true.
/// If building throws an Error, the rule does not apply. A rule must hold for every size that an unknown dimension may
/// take.
using Rule = bool (*)(Rewriter& rewriter, const Node& node);

/// Applies rules to a graph until none applies. Nodes are visited in order, and again when a neighbour changes.
/// Those that nothing reads any more are removed at once, so a rule can trust the count of a value's uses.
class Rewriter : public Builder {
 public:
  using Builder::Builder;

  /// Takes a sorted graph, and leaves it sorted.
  void run(std::span<const Rule> rules);

  /// Asks rules that have been run to their end why they leave each node as it is. The graph is spoilt afterwards.
  std::vector<Declined> explain(std::span<const Rule> rules);

  /// For a rule that has found its pattern but cannot apply: says why `node` stays. Returns false, for it to return.
  bool decline(const Node& node, std::string_view fusion, std::string_view reason);
  /// Makes the readers of `from` read `to`, once the rule has returned. Returns true, for a rule to return.
  bool replace(ValueId from, ValueId to);
  /// Adds a node like `node`, with the same output element, in its name and arithmetic.
  ValueId rebuild(const Node& node, Op op, Inputs inputs);

  /// How often rules have applied to this node and to those that it replaced. Lets a rule whose result it might
  /// undo itself stop.
  int times_rewritten(const Node& node) const { return rewrites_[node.order]; }

 private:
  void visit(NodeId id, std::span<const Rule> rules);
  void enqueue(NodeId id);
  void enqueue_readers(ValueId id);
  void remove_dead(std::vector<NodeId> candidates, NodeId heir);

  using Turn = std::pair<Index, NodeId>;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> queue_;
  std::vector<bool> queued_;
  /// By Node::order, which new nodes inherit.
  std::vector<int> rewrites_;
  /// The values that the current rule has replaced, and what with.
  std::vector<std::pair<ValueId, ValueId>> replaced_;
  /// Set while explaining.
  std::vector<Declined>* declined_ = nullptr;
};

/// The value of a constant with one element, as a real number.
std::optional<double> scalar_of(const Graph& graph, ValueId id);

/// A Reshape of x with a constant operand that gives `shape`, which is what inference says of some view of x.
/// kNoValue if its symbols cannot be written as 0 or -1.
ValueId reshape_to(Rewriter& rewriter, ValueId x, const Shape& shape);

}  // namespace ulna
