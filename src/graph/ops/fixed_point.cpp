#include "graph/ops/fixed_point.hpp"

namespace ulna {
namespace {

/// All but the int32 biases have one scale.
void require_operand(const Operands& io, int input, DType dtype, const Shape& shape) {
  const TensorType& type = io.type(input);
  const bool is_scaled = dtype == DType::Int32 || (type.quant && type.quant->is_per_tensor());
  require(type.dtype == dtype && is_scaled && may_equal(type.shape, shape), "input {} is {}, but must be {} {}{}",
          input, type, dtype, shape, dtype == DType::Int32 ? "" : " with one scale");
}

}  // namespace

void QuantizedL2Norm::infer(Inference& io) const {
  require(io.type(0).is_quantized_8_bit() && io.rank(0) >= 1, "it is not defined on {}", io.type(0));
  io.set_shape(io.shape(0));
}

void QuantizedLstm::infer(Inference& io) const {
  require_operand(io, 0, DType::Int8, unknown_shape(3));
  require_operand(io, kRecurrentWeights + kOutputGate, DType::Int8, unknown_shape(2));
  const Shape& x = io.shape(0);
  const Index cells = io.shape(kRecurrentWeights + kOutputGate)[0];
  const Index outputs = io.shape(kRecurrentWeights + kOutputGate)[1];
  require(cells != 0, "it has no cells");
  const auto allow_operand = [&](int input, DType dtype, const Shape& shape) {
    if (io.has(input)) require_operand(io, input, dtype, shape);
  };
  for (int gate = io.has(kWeights + kInputGate) ? kInputGate : kForgetGate; gate < kGates; ++gate) {
    require_operand(io, kWeights + gate, DType::Int8, {cells, x[2]});
    require_operand(io, kRecurrentWeights + gate, DType::Int8, {cells, outputs});
    require_operand(io, kBiases + gate, DType::Int32, {cells});
    allow_operand(kNormFactors + gate, DType::Int16, {cells});
    allow_operand(peephole(gate), DType::Int16, {cells});
  }
  allow_operand(kProjection, DType::Int8, {outputs, cells});
  allow_operand(kProjectionBias, DType::Int32, {outputs});
  require(io.has(kProjection) || may_equal(cells, outputs), "{} cells give {} outputs, but there is no projection",
          cells, outputs);
  require_operand(io, kOutputState, DType::Int8, {x[1], outputs});
  require_operand(io, kCellState, DType::Int16, {x[1], cells});
  io.set_shape(0, {x[0], x[1], outputs});
  io.set_shape(1, {x[1], outputs});
  io.set_shape(2, {x[1], cells});
}

}  // namespace ulna
