#include "graph/ops/reduce.hpp"

#include "graph/ops/elementwise.hpp"

namespace ulna {
namespace {

Shape reduced_shape(const Shape& x, const Ints& axes, bool keep_dims) {
  Shape shape;
  for (int axis = 0; axis < x.size(); ++axis) {
    if (!axes.contains(axis) || keep_dims) shape.push_back(axes.contains(axis) ? 1 : x[axis]);
  }
  return shape;
}

void require_like_input(const Inference& io) {
  require(io.type(0).quant ? io.output().quant != nullptr : io.output().element() == io.type(0).element(),
          "the output is declared as {}, but the input is {}", io.output(), io.type(0));
}

}  // namespace

std::optional<Ints> Reduce::axes(const Operands& inputs) const {
  const int rank = inputs.rank(0);
  if (!inputs.has(kAxes)) return Ints::iota(rank);
  const std::optional<Ints> given = inputs.known_ints(kAxes);
  if (!given) return std::nullopt;
  if (given->empty() && empty_means_all) return Ints::iota(rank);
  Ints axes;
  for (const Index axis : *given) {
    if (rank > 0 && !axes.contains(normalize_axis(axis, rank))) axes.push_back(normalize_axis(axis, rank));
  }
  std::sort(axes.begin(), axes.end());
  return axes;
}

void Reduce::infer(Inference& io) const {
  require_like_input(io);
  if (const std::optional<Ints> reduced = axes(io)) {
    io.set_shape(reduced_shape(io.shape(0), *reduced, keep_dims));
  } else if (keep_dims) {
    io.set_shape(unknown_shape(io.rank(0)));
  }
}

void ArgReduce::infer(Inference& io) const {
  const int along = normalize_axis(axis, io.rank(0));
  require(io.shape(0)[along] != 0, "axis {} of {} is empty", along, io.shape(0));
  io.set_shape(reduced_shape(io.shape(0), {along}, keep_dims));
}

void Softmax::infer(Inference& io) const {
  require(is_real(io.type(0)), "it is not defined on {}", io.type(0));
  require_like_input(io);
  normalize_axis(axis, io.rank(0));
  io.set_shape(io.shape(0));
}

AxisSplit split_at(const Shape& shape, Index axis) {
  const int along = normalize_axis(axis, shape.size());
  return {element_count(shape, 0, along), shape[along], element_count(shape, along + 1, shape.size())};
}

}  // namespace ulna
