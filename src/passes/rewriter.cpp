#include "passes/rewriter.hpp"

#include "core/budget.hpp"
#include "graph/ops/views.hpp"

namespace ulna {
namespace {

/// A value with more readers than this is a constant or an input that many nodes share. When it loses one, the rest
/// are not visited again, which would take quadratic time.
constexpr std::size_t kMostReadersRevisited = 4;

/// No rule is needed for a right result, so rules that undo each other are simply stopped.
constexpr int kMostRewrites = 64;

}  // namespace

void Rewriter::run(std::span<const Rule> rules) {
  rewrites_.assign(graph().node_count(), 0);
  queued_.clear();
  for (NodeId id = 0; id < graph().node_count(); ++id) enqueue(id);
  while (!queue_.empty()) {
    check_time();
    const NodeId id = queue_.top().second;
    queue_.pop();
    queued_[id] = false;
    if (graph().node(id).op) visit(id, rules);
  }
  graph().sort();
}

void Rewriter::visit(NodeId id, std::span<const Rule> rules) {
  const Node& node = graph().node(id);
  graph().refine_shapes(id);
  if (times_rewritten(node) >= kMostRewrites) return;
  const NodeId first_new = graph().node_count();
  replaced_.clear();
  for (const Rule rule : rules) {
    stand_for(node);
    try {
      if (rule(*this, node)) break;
    } catch (const Error&) {
      replaced_.clear();  // What the rule built is not valid. The node stays as it is.
    }
  }
  if (!replaced_.empty()) ++rewrites_[node.order];
  for (const auto& [from, to] : replaced_) {
    enqueue_readers(from);
    graph().replace_uses(from, to);
  }
  std::vector<NodeId> built;
  for (NodeId added = first_new; added < graph().node_count(); ++added) {
    enqueue(added);
    built.push_back(added);
  }
  remove_dead(built, kNoNode);
  for (const auto& [from, to] : replaced_) {
    const NodeId heir = graph().value(to).producer;
    remove_dead({graph().value(from).producer}, heir >= first_new ? heir : kNoNode);
  }
}

std::vector<Declined> Rewriter::explain(std::span<const Rule> rules) {
  std::vector<Declined> declined;
  declined_ = &declined;
  const NodeId count = graph().node_count();
  rewrites_.assign(count, 0);
  for (NodeId id = 0; id < count; ++id) {
    const NodeId first_new = graph().node_count();
    for (const Rule rule : rules) {
      stand_for(graph().node(id));
      try {
        rule(*this, graph().node(id));
      } catch (const Error&) {
        continue;
      }
    }
    for (NodeId added = graph().node_count() - 1; added >= first_new; --added) {
      if (graph().node(added).op) graph().remove_node(added);
    }
  }
  declined_ = nullptr;
  return declined;
}

bool Rewriter::decline(const Node& node, std::string_view fusion, std::string_view reason) {
  if (declined_ != nullptr) declined_->push_back({graph().value(node.outputs[0]).producer, fusion, reason});
  return false;
}

bool Rewriter::replace(ValueId from, ValueId to) {
  replaced_.emplace_back(from, to);
  return true;
}

ValueId Rewriter::rebuild(const Node& node, Op op, Inputs inputs) {
  stand_for(node);
  return add(std::move(op), std::move(inputs), type(node.outputs[0]).element());
}

void Rewriter::enqueue(NodeId id) {
  queued_.resize(graph().node_count());
  if (id == kNoNode || queued_[id]) return;
  queued_[id] = true;
  queue_.emplace(graph().node(id).order, id);
}

void Rewriter::enqueue_readers(ValueId id) {
  for (const Use& use : graph().value(id).uses) enqueue(use.node);
}

void Rewriter::remove_dead(std::vector<NodeId> candidates, NodeId heir) {
  while (!candidates.empty()) {
    const NodeId id = candidates.back();
    candidates.pop_back();
    if (id == kNoNode) continue;
    const Node& node = graph().node(id);
    const auto is_unused = [&](ValueId output) { return graph().is_unused(output); };
    if (!node.op || !std::ranges::all_of(node.outputs, is_unused) || node.has_effects()) continue;
    if (heir != kNoNode) graph().merge_sources(heir, id);
    const std::vector<ValueId> inputs = node.inputs;
    graph().remove_node(id);
    for (const ValueId input : inputs) {
      if (graph().producer(input) == nullptr) continue;
      candidates.push_back(graph().value(input).producer);
      if (graph().value(input).uses.size() <= kMostReadersRevisited) enqueue_readers(input);
    }
  }
}

std::optional<double> scalar_of(const Graph& graph, ValueId id) {
  const Tensor* constant = graph.constant(id);
  if (constant == nullptr || constant->size() != 1) return std::nullopt;
  return to_reals(graph.type(id), constant->data())[0];
}

ValueId reshape_to(Rewriter& rewriter, ValueId x, const Shape& shape) {
  const TensorType& from = rewriter.type(x);
  if (shape.contains(0)) return kNoValue;
  const auto symbols = std::ranges::count_if(shape, [](Index dim) { return !is_known(dim); });
  Ints target = shape;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (is_known(shape[axis])) continue;
    const bool is_own = from.ranked && axis < from.rank() && from.shape[axis] == shape[axis];
    // Beside another symbol, which may be 0, a -1 would be ambiguous.
    if (!is_own && symbols > 1) return kNoValue;
    target[axis] = is_own ? 0 : -1;
  }
  return rewriter.add(Reshape{.zero_copies = true}, {x, rewriter.ints(target)});
}

}  // namespace ulna
