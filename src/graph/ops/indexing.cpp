#include "graph/ops/indexing.hpp"

#include <cmath>

namespace ulna {
namespace {

void check_indexed(const Inference& io) {
  require(is_integer(io.dtype(1)), "the indices are {}, but must be integers", io.dtype(1));
  require(same_quantization(io.type(0).quant, io.output().quant), "the input has another scale than the output");
}

void check_batch(const Operands& inputs, Index batch_dims, Index most) {
  require(batch_dims >= 0 && batch_dims <= most &&
              may_equal(inputs.shape(0).slice(0, batch_dims), inputs.shape(1).slice(0, batch_dims)),
          "the input {} and the indices {} do not share {} batch axes", inputs.shape(0), inputs.shape(1), batch_dims);
}

void check_element_indices(const Inference& io, Index axis) {
  check_indexed(io);
  const Shape& x = io.shape(0);
  const Shape& indices = io.shape(1);
  const int along = normalize_axis(axis, x.size());
  bool fits = x.size() == indices.size();
  for (int a = 0; fits && a < x.size(); ++a)
    fits = a == along || !is_known(Ints{x[a], indices[a]}) || indices[a] <= x[a];
  require(fits, "the indices {} do not fit inside the input {}", indices, x);
}

/// The shape of what GatherND reads. Absent while the length of a position is unknown.
std::optional<Shape> addressed_shape(const Inference& io, Index batch_dims) {
  check_indexed(io);
  const Shape& x = io.shape(0);
  Shape shape = io.shape(1);
  check_batch(io, batch_dims, std::min(x.size(), shape.size() - 1));
  const Index depth = shape.back();
  if (!is_known(depth)) return std::nullopt;
  require(batch_dims + depth <= x.size(), "positions of {} numbers do not fit the shape {}", depth, x);
  shape.pop_back();
  shape.append(x.slice(batch_dims + depth, x.size()));
  return shape;
}

void check_updates(const Inference& io, const Shape& wanted) {
  io.require_same_dtype(0, 2);
  require(may_equal(io.shape(2), wanted), "the updates have the shape {}, but must be {}", io.shape(2), wanted);
}

Index integer_range_size(Index start, Index limit, Index step) {
  require(step != 0, "the step is 0");
  if (step > 0 ? limit <= start : limit >= start) return 0;
  const auto distance = [](Index a, Index b) {
    return static_cast<std::uint64_t>(std::max(a, b)) - static_cast<std::uint64_t>(std::min(a, b));
  };
  const std::uint64_t size = (distance(start, limit) - 1) / distance(step, 0) + 1;
  require(size <= kMaxElements, "the range from {} to {} is too long", start, limit);
  return static_cast<Index>(size);
}

Index real_range_size(DType dtype, double start, double limit, double step) {
  require(step != 0, "the step is 0");
  // Both formats define the size in float32, where 0.1 goes into 0.3 just 3 times.
  const double size = dtype == DType::Float64 ? std::ceil((limit - start) / step)
                                              : std::ceil(static_cast<float>(limit - start) / static_cast<float>(step));
  require(size <= kMaxElements, "the range from {} to {} is too long", start, limit);
  return size > 0 ? static_cast<Index>(size) : 0;
}

}  // namespace

void Gather::infer(Inference& io) const {
  check_indexed(io);
  const Shape& x = io.shape(0);
  const int along = normalize_axis(axis, x.size());
  check_batch(io, batch_dims, std::min(along, io.rank(1)));
  Shape shape = x.slice(0, along);
  shape.append(io.shape(1).slice(batch_dims, io.rank(1)));
  shape.append(x.slice(along + 1, x.size()));
  io.set_shape(shape);
  if (!io.holds_ints(0) || !io.holds_ints(1) || !io.known_ints(1)) return;
  const Ints all = *io.ints(0);
  Ints contents = *io.ints(1);
  for (Index& entry : contents) entry = all[checked_index(entry, all.size())];
  io.set_contents(contents);
}

void GatherElements::infer(Inference& io) const {
  check_element_indices(io, axis);
  io.set_shape(io.shape(1));
}

void GatherND::infer(Inference& io) const {
  if (const std::optional<Shape> shape = addressed_shape(io, batch_dims)) io.set_shape(*shape);
}

void ScatterElements::infer(Inference& io) const {
  check_element_indices(io, axis);
  check_updates(io, io.shape(1));
  io.set_shape(io.shape(0));
}

void ScatterND::infer(Inference& io) const {
  if (const std::optional<Shape> shape = addressed_shape(io, 0)) check_updates(io, *shape);
  io.set_shape(io.shape(0));
}

void Range::infer(Inference& io) const {
  for (int i = 0; i < 3; ++i) {
    io.require_same_dtype(0, i);
    require(may_equal(io.type(i).size(), 1), "input {} has the shape {}, but must be a scalar", i, io.shape(i));
  }
  Index size = unknown_dim();
  if (is_float(io.dtype(0))) {
    if (io.data(0) && io.data(1) && io.data(2)) {
      size = real_range_size(io.dtype(0), io.reals(0)[0], io.reals(1)[0], io.reals(2)[0]);
    }
  } else {
    const auto operand = [&](int input) { return io.ints(input).value_or(unknown_shape(1))[0]; };
    const Index start = operand(0);
    const Index limit = operand(1);
    const Index step = operand(2);
    if (is_known(Ints{start, limit, step})) size = integer_range_size(start, limit, step);
    // A symbol among known contents is some tensor's size, so it is not negative.
    if (start == 0 && step == 1 && !is_known(limit) && io.holds_ints(1)) size = limit;
  }
  io.set_shape({size});
}

void NonZero::infer(Inference& io) const {
  io.set_shape(0, {io.type(0).size(), io.rank(0)});
  io.set_shape(1, {1});
}

}  // namespace ulna
