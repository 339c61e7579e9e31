// Builds the sub-graphs of If and Loop.
#pragma once

#include "formats/onnx/scope.hpp"

namespace ulna::onnx {

/// A sub-graph under construction. Its own inputs come first, then the outer values that it captures.
class Body {
 public:
  explicit Body(const Scope& outer) : outer_(outer), builder_(*graph_), scope_(outer.without_names(builder_)) {}
  Body(const Body&) = delete;
  Body& operator=(const Body&) = delete;

  Scope& scope() { return scope_; }
  Expr add_input(const TensorType& type) { return {builder_, graph_->add_input(type.without_sizes())}; }
  /// The outer value as the body sees it: a copy of a constant, or a new input.
  Expr capture(Expr outer);
  /// Makes outer names visible.
  void capture(const Names& names);
  /// The outer values that the node must pass.
  const Exprs& captured() const { return captured_; }
  std::shared_ptr<const Graph> finish(const Exprs& outputs);

 private:
  const Scope& outer_;
  std::shared_ptr<Graph> graph_ = std::make_shared<Graph>();
  Builder builder_;
  Scope scope_;
  Exprs captured_;
};

/// Imports a sub-graph of the file straight into the scope's graph, with these values as its inputs.
Exprs inline_graph(const Scope& scope, const GraphProto& graph, const Exprs& inputs);

/// Gets the trip's number, the condition and the carried values. Returns the next condition, the next carried values,
/// and values to collect. It may be called again, with wider types.
using LoopStep = FunctionRef<Exprs(Body& body, const Exprs& inputs)>;

/// See Loop. Either of `most_trips` and `condition` may be left out.
Exprs emit_loop(const Scope& scope, Expr most_trips, Expr condition, const Exprs& carried, LoopStep step);

}  // namespace ulna::onnx
