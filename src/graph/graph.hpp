#pragma once

#include <deque>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/function_ref.hpp"
#include "graph/op.hpp"

namespace ulna {

using ValueId = int;
using NodeId = int;
inline constexpr ValueId kNoValue = -1;
inline constexpr NodeId kNoNode = -1;

/// A node as the file has it.
struct Source {
  Index index = 0;
  std::string name;
  std::string op;
};

/// Such as `node 12 "head/dense" (FULLY_CONNECTED)`.
std::string to_string(const Source& source);

struct Use {
  NodeId node;
  int input;
};

struct Value {
  TensorType type;
  /// Set for a constant. Its data may lie in a mapped file, at any alignment.
  Tensor constant = {};
  /// See Operand::contents.
  std::shared_ptr<const Ints> contents = {};
  NodeId producer = kNoNode;
  std::vector<Use> uses = {};
  /// How many of the graph's outputs it is.
  int output_uses = 0;
};

struct Node {
  /// Empty once the node is removed.
  Op op;
  /// kNoValue for an optional input that is left out.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs = {};
  Arithmetic arithmetic = Arithmetic::Onnx;
  /// The nodes of the file that it stands for.
  std::vector<std::shared_ptr<const Source>> sources = {};
  /// The branches of an If, or the body of a Loop. They see outer values only as inputs.
  std::vector<std::shared_ptr<const Graph>> bodies = {};
  /// `Graph::sort` keeps nodes in this order as far as their dependencies allow.
  Index order = 0;

  ValueId input(std::size_t index) const { return index < inputs.size() ? inputs[index] : kNoValue; }
  /// Whether it or a sub-graph touches the Runner's state.
  bool has_effects() const;
};

/// Names the node as the file does.
std::string describe(const Node& node);

/// Nodes, and the values between them. Ids and references stay valid until `sort`.
class Graph {
 public:
  const Value& value(ValueId id) const { return values_[id]; }
  const TensorType& type(ValueId id) const { return values_[id].type; }
  const Node& node(NodeId id) const { return nodes_[id]; }
  int value_count() const { return static_cast<int>(values_.size()); }
  /// Removed nodes count until `sort`.
  int node_count() const { return static_cast<int>(nodes_.size()); }
  const std::deque<Node>& nodes() const { return nodes_; }
  const std::vector<ValueId>& inputs() const { return inputs_; }
  const std::vector<ValueId>& outputs() const { return outputs_; }

  /// Null unless the value is there and is a constant.
  const Tensor* constant(ValueId id) const {
    return id != kNoValue && values_[id].constant ? &values_[id].constant : nullptr;
  }
  /// Null for an input, a constant or kNoValue.
  const Node* producer(ValueId id) const;
  template <class T>
  const T* producer_as(ValueId id) const {
    const Node* node = producer(id);
    return node != nullptr ? node->op.as<T>() : nullptr;
  }
  /// Whether one input of one node reads it, and it is not an output of the graph.
  bool is_only_use(ValueId id) const { return values_[id].uses.size() == 1 && values_[id].output_uses == 0; }
  bool is_unused(ValueId id) const { return values_[id].uses.empty() && values_[id].output_uses == 0; }
  Operand operand(ValueId id) const;
  std::vector<Operand> operands(std::span<const ValueId> ids) const;

  ValueId add_input(TensorType type);
  ValueId add_constant(Tensor tensor, QuantizationPtr quant = {});
  /// Makes one output for each element, and infers their shapes. If that throws, the graph is as it was.
  NodeId add_node(Node node, std::span<const Element> elements);
  /// The same for a node whose outputs' types are known already.
  NodeId add_inferred_node(Node node, std::span<const TensorType> types);
  void set_outputs(std::vector<ValueId> outputs);

  void set_input(NodeId id, int input, ValueId value);
  /// Makes every reader of `from`, and the graph's outputs, read `to`.
  void replace_uses(ValueId from, ValueId to);
  /// Its outputs must be unused. Constants that only it read are released.
  void remove_node(NodeId id);
  /// Adds the sources of `from` to those of `to`.
  void merge_sources(NodeId to, NodeId from);
  /// Replaces each of a node's sub-graphs, which other graphs may share, with an edited copy.
  void edit_bodies(NodeId id, FunctionRef<void(Graph&)> edit);
  /// Follow it with `infer_shapes`.
  void set_input_shape(ValueId input, const Shape& shape);

  /// Drops dead nodes and values, puts every node after its producers, and renumbers all.
  void sort();
  /// Infers the shapes of a sorted graph again.
  void infer_shapes();
  /// Infers one node again, and keeps whatever was known of its outputs before. Never throws an Error.
  void refine_shapes(NodeId id);

 private:
  NodeId append(Node node);
  void link(NodeId id, int input);
  void unlink(NodeId id, int input);
  void infer_node(const Node& node);
  std::vector<NodeId> live_nodes_in_order() const;

  std::deque<Value> values_;
  std::deque<Node> nodes_;
  /// For each input of each node, where it stands in its value's `uses`: so that unlinking takes constant time.
  std::vector<std::vector<int>> use_positions_;
  std::vector<ValueId> inputs_;
  std::vector<ValueId> outputs_;
};

}  // namespace ulna
