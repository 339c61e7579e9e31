#include "graph/ops/views.hpp"

namespace ulna {
namespace {

void set_view(Inference& io, const Shape& shape) {
  io.set_shape(shape);
  if (shape.size() <= 1 && io.dtype(0) == io.output().dtype && io.holds_ints(0)) io.set_contents(*io.ints(0));
}

/// The size that makes `target`, less its axis `open`, hold the elements of `from`. Symbols on both sides cancel, and
/// so do zeros: a batch that turns out empty must give the size that its symbol gave.
Index remaining_size(Shape from, Shape target, int open) {
  target.erase(open);
  for (Index& dim : target) {
    Index* twin = std::find(from.begin(), from.end(), dim);
    if (twin != from.end()) dim = *twin = 1;
  }
  const Index total = element_count(from);
  const Index taken = element_count(target);
  if (taken == 1) return total;
  if (!is_known(total) || !is_known(taken)) return unknown_dim();
  return taken == 0 ? 0 : total / taken;
}

}  // namespace

void Identity::infer(Inference& io) const {
  require(size_of(io.dtype(0)) == size_of(io.output().dtype), "{} cannot be read as {}", io.dtype(0),
          io.output().dtype);
  set_view(io, io.shape(0));
}

void Reshape::infer(Inference& io) const {
  const std::optional<Ints> asked = io.ints(1);
  if (!asked) return;
  const TensorType& x = io.type(0);
  Shape shape = *asked;
  int open = -1;
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 && zero_copies) {
      require(!x.ranked || axis < x.rank(), "the shape {} copies axis {}, which {} lacks", *asked, axis, x.shape);
      shape[axis] = x.ranked ? x.shape[axis] : unknown_dim();
    } else if (shape[axis] == -1) {
      require(open < 0, "the shape {} has more than one -1", *asked);
      open = axis;
    } else if (!is_known(shape[axis])) {
      // A symbol stands for a size, so it is never -1. But it may be 0, and then copy x's size.
      const bool is_own_size = x.ranked && axis < x.rank() && x.shape[axis] == shape[axis];
      if (!is_own_size) shape[axis] = unknown_dim();
    }
  }
  if (open >= 0) shape[open] = x.ranked ? remaining_size(x.shape, shape, open) : unknown_dim();
  require(!x.ranked || may_equal(element_count(shape), x.size()),
          "a tensor of shape {} cannot take the shape {}. Check that the input shapes match those the model was "
          "exported with",
          x.shape, *asked);
  set_view(io, shape);
}

void Squeeze::infer(Inference& io) const {
  const Shape& x = io.shape(0);
  Ints axes;
  if (io.has(1)) {
    const std::optional<Ints> given = io.ints(1);
    if (!given) return;
    if (!is_known(*given)) return io.set_shape(unknown_shape(x.size() - given->size()));
    axes = normalize_axes(*given, x.size());
  } else if (!is_known(x)) {
    return;
  }
  Shape shape;
  for (int axis = 0; axis < x.size(); ++axis) {
    const bool goes = io.has(1) ? axes.contains(axis) : x[axis] == 1;
    require(!goes || may_equal(x[axis], 1), "axis {} of the shape {} is not of size 1", axis, x);
    if (!goes) shape.push_back(x[axis]);
  }
  set_view(io, shape);
}

void Unsqueeze::infer(Inference& io) const {
  const std::optional<Ints> given = io.ints(1);
  if (!given) return;
  const int rank = io.rank(0) + given->size();
  if (!is_known(*given)) return io.set_shape(unknown_shape(rank));
  const Ints axes = normalize_axes(*given, rank);
  Shape shape;
  for (int axis = 0, next = 0; axis < rank; ++axis) shape.push_back(axes.contains(axis) ? 1 : io.shape(0)[next++]);
  set_view(io, shape);
}

void Flatten::infer(Inference& io) const {
  if (!io.type(0).ranked) return io.set_shape(unknown_shape(2));
  const Shape& x = io.shape(0);
  const Index cut = axis == x.size() ? axis : normalize_axis(axis, x.size());
  io.set_shape({element_count(x, 0, cut), element_count(x, cut, x.size())});
}

Ints ShapeOf::select(const Shape& shape) const {
  const auto bound = [&](Index at) { return std::clamp<Index>(at < 0 ? at + shape.size() : at, 0, shape.size()); };
  return shape.slice(bound(first), std::max(bound(first), bound(last)));
}

void ShapeOf::infer(Inference& io) const {
  if (!io.type(0).ranked) return io.set_shape(unknown_shape(1));
  const Ints sizes = select(io.shape(0));
  io.set_shape({sizes.size()});
  io.set_contents(sizes);
}

}  // namespace ulna
