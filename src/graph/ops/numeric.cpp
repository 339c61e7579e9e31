#include "graph/ops/numeric.hpp"

namespace ulna {
namespace {

Index scalar_operand(const Operands& inputs, int input, std::string_view name) {
  require(may_equal(inputs.type(input).size(), 1), "{} has the shape {}, but must be a scalar", name,
          inputs.shape(input));
  return inputs.known_ints(input).value_or(unknown_shape(1))[0];
}

}  // namespace

void Cumulative::infer(Inference& io) const {
  const Index axis = scalar_operand(io, 1, "the axis");
  if (is_known(axis)) normalize_axis(axis, io.rank(0));
  io.set_shape(io.shape(0));
}

int Dft::axis(const Operands& inputs) {
  const int along = normalize_axis(inputs.has(kAxis) ? scalar_operand(inputs, kAxis, "the axis") : -2, inputs.rank(0));
  require(along + 1 < inputs.rank(0), "the last axis holds a number's parts, and cannot be transformed");
  return along;
}

Index Dft::length(const Operands& inputs) const {
  if (inputs.has(kLength)) return scalar_operand(inputs, kLength, "the length");
  const Index size = inputs.shape(0)[axis(inputs)];
  if (!inverse || !onesided) return size;
  return is_known(size) ? 2 * (size - 1) : unknown_dim();
}

void Dft::infer(Inference& io) const {
  Shape shape = io.shape(0);
  require(is_float(io.dtype(0)) && shape.size() >= 2 && (may_equal(shape.back(), 1) || shape.back() == 2),
          "the input is {}, but must be floats with a last axis of size 1 or 2", io.type(0));
  if (io.has(kAxis) && !io.known_ints(kAxis)) {
    shape = unknown_shape(shape.size());
  } else {
    Index size = length(io);
    require(!is_known(size) || size >= 1, "the length is {}", size);
    if (onesided && !inverse) size = is_known(size) ? size / 2 + 1 : unknown_dim();
    shape[axis(io)] = size;
  }
  shape.back() = inverse && onesided ? 1 : 2;
  io.set_shape(shape);
}

void Determinant::infer(Inference& io) const {
  const Shape& x = io.shape(0);
  require(is_float(io.dtype(0)) && x.size() >= 2 && may_equal(x.back(), x[x.size() - 2]),
          "the input is {}, but must hold square matrices of floats", io.type(0));
  io.set_shape(x.slice(0, x.size() - 2));
}

void Random::infer(Inference& io) const {
  require(is_float(dtype), "random numbers cannot be {}", dtype);
  scalar_operand(io, 1, "the seed");
  if (const std::optional<Ints> shape = io.ints(0)) io.set_shape(*shape);
}

}  // namespace ulna
