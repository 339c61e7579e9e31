// Control flow.
#include "graph/ops/control.hpp"

#include "formats/onnx/body.hpp"
#include "formats/onnx/operators.hpp"

namespace ulna::onnx {
namespace {

Outputs if_else(NodeReader& node) {
  const std::array protos = {&node.graph("then_branch"), &node.graph("else_branch")};
  if (const std::optional<double> condition = node[0].constant_number()) {
    return inline_graph(node.scope(), *protos[*condition != 0 ? 0 : 1], {});
  }
  Exprs inputs;
  std::vector<std::shared_ptr<const Graph>> branches;
  for (const GraphProto* proto : protos) {
    Body body(node.scope());
    for (const GraphProto* either : protos) body.capture(either->captures);
    branches.push_back(body.finish(inline_graph(body.scope(), *proto, {})));
    inputs = body.captured();
  }
  inputs.insert(inputs.begin(), node[0]);
  require(branches[0]->outputs().size() == branches[1]->outputs().size(), "its branches differ in their outputs");
  std::vector<Element> elements;
  for (std::size_t i = 0; i < branches[0]->outputs().size(); ++i) {
    const TensorType& a = branches[0]->type(branches[0]->outputs()[i]);
    const TensorType& b = branches[1]->type(branches[1]->outputs()[i]);
    // What follows a node that could not be imported has no rank, and its type is a guess.
    elements.push_back((a.ranked ? a : b).element());
    elements.back().optional = a.optional || b.optional;
  }
  return exprs_of(node.builder(), node.builder().add_many(If{}, ids_of(inputs), elements, branches));
}

/// The trip's number and the condition are scalars, unless the body declares them as vectors of one element.
Exprs as_declared(Exprs inputs, const GraphProto& body) {
  for (std::size_t i = 0; i < std::min<std::size_t>(2, body.inputs.size()); ++i) {
    const auto& shape = body.inputs[i].type.shape;
    if (shape && shape->size() == 1) inputs[i] = as_vector(inputs[i]);
  }
  return inputs;
}

/// Where a loop makes no trip, only the declaration tells the sizes of what it would have collected.
Expr sized_if_empty(Expr stack, const TypeProto& item) {
  if (!item.shape || !stack.has_rank(static_cast<int>(item.shape->size()) + 1)) return stack;
  Ints declared = {0};
  for (const TypeProto::Dim& dim : *item.shape) declared.push_back(std::max<Index>(dim.size, 0));
  if (std::ranges::max(declared) == 0) return stack;
  return reshape(stack, {select(equal(size_along(stack, 0), 0), stack.ints(declared), shape_of(stack))});
}

Outputs loop(NodeReader& node) {
  const GraphProto& proto = node.graph("body");
  // With neither a count nor a condition only the body can end the loop.
  const Expr condition = node[0] || node[1] ? node[1] : node.scalar(DType::Bool, 1);
  const Exprs carried = node.inputs(2);
  Exprs outputs = emit_loop(node.scope(), node[0], condition, carried, [&](Body& body, const Exprs& inputs) {
    body.capture(proto.captures);
    return inline_graph(body.scope(), proto, as_declared(inputs, proto));
  });
  for (std::size_t i = carried.size(); i < outputs.size(); ++i)
    outputs[i] = sized_if_empty(outputs[i], proto.outputs[i + 1].type);
  return outputs;
}

/// A Scan's attributes. Each list is empty, which means zeros, or has an entry for each scanned input or output.
struct Scan {
  const GraphProto& body;
  Index scanned;
  std::vector<Index> input_axes = {};
  std::vector<Index> input_directions = {};
  std::vector<Index> output_axes = {};
  std::vector<Index> output_directions = {};
};

Index entry(const std::vector<Index>& list, std::size_t which) {
  require(list.empty() || which < list.size(), "a list of axes or directions is too short");
  return list.empty() ? 0 : list[which];
}

Exprs emit_scan(const Scope& scope, const Scan& scan, const Exprs& inputs) {
  require(scan.scanned >= 1 && scan.scanned <= std::ssize(inputs), "it cannot scan {} of {} inputs", scan.scanned,
          inputs.size());
  const Exprs states(inputs.begin(), inputs.end() - scan.scanned);
  Exprs scanned(inputs.end() - scan.scanned, inputs.end());
  for (std::size_t i = 0; i < scanned.size(); ++i) {
    if (entry(scan.input_directions, i) != 0) scanned[i] = flip(scanned[i], entry(scan.input_axes, i));
  }
  // Counting to the longest makes inputs of unequal length an error.
  Expr trips = size_along(scanned[0], entry(scan.input_axes, 0));
  for (std::size_t i = 1; i < scanned.size(); ++i) {
    trips = maximum(trips, size_along(scanned[i], entry(scan.input_axes, i)));
  }
  Exprs outputs = emit_loop(scope, trips, {}, states, [&](Body& body, const Exprs& given) {
    Exprs arguments(given.begin() + 2, given.end());
    for (std::size_t i = 0; i < scanned.size(); ++i) {
      arguments.push_back(gather(body.capture(scanned[i]), given[0], entry(scan.input_axes, i)));
    }
    body.capture(scan.body.captures);
    Exprs results = inline_graph(body.scope(), scan.body, arguments);
    results.insert(results.begin(), given[1]);
    return results;
  });
  for (std::size_t i = 0; states.size() + i < outputs.size(); ++i) {
    Expr& stack = outputs[states.size() + i];
    stack = sized_if_empty(stack, scan.body.outputs[states.size() + i].type);
    if (entry(scan.output_directions, i) != 0) stack = flip(stack, 0);
    stack = move_axis(stack, 0, entry(scan.output_axes, i));
  }
  return outputs;
}

/// Opset 8 scans each sample of a batch.
Outputs batched_scan(NodeReader& node, Scan scan) {
  node.refuse_input(0, "sequence_lens");
  scan.input_directions = node.integers("directions");
  return emit_loop(node.scope(), size_along(node[1], 0), {}, {}, [&](Body& body, const Exprs& given) {
    Exprs sample;
    for (const Expr& input : node.inputs(1)) sample.push_back(gather(body.capture(input), given[0], 0));
    body.capture(scan.body.captures);
    Exprs results = emit_scan(body.scope(), scan, sample);
    results.insert(results.begin(), given[1]);
    return results;
  });
}

Outputs scan(NodeReader& node) {
  Scan op = {node.graph("body"), node.integer("num_scan_inputs")};
  if (node.opset() < 9) return batched_scan(node, op);
  op.input_axes = node.integers("scan_input_axes");
  op.input_directions = node.integers("scan_input_directions");
  op.output_axes = node.integers("scan_output_axes");
  op.output_directions = node.integers("scan_output_directions");
  return emit_scan(node.scope(), op, node.inputs());
}

}  // namespace

Operators control_operators() {
  return {
      {"If", {1, 1}, if_else},
      {"Loop", {0, kAnyNumber}, loop},
      {"Scan", {0, kAnyNumber}, scan},
  };
}

}  // namespace ulna::onnx
