#pragma once

#include <vector>

#include "graph/graph.hpp"

namespace ulna {

/// A sorted graph, seen with the shapes of one call. The runtime fills it in node by node.
class ShapedGraph {
 public:
  explicit ShapedGraph(const Graph& graph);

  const Graph& graph() const { return graph_; }
  const Node& node(NodeId id) const { return graph_.node(id); }
  const TensorType& type(ValueId id) const { return *values_[id].type; }
  /// Not null for a constant, or for a value that was computed while specialising.
  const void* data(ValueId id) const { return values_[id].data; }
  Operands operands(NodeId id) const {
    return Operands({operands_.data() + first_operand_[id], graph_.node(id).inputs.size()});
  }

  void set_shape(ValueId input, const Shape& shape);
  void set_data(ValueId id, Tensor tensor);
  /// Sets the shapes of the next node's outputs.
  void infer(NodeId id);
  /// What `set_data` gave a value. It lives only as long as whoever holds it.
  const Tensor& computed(ValueId id) const { return computed_[id]; }

 private:
  TensorType& own_type(ValueId id);

  const Graph& graph_;
  std::vector<Operand> values_;
  /// These two are reserved up front, since others point into them.
  std::vector<TensorType> types_;
  std::vector<Operand> operands_;
  std::vector<std::size_t> first_operand_;
  std::vector<Tensor> computed_;
  std::vector<TensorType*> outputs_;
};

}  // namespace ulna
