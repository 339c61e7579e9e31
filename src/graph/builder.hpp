#pragma once

#include <vector>

#include "core/function_ref.hpp"
#include "graph/graph.hpp"

namespace ulna {

/// Adds nodes to a graph, for importers, rewrites and tests. Shapes are inferred at once, and a mistake throws.
///
/// An importer may rely on dtypes, ranks and constants. It must not bake in an activation's sizes, which a caller
/// can change: operators take them as operands (see ShapeOf), or work them out themselves (see Padding).
class Builder {
 public:
  using Inputs = std::vector<ValueId>;

  explicit Builder(Graph& graph, Arithmetic arithmetic = Arithmetic::Onnx) : graph_(graph), arithmetic_(arithmetic) {}

  Graph& graph() const { return graph_; }
  /// Throws for kNoValue.
  const TensorType& type(ValueId id) const;

  /// New nodes stand for this one from now on: they take its sources, its arithmetic and its place in the order.
  void stand_for(const Node& node);

  ValueId constant(Tensor tensor, QuantizationPtr quant = {}) {
    return graph_.add_constant(std::move(tensor), std::move(quant));
  }
  /// An int64 vector.
  ValueId ints(std::span<const Index> values);
  ValueId ints(std::initializer_list<Index> values) { return ints(std::span(values.begin(), values.size())); }
  ValueId scalar(DType dtype, double value);

  ValueId add(Op op, Inputs inputs);
  /// With the output's element declared, as a quantised operator needs.
  ValueId add(Op op, Inputs inputs, Element element);
  std::vector<ValueId> add_many(Op op, Inputs inputs, int output_count);
  std::vector<ValueId> add_many(Op op, Inputs inputs, const std::vector<Element>& elements,
                                std::vector<std::shared_ptr<const Graph>> bodies = {});

  /// Imports one node of a file by calling `import`, which returns its outputs. If that throws, the node becomes an
  /// Opaque with the `declared` outputs and the message as its reason, so that compiling can list every obstacle.
  std::vector<ValueId> import_node(Source source, const Inputs& inputs, const std::vector<Element>& declared,
                                   FunctionRef<std::vector<ValueId>()> import);

 private:
  std::vector<Element> natural_elements(const Op& op, const Inputs& inputs, int output_count) const;
  bool follows_opaque(ValueId id) const { return id >= 0 && id < std::ssize(follows_opaque_) && follows_opaque_[id]; }

  Graph& graph_;
  Arithmetic arithmetic_;
  std::vector<std::shared_ptr<const Source>> sources_;
  std::optional<Index> order_;
  /// By value: whether its type is only a guess, because an Opaque came before it.
  std::vector<bool> follows_opaque_;
};

}  // namespace ulna
