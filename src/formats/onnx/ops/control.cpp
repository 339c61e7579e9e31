// Control flow, sequences and optionals.
#include "graph/ops/control.hpp"

#include "formats/onnx/body.hpp"
#include "formats/onnx/operators.hpp"
#include "graph/ops/sequence.hpp"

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

Outputs loop(NodeReader& node) {
  const GraphProto& proto = node.graph("body");
  // With neither a count nor a condition only the body can end the loop.
  const Expr condition = node[0] || node[1] ? node[1] : node.scalar(DType::Bool, 1);
  return emit_loop(node.scope(), node[0], condition, node.inputs(2), [&](Body& body, const Exprs& inputs) {
    body.capture(proto.captures);
    return inline_graph(body.scope(), proto, inputs);
  });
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

using S = Sequence::Kind;

Expr emit_sequence(const Sequence& op, const Exprs& inputs) {
  const DType dtype = (inputs.empty() ? Expr() : inputs[0]).dtype();
  if (op.kind == S::Length) return emit(op, inputs, {DType::Int64});
  return emit(op, inputs, {.dtype = dtype, .sequence = op.kind != S::At && op.kind != S::Join});
}

Expr empty_sequence(Builder& builder, DType dtype) {
  return {builder, builder.add(Sequence{}, {}, {.dtype = dtype, .sequence = true})};
}

template <S kKind>
Outputs plain_sequence(NodeReader& node) {
  return emit_sequence({kKind}, node.inputs());
}

Outputs sequence_empty(NodeReader& node) {
  return empty_sequence(node.builder(), dtype_for(node.type("dtype", DataType::Float)));
}

Outputs split_to_sequence(NodeReader& node) {
  const bool stacked = !node.flag("keepdims", true) && !node[1];
  return emit_sequence({S::Split, node.integer("axis", 0), stacked}, node.inputs());
}

Outputs concat_from_sequence(NodeReader& node) {
  return emit_sequence({S::Join, node.integer("axis"), node.flag("new_axis")}, {node[0]});
}

Outputs sequence_map(NodeReader& node) {
  const GraphProto& proto = node.graph("body");
  Exprs empties;
  for (const ValueInfo& output : proto.outputs) {
    empties.push_back(empty_sequence(node.builder(), dtype_for(output.type.element)));
  }
  const Expr trips = emit_sequence({S::Length}, {node[0]});
  return emit_loop(node.scope(), trips, {}, empties, [&](Body& body, const Exprs& given) {
    Exprs arguments;
    for (const Expr& input : node.inputs()) {
      const Expr seen = body.capture(input);
      arguments.push_back(seen.type().sequence ? emit_sequence({S::At}, {seen, given[0]}) : seen);
    }
    body.capture(proto.captures);
    Exprs results = {given[1]};
    for (const Expr& item : inline_graph(body.scope(), proto, arguments)) {
      results.push_back(emit_sequence({S::Insert}, {given[results.size() + 1], item}));
    }
    return results;
  });
}

Outputs optional(NodeReader& node) {
  const Attribute* type = node.attribute("type");
  require(node[0] || (type != nullptr && type->type), "it has neither an input nor a type");
  Element element = node[0] ? node[0].type().element() : element_of(*type->type);
  element.optional = true;
  return Expr(node.builder(), node.builder().add(Optional{}, ids_of(node.inputs()), element));
}

Outputs optional_has_element(NodeReader& node) {
  if (!node[0] || !node[0].type().optional) return node.scalar(DType::Bool, node[0] ? 1 : 0);
  return emit(Optional{Optional::Kind::Has}, {node[0]}, {DType::Bool});
}

Outputs optional_get_element(NodeReader& node) {
  Element element = node[0].type().element();
  if (!std::exchange(element.optional, false)) return node[0];
  return emit(Optional{Optional::Kind::Get}, {node[0]}, element);
}

}  // namespace

Operators control_operators() {
  return {
      {"ConcatFromSequence", {1, 1}, concat_from_sequence},
      {"If", {1, 1}, if_else},
      {"Loop", {0, kAnyNumber}, loop},
      {"Optional", {0, 1}, optional},
      {"OptionalGetElement", {1, 1}, optional_get_element},
      {"OptionalHasElement", {0, 1}, optional_has_element},
      {"Scan", {0, kAnyNumber}, scan},
      {"SequenceAt", {2, 2}, plain_sequence<S::At>},
      {"SequenceConstruct", {1, kAnyNumber}, plain_sequence<S::Make>},
      {"SequenceEmpty", {0, 0}, sequence_empty},
      {"SequenceErase", {1, 2}, plain_sequence<S::Erase>},
      {"SequenceInsert", {2, 3}, plain_sequence<S::Insert>},
      {"SequenceLength", {1, 1}, plain_sequence<S::Length>},
      {"SequenceMap", {1, kAnyNumber}, sequence_map},
      {"SplitToSequence", {1, 2}, split_to_sequence},
  };
}

}  // namespace ulna::onnx
