// Integer tensors whose scale and zero point are operands. Where those are constants they move into the tensor's type,
// so that the rewrites and the backends see quantised operators.
#pragma once

#include "formats/onnx/node_reader.hpp"
#include "graph/ops/quantize.hpp"

namespace ulna::onnx {

/// A scale and an optional zero point.
struct Scaling {
  Expr scale;
  Expr zero_point;
  ScaleLayout layout = {};
  /// See Quantization::bits.
  int bits = 0;
};

/// From inputs `first` and `first + 1`.
inline Scaling scaling_at(const NodeReader& node, int first, Index axis = 0) {
  return {node[first], node[first + 1], {.axis = axis}};
}

/// The element of an activation with that scaling. Absent unless it is one constant scale.
std::optional<Element> quantized_element(DType dtype, const Scaling& scaling);

/// x with the scaling in its type. Left out if no type can hold it.
Expr with_scaling(Expr x, const Scaling& scaling);
/// The stored integers of a quantised value.
Expr without_scaling(Expr x);

Expr dequantized(Expr x, const Scaling& scaling);
Expr quantized(Expr x, DType to, const Scaling& scaling);

/// Floats as uint8, scaled to their own range as DynamicQuantizeLinear does.
struct DynamicallyQuantized {
  Expr stored;
  Scaling scaling;
};
DynamicallyQuantized quantize_dynamically(Expr x);

/// The float32 product of two integer matrices. a has one scale, and b one or one for each column.
Expr scaled_product(Expr a, const Scaling& a_scaling, Expr b, const Scaling& b_scaling);

}  // namespace ulna::onnx
