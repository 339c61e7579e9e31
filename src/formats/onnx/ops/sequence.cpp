// Sequences and optionals.
#include "graph/ops/sequence.hpp"
#include "formats/onnx/body.hpp"
#include "formats/onnx/operators.hpp"

namespace ulna::onnx {
namespace {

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

Operators sequence_operators() {
  return {
      {"ConcatFromSequence", {1, 1}, concat_from_sequence},
      {"Optional", {0, 1}, optional},
      {"OptionalGetElement", {1, 1}, optional_get_element},
      {"OptionalHasElement", {0, 1}, optional_has_element},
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
