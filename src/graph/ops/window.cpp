#include "graph/ops/window.hpp"

namespace ulna {
namespace {

/// Small enough that no product of two window attributes, or of one and a size, overflows.
constexpr Index kLargestAttribute = Index{1} << 24;

Ints checked(const Ints& values, std::string_view name, int rank, Index least) {
  if (values.empty()) return Ints::filled(rank, least);
  require(values.size() == rank, "the {} {} do not fit {} spatial axes", name, values, rank);
  for (const Index value : values) {
    require(value >= least && value <= kLargestAttribute, "the {} {} are out of range", name, values);
  }
  return values;
}

}  // namespace

WindowGeometry Window::unplaced(const Shape& x, const Shape& kernel) const {
  const int rank = kernel.size();
  require(rank >= 1 && x.size() == rank + 2, "a kernel of size {} does not fit an input of rank {}", kernel, x.size());
  return {.input = x.slice(1, rank + 1),
          .output = {},
          .kernel = is_known(kernel) ? checked(kernel, "kernel sizes", rank, 1) : kernel,
          .strides = checked(strides, "strides", rank, 1),
          .dilations = checked(dilations, "dilations", rank, 1),
          .before = checked(before, "paddings", rank, 0),
          .after = checked(after, "paddings", rank, 0)};
}

void Window::share_padding(WindowGeometry& geometry, int axis, Index total) const {
  total = std::max<Index>(total, 0);
  geometry.before[axis] = padding == Padding::SameUpper ? total / 2 : total - total / 2;
  geometry.after[axis] = total - geometry.before[axis];
}

WindowGeometry Window::place(const Shape& x, const Shape& kernel) const {
  WindowGeometry g = unplaced(x, kernel);
  g.output = g.input;
  for (int axis = 0; axis < g.rank(); ++axis) {
    const Index size = g.input[axis];
    const Index stride = g.strides[axis];
    Index& output = g.output[axis];
    if (!is_known(kernel)) {
      output = unknown_dim();
    } else if (!is_known(size)) {
      const bool same = padding != Padding::Explicit || g.before[axis] + g.after[axis] + 1 == g.extent(axis);
      if (stride != 1 || !same) output = unknown_dim();
    } else if (padding != Padding::Explicit) {
      output = ceil_div(size, stride);
      share_padding(g, axis, (output - 1) * stride + g.extent(axis) - size);
    } else {
      const Index room = size + g.before[axis] + g.after[axis] - g.extent(axis);
      require(room >= 0 || (ceil_mode && room > -stride),
              "the input's spatial size {} is smaller than the kernel {}. Give a larger input", g.input, kernel);
      output = (room + (ceil_mode ? stride - 1 : 0)) / stride + 1;
      if (ceil_mode && (output - 1) * stride >= size + g.before[axis]) --output;
    }
  }
  return g;
}

Shape channels_last(Index batch, const Shape& spatial, Index channels) {
  Shape shape = {batch};
  shape.append(spatial);
  shape.push_back(channels);
  return shape;
}

}  // namespace ulna
