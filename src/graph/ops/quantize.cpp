#include "graph/ops/quantize.hpp"

#include "graph/ops/matmul.hpp"

namespace ulna {
namespace {

void check_integer_operand(const Operands& inputs, int operand, Index axis) {
  const Shape& shape = inputs.shape(operand);
  require(is_8_bit_integer(inputs.dtype(operand)), "input {} is {}, but must be int8 or uint8", operand,
          inputs.dtype(operand));
  if (!inputs.has(operand + 2)) return;
  inputs.require_same_dtype(operand, operand + 2);
  require(may_equal(broadcast(shape, zero_point_shape(inputs, operand, axis)), shape),
          "the zero points {} do not fit the shape {}", inputs.shape(operand + 2), shape);
}

}  // namespace

void ScaleLayout::check(const Operands& inputs) const {
  const TensorType& scale = inputs.type(1);
  require(is_float(scale.dtype), "the scale is {}, but must be floats", scale.dtype);
  require(!inputs.has(2) || may_equal(inputs.type(2).size(), scale.size()),
          "the zero point and the scale {} differ in size", scale.shape);
  if (may_equal(scale.size(), 1)) return;
  require(block >= 0, "the block size is {}", block);
  Shape wanted = inputs.shape(0);
  Index& size = wanted[normalize_axis(axis, wanted.size())];
  if (block > 0) size = is_known(size) ? ceil_div(size, block) : unknown_dim();
  if (block == 0) wanted = {size};
  require(may_equal(scale.shape, wanted), "the scale has the shape {}, but axis {} of {} needs {}", scale.shape, axis,
          inputs.shape(0), wanted);
}

void Quantize::infer(Inference& io) const {
  require(is_integer(to) && highest_of(to) <= INT32_MAX && bits >= 0 && bits <= 8, "nothing can be quantised to {}",
          to);
  require(!io.has(2) || io.dtype(2) == to, "the zero point must be {}", to);
  layout.check(io);
  io.set_shape(io.shape(0));
}

void Dequantize::infer(Inference& io) const {
  if (io.has(2)) io.require_same_dtype(0, 2);
  layout.check(io);
  io.set_shape(io.shape(0));
}

Shape zero_point_shape(const Operands& inputs, int operand, Index axis) {
  const Shape& given = inputs.shape(operand + 2);
  if (element_count(given) == 1) return {};
  if (given.size() != 1) return given;
  Shape shape = Ints::filled(inputs.rank(operand), 1);
  shape[normalize_axis(axis, shape.size())] = given[0];
  return shape;
}

void IntegerMatMul::infer(Inference& io) const {
  const MatMulGeometry g = MatMul{}.geometry(io);
  check_integer_operand(io, 0, -2);
  check_integer_operand(io, 1, -1);
  Shape shape = g.batch;
  if (io.rank(0) > 1) shape.push_back(g.m);
  if (io.rank(1) > 1) shape.push_back(g.n);
  io.set_shape(shape);
}

void IntegerConv::infer(Inference& io) const {
  const ConvGeometry g = conv.geometry(io);
  check_integer_operand(io, 0, -1);
  check_integer_operand(io, 1, output_channel_axis(conv.layout, io.rank(1)));
  const Index channels = is_known(g.out_channels) ? g.groups * g.out_channels : g.out_channels;
  io.set_shape(channels_last(g.batch, g.window.output, channels));
}

}  // namespace ulna
