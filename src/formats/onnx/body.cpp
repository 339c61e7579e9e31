#include "formats/onnx/body.hpp"

#include "graph/ops/control.hpp"

namespace ulna::onnx {
namespace {

/// Makes a carried value's type cover what the body gives for it too. Returns whether it changed.
bool widen_carried(TensorType& type, const TensorType& result) {
  const bool loses_rank = type.ranked && result.ranked && type.rank() != result.rank();
  const bool becomes_optional = result.optional && !type.optional;
  if (loses_rank) type = TensorType(type.element());
  type.optional = type.optional || becomes_optional;
  return loses_rank || becomes_optional;
}

}  // namespace

Expr Body::capture(Expr outer) {
  if (!outer) return outer;
  if (const Tensor constant = outer.constant()) return {builder_, builder_.constant(constant)};
  captured_.push_back(outer);
  return add_input(outer.type());
}

void Body::capture(const Names& names) {
  for (const std::string_view name : names) {
    if (scope_.names().contains(name)) continue;
    const Named& outer = outer_.find(name);
    scope_.define(name, {capture(outer.value), outer.narrow});
  }
}

std::shared_ptr<const Graph> Body::finish(const Exprs& outputs) {
  graph_->set_outputs(ids_of(outputs));
  return graph_;
}

Exprs inline_graph(const Scope& scope, const GraphProto& graph, const Exprs& inputs) {
  // Old files list a graph's initializers after its inputs.
  require(graph.inputs.size() >= inputs.size() && graph.inputs.size() <= inputs.size() + graph.initializers.size(),
          "its sub-graph has {} inputs, but is given {}", graph.inputs.size(), inputs.size());
  Scope inner = scope.nested();
  for (const std::string_view name : graph.captures) inner.define(name, scope.find(name));
  for (std::size_t i = 0; i < inputs.size(); ++i) inner.define(graph.inputs[i].name, {inputs[i]});
  Exprs outputs;
  for (const Named& output : inner.import(graph)) outputs.push_back(output.value);
  return outputs;
}

Exprs emit_loop(const Scope& scope, Expr most_trips, Expr condition, const Exprs& carried, LoopStep step) {
  std::vector<TensorType> types = {{DType::Int64, {}}, {DType::Bool, {}}};
  for (const Expr& value : carried) types.push_back(value.type());
  for (;;) {
    Body body(scope);
    Exprs inputs;
    for (const TensorType& type : types) inputs.push_back(body.add_input(type));
    const Exprs results = step(body, inputs);
    require(results.size() > carried.size(), "its body has too few outputs for {} carried values", carried.size());
    bool changed = false;
    for (std::size_t i = 0; i < carried.size(); ++i) changed |= widen_carried(types[2 + i], results[1 + i].type());
    if (changed) continue;

    Exprs operands = {most_trips, condition};
    operands.insert(operands.end(), carried.begin(), carried.end());
    operands.insert(operands.end(), body.captured().begin(), body.captured().end());
    std::vector<Element> elements;
    for (std::size_t i = 1; i < results.size(); ++i) elements.push_back(results[i].type().element());
    const Loop op = {.carried = static_cast<int>(carried.size())};
    return exprs_of(scope.builder(), scope.builder().add_many(op, ids_of(operands), elements, {body.finish(results)}));
  }
}

}  // namespace ulna::onnx
