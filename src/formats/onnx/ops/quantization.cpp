#include "formats/onnx/ops/quantization.hpp"

#include <cmath>

#include "formats/onnx/operators.hpp"
#include "graph/ops/dynamic_scaling.hpp"
#include "graph/ops/views.hpp"

namespace ulna::onnx {
namespace {

/// Null unless the scaling is constant, and fits a tensor of that dtype and shape. Operators with operands then do the
/// work, or say what is wrong.
QuantizationPtr constant_quantization(const Scaling& scaling, DType dtype, const Shape& shape) {
  const Tensor scales = scaling.scale.constant();
  const Tensor zero_points = scaling.zero_point.constant();
  if (!scales || !is_float(scales.dtype()) || !is_integer(dtype) || width_of(dtype) > 4) return nullptr;
  if (scaling.zero_point && (!zero_points || zero_points.dtype() != dtype || zero_points.size() != scales.size())) {
    return nullptr;
  }
  Quantization quant = {.scales = {}, .zero_points = {}, .bits = scaling.bits};
  for (Index i = 0; i < scales.size(); ++i) {
    quant.scales.push_back(static_cast<float>(load_real(scales.dtype(), scales.data(), i)));
    quant.zero_points.push_back(zero_points ? static_cast<std::int32_t>(load_int(dtype, zero_points.data(), i)) : 0);
    if (!std::isfinite(quant.scales.back())) return nullptr;
  }
  if (scales.size() != 1) {
    if (shape.empty() || scales.size() == 0) return nullptr;
    quant.axis = normalize_axis(scaling.layout.axis, shape.size());
    quant.block = scaling.layout.block;
    Shape wanted = quant.block > 0 ? shape : Shape{shape[quant.axis]};
    if (quant.block > 0) wanted[quant.axis] = ceil_div(shape[quant.axis], quant.block);
    if (Shape(scales.shape()) != wanted) return nullptr;
  }
  return std::make_shared<const Quantization>(std::move(quant));
}

}  // namespace

std::optional<Element> quantized_element(DType dtype, const Scaling& scaling) {
  if (scaling.bits != 0 || !(scaling.scale.constant_number() > 0.0)) return std::nullopt;
  QuantizationPtr quant = constant_quantization(scaling, dtype, {});
  return quant ? std::optional(Element{dtype, std::move(quant)}) : std::nullopt;
}

Expr with_scaling(Expr x, const Scaling& scaling) {
  if (const Tensor stored = x.constant()) {
    const QuantizationPtr quant = constant_quantization(scaling, stored.dtype(), stored.shape());
    return quant ? Expr(x.builder(), x.builder().constant(stored, quant)) : Expr();
  }
  const std::optional<Element> element = quantized_element(x.dtype(), scaling);
  return element ? emit(Identity{}, {x}, *element) : Expr();
}

Expr without_scaling(Expr x) { return emit(Identity{}, {x}, {x.dtype()}); }

Expr dequantized(Expr x, const Scaling& scaling) {
  if (const Expr typed = with_scaling(x, scaling)) return emit(Convert{}, {typed}, {scaling.scale.dtype()});
  return emit(Dequantize{scaling.layout}, {x, scaling.scale.required(), scaling.zero_point});
}

Expr quantized(Expr x, DType to, const Scaling& scaling) {
  // Exports of quantisation-aware training keep float weights. They become constants here, to carry their scales.
  const Tensor reals = x.constant();
  if (const QuantizationPtr quant = reals ? constant_quantization(scaling, to, reals.shape()) : nullptr;
      quant && scaling.bits == 0) {
    Tensor stored = uninitialized_tensor(to, reals.shape());
    from_reals({Element{to, quant}, reals.shape()}, stored.data(), reals_of(reals), Arithmetic::Onnx);
    return {x.builder(), x.builder().constant(stored)};
  }
  const std::optional<Element> element = quantized_element(to, scaling);
  if (element && is_float(x.dtype())) return without_scaling(emit(Convert{}, {x}, *element));
  return emit(Quantize{to, scaling.layout, scaling.bits}, {x, scaling.scale.required(), scaling.zero_point});
}

DynamicallyQuantized quantize_dynamically(Expr x) {
  const Exprs scaling = emit_many(DynamicScaling{}, {x}, 2);
  return {emit(Quantize{}, {x, scaling[0], scaling[1]}), {scaling[0], scaling[1]}};
}

Expr scaled_product(Expr a, const Scaling& a_scaling, Expr b, const Scaling& b_scaling) {
  const Expr sums = emit(IntegerMatMul{}, {a, b, a_scaling.zero_point, b_scaling.zero_point});
  return cast(sums, DType::Float32) * (widened(a_scaling.scale) * widened(b_scaling.scale));
}

namespace {

int narrow_integer_bits(DataType type) { return is_narrow(type) && is_integer(dtype_for(type)) ? bits_of(type) : 0; }

Scaling read_scaling(NodeReader& node, DataType stored) {
  return {node[1], node[2], {node.integer("axis", 1), node.integer("block_size", 0)}, narrow_integer_bits(stored)};
}

Outputs quantize_linear(NodeReader& node) {
  node.ignore({"saturate"});  // It applies to narrow floats alone.
  const DataType to = node.type("output_dtype", node[2] ? node.data_type(2) : DataType::UInt8);
  if (!is_integer(dtype_for(to))) unsupported("quantising to {} is not supported. Use that type for weights alone", to);
  if (node.type("precision", DataType::Float) != DataType::Float) {
    unsupported("it divides in another type than float32. Export the model without the attribute precision");
  }
  node.declare_output(to);
  Scaling scaling = read_scaling(node, to);
  if (scaling.scale.dtype() == DType::Int32) scaling.scale = cast(scaling.scale, DType::Float32);
  return quantized(node[0], dtype_for(to), scaling);
}

Outputs dequantize_linear(NodeReader& node) {
  Scaling scaling = read_scaling(node, node.data_type(0));
  const DType to = dtype_for(node.type("output_dtype", node.data_type(1)));
  if (const Expr typed = with_scaling(node[0], scaling)) return emit(Convert{}, {typed}, {to});
  if (to != node[1].dtype()) scaling.scale = widened(scaling.scale);
  return cast(dequantized(node[0], scaling), to);
}

Outputs dynamic_quantize_linear(NodeReader& node) {
  const DynamicallyQuantized y = quantize_dynamically(node[0]);
  return {y.stored, y.scaling.scale, y.scaling.zero_point};
}

Outputs matmul_integer(NodeReader& node) { return emit(IntegerMatMul{}, {node[0], node[1], node[2], node[3]}); }

Outputs matmul_integer_to_float(NodeReader& node) {
  const Expr product = scaled_product(node[0], {node[2], node[4]}, node[1], {node[3], node[5]});
  return cast(plus_optional(product, widened(node[6])), node[2].dtype());
}

Outputs dynamic_quantize_matmul(NodeReader& node) {
  const DynamicallyQuantized a = quantize_dynamically(node[0]);
  return plus_optional(scaled_product(a.stored, a.scaling, node[1], scaling_at(node, 2)), node[4]);
}

}  // namespace

Operators quantization_operators() {
  return {
      {"DequantizeLinear", {2, 3}, dequantize_linear},
      {"DynamicQuantizeLinear", {1, 1}, dynamic_quantize_linear},
      {"MatMulInteger", {2, 4}, matmul_integer},
      {"QuantizeLinear", {2, 3}, quantize_linear},
      {"DequantizeLinear", {2, 3}, dequantize_linear, Precision::AsGiven, kMicrosoft},
      {"DynamicQuantizeMatMul", {3, 5}, dynamic_quantize_matmul, Precision::AsGiven, kMicrosoft},
      {"MatMulIntegerToFloat", {4, 7}, matmul_integer_to_float, Precision::AsGiven, kMicrosoft},
      {"QuantizeLinear", {2, 3}, quantize_linear, Precision::AsGiven, kMicrosoft},
  };
}

}  // namespace ulna::onnx
