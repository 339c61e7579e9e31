#include "graph/ops/quantize.hpp"

namespace ulna {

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
  require(is_integer(to) && bits >= 0 && bits <= 8, "nothing can be quantised to {}", to);
  require(!io.has(2) || io.dtype(2) == to, "the zero point must be {}", to);
  layout.check(io);
  io.set_shape(io.shape(0));
}

void Dequantize::infer(Inference& io) const {
  if (io.has(2)) io.require_same_dtype(0, 2);
  layout.check(io);
  io.set_shape(io.shape(0));
}

}  // namespace ulna
