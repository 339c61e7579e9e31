#include "graph/graph.hpp"

#include <algorithm>
#include <queue>
#include <utility>

namespace ulna {
namespace {

/// Whether `Graph::sort` would change nothing. Most calls find that, and this reads the graph once, front to back.
bool is_sorted(const Graph& graph) {
  ValueId seen = 0;
  const auto comes_in_turn = [&](ValueId id) {
    if (id == seen) ++seen;
    return id < seen;
  };
  const auto is_unused = [&](ValueId id) { return graph.is_unused(id); };
  const auto has_uses_in_order = [&](ValueId id) {
    return std::ranges::is_sorted(graph.value(id).uses, {}, [](Use use) { return std::pair(use.node, use.input); });
  };
  if (!std::ranges::all_of(graph.inputs(), comes_in_turn)) return false;
  NodeId id = 0;
  for (const Node& node : graph.nodes()) {
    if (!node.op || node.order != id) return false;
    for (const ValueId input : node.inputs) {
      if (input != kNoValue && (!comes_in_turn(input) || graph.value(input).producer >= id)) return false;
    }
    if (!std::ranges::all_of(node.outputs, comes_in_turn)) return false;
    if (std::ranges::all_of(node.outputs, is_unused) && !node.has_effects()) return false;
    ++id;
  }
  if (!std::ranges::all_of(graph.outputs(), comes_in_turn) || seen != graph.value_count()) return false;
  for (ValueId value = 0; value < seen; ++value) {
    if (!has_uses_in_order(value)) return false;
  }
  return true;
}

}  // namespace

std::string to_string(const Source& source) {
  const std::string op = quote(source.op);
  return fmt::format("node {}{} ({})", source.index, source.name.empty() ? "" : " " + quote(source.name),
                     std::string_view(op).substr(1, op.size() - 2));
}

std::string describe(const Node& node) {
  return node.sources.empty() ? fmt::format("a {} node", node.op.name()) : to_string(*node.sources.front());
}

bool Node::has_effects() const {
  if (op.traits().effects) return true;
  for (const auto& body : bodies) {
    for (const Node& inner : body->nodes()) {
      if (inner.op && inner.has_effects()) return true;
    }
  }
  return false;
}

const Node* Graph::producer(ValueId id) const {
  return id != kNoValue && values_[id].producer != kNoNode ? &nodes_[values_[id].producer] : nullptr;
}

Operand Graph::operand(ValueId id) const {
  if (id == kNoValue) return {};
  const Value& v = values_[id];
  return {&v.type, v.constant.data(), v.contents.get()};
}

std::vector<Operand> Graph::operands(std::span<const ValueId> ids) const {
  std::vector<Operand> result;
  result.reserve(ids.size());
  for (const ValueId id : ids) result.push_back(operand(id));
  return result;
}

ValueId Graph::add_input(TensorType type) {
  element_count(type.shape);
  if (type.quant) type.quant->check(type.dtype, type.shape);
  inputs_.push_back(value_count());
  values_.push_back({.type = std::move(type)});
  return inputs_.back();
}

ValueId Graph::add_constant(Tensor tensor, QuantizationPtr quant) {
  TensorType type({.dtype = tensor.dtype(), .quant = std::move(quant)}, tensor.shape());
  if (type.quant) type.quant->check(type.dtype, type.shape);
  values_.push_back({.type = std::move(type), .constant = std::move(tensor)});
  return value_count() - 1;
}

NodeId Graph::add_node(Node node, std::span<const Element> elements) {
  const NodeId id = node_count();
  const int first_output = value_count();
  node.outputs.clear();
  for (const Element& element : elements) {
    node.outputs.push_back(value_count());
    values_.push_back({.type = TensorType(element), .producer = id});
  }
  try {
    infer_node(node);
  } catch (...) {
    values_.resize(first_output);
    throw;
  }
  return append(std::move(node));
}

NodeId Graph::add_inferred_node(Node node, std::span<const TensorType> types) {
  node.outputs.clear();
  for (const TensorType& type : types) {
    node.outputs.push_back(value_count());
    values_.push_back({.type = type, .producer = node_count()});
  }
  return append(std::move(node));
}

NodeId Graph::append(Node node) {
  const NodeId id = node_count();
  use_positions_.emplace_back(node.inputs.size());
  nodes_.push_back(std::move(node));
  for (int input = 0; input < std::ssize(nodes_[id].inputs); ++input) link(id, input);
  return id;
}

void Graph::set_outputs(std::vector<ValueId> outputs) {
  for (const ValueId id : outputs) require(id != kNoValue, "an output of the graph is not computed by any node");
  for (const ValueId id : outputs_) --values_[id].output_uses;
  outputs_ = std::move(outputs);
  for (const ValueId id : outputs_) ++values_[id].output_uses;
}

void Graph::link(NodeId id, int input) {
  const ValueId value = nodes_[id].inputs[input];
  if (value == kNoValue) return;
  use_positions_[id][input] = static_cast<int>(values_[value].uses.size());
  values_[value].uses.push_back({id, input});
}

void Graph::unlink(NodeId id, int input) {
  const ValueId value = nodes_[id].inputs[input];
  if (value == kNoValue) return;
  std::vector<Use>& uses = values_[value].uses;
  const int position = use_positions_[id][input];
  uses[position] = uses.back();
  use_positions_[uses.back().node][uses.back().input] = position;
  uses.pop_back();
}

void Graph::set_input(NodeId id, int input, ValueId value) {
  unlink(id, input);
  nodes_[id].inputs[input] = value;
  link(id, input);
}

void Graph::replace_uses(ValueId from, ValueId to) {
  if (from == to) return;
  while (!values_[from].uses.empty()) {
    const Use use = values_[from].uses.back();
    set_input(use.node, use.input, to);
  }
  if (values_[from].output_uses == 0) return;
  std::replace(outputs_.begin(), outputs_.end(), from, to);
  values_[to].output_uses += std::exchange(values_[from].output_uses, 0);
}

void Graph::remove_node(NodeId id) {
  for (int input = 0; input < std::ssize(nodes_[id].inputs); ++input) {
    const ValueId value = nodes_[id].inputs[input];
    unlink(id, input);
    if (value != kNoValue && is_unused(value)) values_[value].constant = {};
  }
  for (const ValueId output : nodes_[id].outputs) values_[output].producer = kNoNode;
  nodes_[id] = {};
}

void Graph::merge_sources(NodeId to, NodeId from) {
  // A cap keeps a long chain of merges linear. The first sources are the ones that messages name.
  constexpr std::size_t kMostSources = 64;
  if (to == from) return;
  auto& sources = nodes_[to].sources;
  for (const auto& source : nodes_[from].sources) {
    if (sources.size() < kMostSources && std::find(sources.begin(), sources.end(), source) == sources.end()) {
      sources.push_back(source);
    }
  }
}

void Graph::edit_bodies(NodeId id, FunctionRef<void(Graph&)> edit) {
  for (auto& body : nodes_[id].bodies) {
    auto copy = std::make_shared<Graph>(*body);
    edit(*copy);
    body = std::move(copy);
  }
}

void Graph::set_input_shape(ValueId input, const Shape& shape) {
  element_count(shape);
  values_[input].type = TensorType(values_[input].type.element(), shape);
}

void Graph::infer_node(const Node& node) {
  const std::vector<Operand> inputs = operands(node.inputs);
  std::vector<TensorType*> outputs;
  outputs.reserve(node.outputs.size());
  for (const ValueId id : node.outputs) outputs.push_back(&values_[id].type);
  Inference io(inputs, outputs, node.bodies);
  node.op.infer(io);
  if (!node.outputs.empty()) {
    values_[node.outputs[0]].contents = io.contents() ? std::make_shared<const Ints>(*io.contents()) : nullptr;
  }
}

void Graph::infer_shapes() {
  for (const Node& node : nodes_) {
    try {
      infer_node(node);
    } catch (const Error& error) {
      fail("{}: {}", describe(node), error.what());
    }
  }
}

void Graph::refine_shapes(NodeId id) {
  const Node& node = nodes_[id];
  std::vector<TensorType> before;
  before.reserve(node.outputs.size());
  for (const ValueId output : node.outputs) before.push_back(type(output));
  bool inferred = true;
  try {
    infer_node(node);
  } catch (const Error&) {
    inferred = false;  // Running the node will say why, if it ever runs.
  }
  for (std::size_t i = 0; i < before.size(); ++i) {
    TensorType& now = values_[node.outputs[i]].type;
    if (!inferred || !now.ranked) now = before[i];
    if (!before[i].ranked || before[i].rank() != now.rank()) continue;
    for (int axis = 0; axis < now.rank(); ++axis) {
      if (!is_known(now.shape[axis])) now.shape[axis] = before[i].shape[axis];
    }
  }
}

std::vector<NodeId> Graph::live_nodes_in_order() const {
  std::vector<bool> live(nodes_.size());
  std::vector<NodeId> stack;
  const auto mark = [&](NodeId id) {
    if (id == kNoNode || live[id]) return;
    live[id] = true;
    stack.push_back(id);
  };
  std::vector<NodeId> effects;
  for (NodeId id = 0; id < node_count(); ++id) {
    if (nodes_[id].op && nodes_[id].has_effects()) effects.push_back(id);
  }
  for (const NodeId id : effects) mark(id);
  for (const ValueId output : outputs_) mark(values_[output].producer);
  std::vector<int> waiting(nodes_.size());
  while (!stack.empty()) {
    const NodeId id = stack.back();
    stack.pop_back();
    for (const ValueId input : nodes_[id].inputs) {
      if (producer(input) == nullptr) continue;
      mark(values_[input].producer);
      ++waiting[id];
    }
  }

  // Each node with effects also waits for the one before it.
  const auto key = [&](NodeId id) { return std::pair(nodes_[id].order, id); };
  std::sort(effects.begin(), effects.end(), [&](NodeId a, NodeId b) { return key(a) < key(b); });
  std::vector<NodeId> next_effect(nodes_.size(), kNoNode);
  for (std::size_t i = 1; i < effects.size(); ++i) {
    next_effect[effects[i - 1]] = effects[i];
    ++waiting[effects[i]];
  }

  using Key = std::pair<Index, NodeId>;
  std::priority_queue<Key, std::vector<Key>, std::greater<>> ready;
  for (NodeId id = 0; id < node_count(); ++id) {
    if (live[id] && waiting[id] == 0) ready.push(key(id));
  }
  const auto release = [&](NodeId id) {
    if (id != kNoNode && live[id] && --waiting[id] == 0) ready.push(key(id));
  };
  std::vector<NodeId> order;
  while (!ready.empty()) {
    order.push_back(ready.top().second);
    ready.pop();
    release(next_effect[order.back()]);
    for (const ValueId output : nodes_[order.back()].outputs) {
      for (const Use& use : values_[output].uses) release(use.node);
    }
  }
  require(std::ssize(order) == std::count(live.begin(), live.end(), true), "the graph has a cycle");
  return order;
}

void Graph::sort() {
  if (is_sorted(*this)) return;
  const std::vector<NodeId> order = live_nodes_in_order();
  Graph sorted;
  std::vector<ValueId> renamed(values_.size(), kNoValue);
  const auto carry = [&](ValueId& id) {
    if (id == kNoValue) return;
    if (renamed[id] == kNoValue) {
      renamed[id] = sorted.value_count();
      Value& old = values_[id];
      old.uses.clear();  // Its memory serves again.
      sorted.values_.push_back(
          {std::move(old.type), std::move(old.constant), std::move(old.contents), kNoNode, std::move(old.uses)});
    }
    id = renamed[id];
  };
  for (ValueId& id : inputs_) carry(id);
  sorted.inputs_ = std::move(inputs_);
  for (const NodeId old_id : order) {
    const NodeId id = sorted.node_count();
    Node& node = sorted.nodes_.emplace_back(std::move(nodes_[old_id]));
    node.order = id;
    sorted.use_positions_.push_back(std::move(use_positions_[old_id]));
    for (int input = 0; input < std::ssize(node.inputs); ++input) {
      carry(node.inputs[input]);
      sorted.link(id, input);
    }
    for (ValueId& output : node.outputs) {
      carry(output);
      sorted.values_[output].producer = id;
    }
  }
  for (ValueId& id : outputs_) carry(id);
  sorted.set_outputs(std::move(outputs_));
  *this = std::move(sorted);
}

}  // namespace ulna
