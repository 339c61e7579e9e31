// Constants, shapes, and operators that move elements without looking at them.
#include "formats/onnx/operators.hpp"
#include "graph/ops/views.hpp"

namespace ulna::onnx {
namespace {

Tensor tensor_attribute(NodeReader& node, std::string_view name) {
  Tensor tensor = node.tensor(name);
  if (tensor) node.declare_output(node.attribute(name)->tensor->type);
  return tensor;
}

Outputs constant(NodeReader& node) {
  for (const std::string_view name : {"value", "sparse_value"}) {
    if (node.has(name)) return node.constant(tensor_attribute(node, name));
  }
  if (node.has("value_float")) return node.scalar(DType::Float32, node.real("value_float"));
  if (node.has("value_int")) return node.constant(tensor_of_ints(DType::Int64, {}, Ints{node.integer("value_int")}));
  if (node.has("value_ints")) return node.ints(node.integers("value_ints"));
  if (!node.has("value_floats")) unsupported("it holds no numbers. Keep strings outside the model");
  return node.floats(node.reals("value_floats"));
}

Outputs constant_of_shape(NodeReader& node) {
  const Tensor value = tensor_attribute(node, "value");
  return emit(Expand{}, {value ? node.constant(value.reshaped({})) : node.scalar(DType::Float32, 0), node[0]});
}

/// Narrow types must outlast a movement, since a zero point's type tells QuantizeLinear where to saturate.
template <Outputs (*kImport)(NodeReader&)>
Outputs keeping_type(NodeReader& node) {
  node.keep_type();
  return kImport(node);
}

Outputs identity(NodeReader& node) { return node[0]; }

Outputs shape(NodeReader& node) { return shape_of(node[0], node.integer("start", 0), node.integer("end", kMaxRank)); }

Outputs size(NodeReader& node) { return as_scalar(shape_of(reshape(node[0], {-1}))); }

Outputs plain_reshape(NodeReader& node) {
  return emit(Reshape{.zero_copies = !node.flag("allowzero")},
              {node[0], node.moved_to_input("shape", 1, 5).required()});
}

Outputs flatten(NodeReader& node) { return emit(Flatten{node.integer("axis", 1)}, {node[0]}); }

Outputs plain_squeeze(NodeReader& node) {
  return emit(Squeeze{}, {node[0], unless_empty(node.moved_to_input("axes", 1, 13))});
}

Outputs plain_unsqueeze(NodeReader& node) {
  return emit(Unsqueeze{}, {node[0], node.moved_to_input("axes", 1, 13).required()});
}

Outputs plain_transpose(NodeReader& node) {
  Ints permutation = node.integers("perm");
  if (permutation.empty()) {
    permutation = Ints::iota(node[0].rank());
    std::reverse(permutation.begin(), permutation.end());
  }
  return transpose(node[0], normalize_axes(permutation, permutation.size()));
}

Outputs plain_concat(NodeReader& node) {
  return concat(node.inputs(), node.opset() < 4 ? node.integer("axis", 1) : node.integer("axis"));
}

Outputs plain_split(NodeReader& node) {
  const int parts = node.listed_output_count();
  require(node.integer("num_outputs", parts) == parts, "num_outputs differs from the number of outputs");
  return emit_many(Split{node.integer("axis", 0)}, {node[0], node.moved_to_input("split", 1, 13)}, parts);
}

Outputs plain_slice(NodeReader& node) {
  return emit(Slice{}, {node[0], node.moved_to_input("starts", 1, 10).required(),
                        node.moved_to_input("ends", 2, 10).required(), node.moved_to_input("axes", 3, 10), node[4]});
}

Outputs pad(NodeReader& node) {
  using enum Pad::Mode;
  const auto mode =
      node.choice<Pad::Mode>("mode", {{"constant", Constant}, {"reflect", Reflect}, {"edge", Edge}, {"wrap", Wrap}});
  const Expr amounts = node.moved_to_input(node.opset() < 2 ? "paddings" : "pads", 1, 11).required();
  const Expr value = node.opset() < 11 && node.has("value") ? node[0].like(node.real("value")) : unless_empty(node[2]);
  return emit(Pad{mode}, {node[0], amounts, value, node[3]});
}

Outputs center_crop_pad(NodeReader& node) {
  Ints axes = node.integers("axes");
  if (axes.empty()) axes = Ints::iota(node[0].rank());
  const Expr growth = cast(node[1], DType::Int64) - gather(shape_of(node[0]), node.ints(axes), 0);
  // Division truncates, so the odd element is at the end whether it is cropped or added.
  const Expr before = growth / 2;
  return emit(Pad{}, {node[0], concat({before, growth - before}, 0), {}, node.ints(axes)});
}

Outputs plain_expand(NodeReader& node) { return emit(Expand{}, {node[0], node[1]}); }

Outputs tile(NodeReader& node) { return emit(Tile{}, {node[0], node[1]}); }

template <bool kInverse>
Outputs depth_to_space(NodeReader& node) {
  const DepthToSpace op = {.block = node.integer("blocksize"),
                           .channels_outermost = node.choice<bool>("mode", {{"DCR", false}, {"CRD", true}}),
                           .inverse = kInverse};
  return emit(to_channels_first(4), {emit(op, {emit(to_channels_last(4), {node[0]})})});
}

}  // namespace

Operators movement_operators() {
  return {
      {"CenterCropPad", {2, 2}, center_crop_pad},
      {"Concat", {1, kAnyNumber}, plain_concat},
      {"Constant", {0, 0}, constant},
      {"ConstantOfShape", {1, 1}, constant_of_shape},
      {"DepthToSpace", {1, 1}, depth_to_space<false>},
      {"Expand", {2, 2}, plain_expand},
      {"Flatten", {1, 1}, keeping_type<flatten>},
      {"Identity", {1, 1}, keeping_type<identity>},
      {"Pad", {1, 4}, keeping_type<pad>},
      {"Reshape", {1, 2}, keeping_type<plain_reshape>},
      {"Shape", {1, 1}, shape},
      {"Size", {1, 1}, size},
      {"Slice", {1, 5}, plain_slice},
      {"SpaceToDepth", {1, 1}, depth_to_space<true>},
      {"Split", {1, 2}, plain_split},
      {"Squeeze", {1, 2}, keeping_type<plain_squeeze>},
      {"Tile", {2, 2}, tile},
      {"Transpose", {1, 1}, keeping_type<plain_transpose>},
      {"Unsqueeze", {1, 2}, keeping_type<plain_unsqueeze>},
  };
}

}  // namespace ulna::onnx
