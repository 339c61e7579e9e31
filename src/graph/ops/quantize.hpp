// Quantisation whose scales are operands, because they are computed at run time or differ within an activation. The
// integer tensors are plain ones. With constant scales, use a quantised type and Convert.
#pragma once

#include "graph/op.hpp"
#include "graph/ops/conv.hpp"

namespace ulna {

/// How scales are spread over a tensor: as in Quantization, but the axis may be negative. A single scale serves all.
struct ScaleLayout {
  Index axis = 0;
  Index block = 0;
  /// Checks the scale and the zero point, inputs 1 and 2, against input 0.
  void check(const Operands& inputs) const;
};

/// Inputs: floats x, scale, optional zero point of the same size. y = round(x / scale) + zero point, saturated.
struct Quantize {
  static constexpr std::string_view kName = "Quantize";
  DType to = DType::UInt8;
  ScaleLayout layout = {};
  /// If not 0, it saturates at the range of so many bits.
  int bits = 0;
  Element element(const Operands& /*inputs*/, int /*output*/) const { return {to}; }
  void infer(Inference& io) const;
};

/// Inputs: x, scale, optional zero point. y = (x - zero point) * scale, in the scale's dtype.
struct Dequantize {
  static constexpr std::string_view kName = "Dequantize";
  ScaleLayout layout = {};
  Element element(const Operands& inputs, int /*output*/) const { return {inputs.dtype(1)}; }
  void infer(Inference& io) const;
};

/// Inputs: a, b, optional zero points of a, optional zero points of b. The exact int32 product, as in MatMul, of two
/// 8-bit tensors less their zero points. Those are single, or one for each row of a or column of b: a vector, or a
/// tensor that broadcasts to the operand.
struct IntegerMatMul {
  static constexpr std::string_view kName = "IntegerMatMul";
  Element element(const Operands& /*inputs*/, int /*output*/) const { return {DType::Int32}; }
  void infer(Inference& io) const;
};

/// The same for a convolution. x has one zero point, and the weights one or one for each output channel.
struct IntegerConv {
  static constexpr std::string_view kName = "IntegerConv";
  Conv conv = {};
  Element element(const Operands& /*inputs*/, int /*output*/) const { return {DType::Int32}; }
  void infer(Inference& io) const;
};

/// The shape under which the zero points of an integer product's operand broadcast to it. A vector runs along `axis`.
Shape zero_point_shape(const Operands& inputs, int operand, Index axis);

}  // namespace ulna
