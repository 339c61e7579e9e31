#include "graph/ops/sampling.hpp"

namespace ulna {
namespace {

void check_sampled(const Operands& inputs) {
  const Shape& x = inputs.shape(0);
  require(is_float(inputs.dtype(0)) && is_float(inputs.dtype(1)), "it is not defined on {} and {}", inputs.type(0),
          inputs.type(1));
  require(x.size() >= 3 && !x.slice(1, x.size() - 1).contains(0), "the input {} has no cells to sample", x);
}

}  // namespace

void GridSample::infer(Inference& io) const {
  check_sampled(io);
  const Shape& x = io.shape(0);
  Shape shape = io.shape(1);
  require(shape.size() >= 2 && may_equal(shape[0], x[0]) && may_equal(shape.back(), x.size() - 2),
          "the grid {} does not fit {} samples with {} spatial axes", shape, Shape{x[0]}, x.size() - 2);
  shape.back() = x.back();
  io.set_shape(shape);
}

void RoiPool::infer(Inference& io) const {
  constexpr Index kMostSamples = 1024;
  check_sampled(io);
  io.require_rank(0, "the input", 4);
  io.require_rank(2, "the list of samples", 1);
  const Index count = io.shape(2)[0];
  require(may_equal(io.shape(1), {count, 4}), "the regions have the shape {}, but must be {}", io.shape(1),
          Shape{count, 4});
  require(height >= 1 && width >= 1 && samples >= 0 && samples <= kMostSamples,
          "there cannot be {} x {} bins with {} samples to a side", height, width, samples);
  io.set_shape({count, height, width, io.shape(0).back()});
}

}  // namespace ulna
