#include "graph/ops/selection.hpp"

namespace ulna {
namespace {

void require_scalar(const Operands& inputs, int input, std::string_view name) {
  require(may_equal(inputs.type(input).size(), 1), "{} has the shape {}, but must be a scalar", name,
          inputs.shape(input));
}

}  // namespace

Element TopK::element(const Operands& inputs, int output) const {
  return output == 0 ? inputs.type(0).element() : Element{DType::Int64};
}

void TopK::infer(Inference& io) const {
  require_scalar(io, 1, "k");
  Shape shape = io.shape(0);
  Index& size = shape[normalize_axis(axis, shape.size())];
  const Index k = io.known_ints(1).value_or(unknown_shape(1))[0];
  require(!is_known(k) || (k >= 0 && (!is_known(size) || k <= size)), "k is {}, but axis {} of {} has {} elements", k,
          axis, shape, size);
  size = k;
  io.set_shape(0, shape);
  io.set_shape(1, shape);
}

void Unique::infer(Inference& io) const {
  const Index size = io.shape(0)[normalize_axis(axis, io.rank(0))];
  for (const int output : {kFirst, kInverse, kOccurrences}) io.set_shape(output, {size});
  io.set_shape(kCount, {1});
}

void NonMaxSuppression::infer(Inference& io) const {
  io.require_rank(0, "the boxes", 3);
  io.require_rank(1, "the scores", 3);
  const Shape& scores = io.shape(1);
  require(may_equal(io.shape(0), {scores[0], scores[2], 4}), "the boxes {} do not fit the scores {}", io.shape(0),
          scores);
  require_scalar(io, kMost, "the most boxes to keep");
  for (const int input : {kOverlap, kScore, kSigma}) {
    if (io.has(input)) require_scalar(io, input, "a threshold");
  }
  const Index most = io.known_ints(kMost).value_or(unknown_shape(1))[0];
  const Index each = is_known(Ints{most, scores[2]}) ? std::clamp<Index>(most, 0, scores[2]) : unknown_dim();
  const Index rows = element_count({scores[0], scores[1], each});
  io.set_shape(0, {rows, 3});
  io.set_shape(1, {1});
  io.set_shape(2, {rows});
}

}  // namespace ulna
