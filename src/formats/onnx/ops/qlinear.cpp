// Operators on integers that take their scales as operands.
#include "formats/onnx/operators.hpp"
#include "formats/onnx/ops/quantization.hpp"
#include "formats/onnx/ops/window.hpp"
#include "graph/ops/matmul.hpp"
#include "graph/ops/views.hpp"

namespace ulna::onnx {
namespace {

DType stored_dtype(const Scaling& output, Expr input) {
  return (output.zero_point ? output.zero_point : input).dtype();
}

/// Applies an operator to the real numbers that `stored` stand for, and quantises the result. With constant scales that
/// is one node on quantised types.
Expr requantized(const Op& op, const Exprs& stored, const std::vector<Scaling>& scalings, const Scaling& output) {
  const DType to = stored_dtype(output, stored[0]);
  const std::optional<Element> element = quantized_element(to, output);
  bool is_typed = element.has_value();
  for (std::size_t i = 0; i < scalings.size(); ++i) {
    is_typed = is_typed && quantized_element(stored[i].dtype(), scalings[i]);
  }
  Exprs inputs = stored;
  for (std::size_t i = 0; i < scalings.size(); ++i) {
    inputs[i] = is_typed ? with_scaling(stored[i], scalings[i]) : dequantized(stored[i], scalings[i]);
  }
  return is_typed ? without_scaling(emit(op, inputs, *element)) : quantized(emit(op, inputs), to, output);
}

/// For the nodes whose operands are x, its scale and zero point, and the output's.
Expr requantized(const NodeReader& node, const Op& op, const Exprs& inputs) {
  return requantized(op, inputs, {scaling_at(node, 1)}, scaling_at(node, 3));
}

/// A product as one node on quantised types. Left out unless the scales allow it.
Expr typed_product(const Op& op, Expr x, const Scaling& x_scaling, Expr w, const Scaling& w_scaling, Expr bias,
                   const Scaling& output) {
  const std::optional<Element> element = quantized_element(stored_dtype(output, x), output);
  if (!element || !quantized_element(x.dtype(), x_scaling)) return {};
  const Expr weights = with_scaling(w, w_scaling);
  return weights ? without_scaling(emit(op, {with_scaling(x, x_scaling), weights, bias}, *element)) : Expr();
}

/// Rounds a product's int32 sums, whose steps are `step`, to the output's integers.
Expr quantized_sums(Expr sums, Expr step, DType to, const Scaling& output) {
  const Expr multiplier = step / widened(output.scale);
  return emit(Quantize{to}, {cast(sums, DType::Float32) * multiplier, multiplier.like(1), output.zero_point});
}

Outputs conv_integer(NodeReader& node) {
  const int rank = conv_rank(node[0], node[1]);
  const Expr x = channels_to_last(node[0], rank);
  return channels_to_first(emit(IntegerConv{read_conv(node, node[1])}, {x, node[1], node[2], node[3]}), rank);
}

Outputs qlinear_conv(NodeReader& node) {
  const int rank = conv_rank(node[0], node[3]);
  const bool is_channels_last = node.flag("channels_last");
  const Conv op = read_conv(node, node[3]);
  const Expr x = is_channels_last ? node[0] : channels_to_last(node[0], rank);
  const Scaling output = scaling_at(node, 6);
  Expr y = typed_product(op, x, scaling_at(node, 1), node[3], scaling_at(node, 4), node[8], output);
  if (!y) {
    const Expr sums = plus_optional(emit(IntegerConv{op}, {x, node[3], node[2], node[5]}), node[8]);
    y = quantized_sums(sums, node[1] * node[4], stored_dtype(output, x), output);
  }
  return is_channels_last ? y : channels_to_first(y, rank);
}

Outputs qlinear_matmul(NodeReader& node) {
  const Scaling output = scaling_at(node, 6);
  const Expr typed =
      typed_product(MatMul{}, node[0], scaling_at(node, 1), node[3], scaling_at(node, 4, -1), {}, output);
  if (typed) return typed;
  const Expr sums = emit(IntegerMatMul{}, {node[0], node[3], node[2], node[5]});
  // A vector of a's scales runs along its rows.
  const bool by_row = node[1].has_rank(1) && sums.type().rank() >= 2;
  const Expr step = widened(by_row ? unsqueeze(node[1], {1}) : node[1]) * widened(node[4]);
  return quantized_sums(sums, step, stored_dtype(output, node[0]), output);
}

Outputs quantized_gemm(NodeReader& node) {
  const MatMul op = {.transpose_a = node.flag("transA"), .transpose_b = node.flag("transB")};
  const float alpha = node.real("alpha", 1);
  const Scaling output = scaling_at(node, 7);
  const Expr bias = node[6];
  const Tensor weights = node[3].constant();
  const bool bias_fits = !bias || (weights.shape().size() == 2 &&
                                   bias.constant().shape() == std::vector{weights.shape()[op.column_axis(2)]});
  if (alpha == 1 && output.scale && bias_fits) {
    const Scaling b_scaling = scaling_at(node, 4, op.column_axis(2));
    if (const Expr y = typed_product(op, node[0], scaling_at(node, 1), node[3], b_scaling, bias, output)) return y;
  }
  const auto matrix = [](Expr x, bool transposed) { return transposed ? transpose(x, {1, 0}) : x; };
  const Expr sums = plus_optional(
      emit(IntegerMatMul{}, {matrix(node[0], op.transpose_a), matrix(node[3], op.transpose_b), node[2], node[5]}),
      bias);
  const Expr step = scaled(node[1], alpha) * node[4];
  return output.scale ? quantized_sums(sums, step, stored_dtype(output, node[0]), output)
                      : cast(sums, DType::Float32) * step;
}

template <Binary::Kind kKind>
Outputs qlinear_binary(NodeReader& node) {
  return requantized(Binary{kKind}, {node[0], node[3]}, {scaling_at(node, 1), scaling_at(node, 4)},
                     scaling_at(node, 6));
}

Outputs qlinear_sigmoid(NodeReader& node) { return requantized(node, Unary{Unary::Kind::Sigmoid}, {node[0]}); }

Outputs qlinear_leaky_relu(NodeReader& node) {
  return requantized(node, Unary{Unary::Kind::LeakyRelu, node.real("alpha", 0.01F)}, {node[0]});
}

Outputs qlinear_softmax(NodeReader& node) {
  const Expr x = node[0];
  const Index axis = node.integer("axis", -1);
  if (node.integer("opset") >= 13 || axis == -1) return requantized(node, Softmax{.axis = axis}, {x});
  return reshape(requantized(node, Softmax{}, {emit(Flatten{axis}, {x})}), {shape_of(x)});
}

Outputs qlinear_average_pool(NodeReader& node) {
  const Pool op = read_pool(node, Pool::Kind::Average);
  if (node.flag("channels_last")) return requantized(node, op, {node[0]});
  const int rank = op.kernel.size() + 2;
  return channels_to_first(requantized(node, op, {channels_to_last(node[0], rank)}), rank);
}

Outputs qlinear_global_average_pool(NodeReader& node) {
  Ints axes = spatial_axes(node[0].rank());
  for (Index& axis : axes) axis -= node.flag("channels_last") ? 1 : 0;
  return requantized(node, Reduce{.kind = Reduce::Kind::Mean}, {node[0], node.ints(axes)});
}

Outputs qlinear_reduce_mean(NodeReader& node) {
  const Reduce op = {.kind = Reduce::Kind::Mean, .keep_dims = node.flag("keepdims", true), .empty_means_all = true};
  return requantized(node, op, {node[0], node.ints(node.integers("axes"))});
}

/// The input at `first`, with its scale and zero point after it, as integers with the output's scaling.
Expr rescaled(const NodeReader& node, int first, const Scaling& output) {
  const Expr x = node[first];
  const std::optional<Element> element = quantized_element(x.dtype(), scaling_at(node, first + 1));
  if (element && element == quantized_element(stored_dtype(output, x), output)) return x;
  return requantized(Convert{}, {x}, {scaling_at(node, first + 1)}, output);
}

Outputs qlinear_concat(NodeReader& node) {
  Exprs parts;
  for (int first = 2; first < node.input_count(); first += 3)
    parts.push_back(rescaled(node, first, scaling_at(node, 0)));
  return concat(parts, node.integer("axis"));
}

Outputs qlinear_where(NodeReader& node) {
  return select(node[0], rescaled(node, 1, scaling_at(node, 7)), rescaled(node, 4, scaling_at(node, 7)));
}

}  // namespace

Operators qlinear_operators() {
  Operators operators = {
      {"QGemm", {6, 9}, quantized_gemm},
      {"QLinearAdd", {2, 8}, qlinear_binary<Binary::Kind::Add>},
      {"QLinearAveragePool", {2, 5}, qlinear_average_pool},
      {"QLinearConcat", {3, kAnyNumber}, qlinear_concat},
      {"QLinearConv", {8, 9}, qlinear_conv},
      {"QLinearGlobalAveragePool", {5, 5}, qlinear_global_average_pool},
      {"QLinearLeakyRelu", {2, 5}, qlinear_leaky_relu},
      {"QLinearMul", {2, 8}, qlinear_binary<Binary::Kind::Mul>},
      {"QLinearReduceMean", {2, 5}, qlinear_reduce_mean},
      {"QLinearSigmoid", {2, 5}, qlinear_sigmoid},
      {"QLinearSoftmax", {2, 5}, qlinear_softmax},
      {"QLinearWhere", {9, 9}, qlinear_where},
  };
  for (Operator& op : operators) op.domain = kMicrosoft;
  operators.insert(operators.end(), {{"ConvInteger", {2, 4}, conv_integer},
                                     {"QLinearConv", {8, 9}, qlinear_conv},
                                     {"QLinearMatMul", {8, 8}, qlinear_matmul}});
  return operators;
}

}  // namespace ulna::onnx
