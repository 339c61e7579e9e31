#include "graph/ops/matmul.hpp"

namespace ulna {

void check_product_operands(const Inference& io, Index channels, int weight_channel_axis) {
  const TensorType& x = io.type(0);
  const TensorType& w = io.type(1);
  const TensorType& y = io.output();
  if (io.has(2)) {
    require(io.rank(2) == 1 && may_equal(io.shape(2)[0], channels), "the bias has the shape {}, but must be [{}]",
            io.shape(2), channels);
  }
  if (!x.quant) {
    require(x.dtype != DType::Bool && y.element() == x.element() && (w.quant ? is_float(x.dtype) : w.dtype == x.dtype),
            "{} times {} cannot give {}", x, w, y);
    if (io.has(2)) io.require_same_dtype(0, 2);
    return;
  }
  require(w.quant && y.quant, "a quantised input needs quantised weights and output, not {} and {}", w, y);
  require(!io.has(2) || is_integer(io.dtype(2)), "a quantised input needs an integer bias");
  if (!x.quant->is_per_tensor() ||
      (!w.quant->is_per_tensor() && (w.quant->axis != weight_channel_axis || w.quant->block != 0))) {
    unsupported("a quantised product takes one scale for its input, and at most one for each output channel");
  }
}

MatMulGeometry MatMul::geometry(const Operands& inputs) const {
  const Shape& a = inputs.shape(0);
  const Shape& b = inputs.shape(1);
  require(!a.empty() && !b.empty(), "a scalar is no operand of a matrix product");
  MatMulGeometry g;
  g.a_batch = a.slice(0, std::max(0, a.size() - 2));
  g.b_batch = b.slice(0, std::max(0, b.size() - 2));
  g.batch = broadcast(g.a_batch, g.b_batch);
  g.m = a.size() == 1 ? 1 : a[a.size() - (transpose_a ? 1 : 2)];
  g.k = a.size() == 1 ? a[0] : a[a.size() - (transpose_a ? 2 : 1)];
  g.n = b.size() == 1 ? 1 : b[column_axis(b.size())];
  const Index depth = b.size() == 1 ? b[0] : b[b.size() - (transpose_b ? 1 : 2)];
  require(may_equal(g.k, depth),
          "a {} has {} features, but b {} expects {}. Check that the input shapes match those the model was exported "
          "with",
          a, g.k, b, depth);
  return g;
}

void MatMul::infer(Inference& io) const {
  const MatMulGeometry g = geometry(io);
  check_product_operands(io, g.n, column_axis(io.rank(1)));
  Shape shape = g.batch;
  if (io.rank(0) > 1) shape.push_back(g.m);
  if (io.rank(1) > 1) shape.push_back(g.n);
  io.set_shape(shape);
}

}  // namespace ulna
