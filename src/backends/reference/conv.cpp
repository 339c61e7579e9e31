#include "graph/ops/conv.hpp"

#include "backends/reference/families.hpp"
#include "backends/reference/loops.hpp"
#include "backends/reference/product.hpp"

namespace ulna::reference {
namespace {

/// One tap's weights, as [group, in, out].
template <class Sum>
std::vector<Sum> weights_of_tap(const ConvGeometry& g, const std::vector<Sum>& weights, Index tap) {
  std::vector<Sum> matrices;
  matrices.reserve(g.groups * g.in_channels * g.out_channels);
  for (Index group = 0; group < g.groups; ++group) {
    for (Index in = 0; in < g.in_channels; ++in) {
      for (Index out = 0; out < g.out_channels; ++out) {
        matrices.push_back(weights[g.weight_offset(group, out, tap, in)]);
      }
    }
  }
  return matrices;
}

/// Adds to the channels of one cell of y what one cell of x gives it through one tap.
template <class Sum>
void add_cell(const ConvGeometry& g, const Sum* x, const Sum* weights, Sum* y) {
  for (Index group = 0; group < g.groups; ++group, y += g.out_channels) {
    for (Index in = 0; in < g.in_channels; ++in, weights += g.out_channels) {
      const Sum value = *x++;
#pragma GCC unroll 8
      for (Index out = 0; out < g.out_channels; ++out) y[out] += value * weights[out];
    }
  }
}

/// The row-major cell of `grid` that a tap of the window at `at` touches, or -1 in the padding.
Index touched_cell(const WindowGeometry& w, const Ints& at, const Ints& tap, const Shape& grid) {
  Index cell = 0;
  for (int axis = 0; axis < w.rank(); ++axis) {
    const Index i = at[axis] * w.strides[axis] + tap[axis] * w.dilations[axis] - w.before[axis];
    if (i < 0 || i >= grid[axis]) return -1;
    cell = cell * grid[axis] + i;
  }
  return cell;
}

/// A convolution has a window on x for each cell of y; a transposed one, a window on y for each cell of x.
template <class Sum>
void convolve(const Call& call, const ConvGeometry& g, bool transposed, Interval clamp) {
  const WindowGeometry& w = g.window;
  const std::vector<Sum> x = all_factors<Sum>(call, 0);
  const std::vector<Sum> weights = all_factors<Sum>(call, 1);
  std::vector<Sum> y(call.output().size());
  const Index x_cells = element_count(w.input);
  const Index y_cells = element_count(w.output);
  const Index x_channels = g.groups * g.in_channels;
  const Index y_channels = g.groups * g.out_channels;
  for_each_position(w.kernel, [&](const Ints& tap, Index tap_index) {
    const std::vector<Sum> matrices = weights_of_tap(g, weights, tap_index);
    for_each_position(transposed ? w.input : w.output, [&](const Ints& at, Index cell) {
      const Index touched = touched_cell(w, at, tap, transposed ? w.output : w.input);
      if (touched < 0) return;
      for (Index n = 0; n < g.batch; ++n) {
        add_cell(g, &x[(n * x_cells + (transposed ? cell : touched)) * x_channels], matrices.data(),
                 &y[(n * y_cells + (transposed ? touched : cell)) * y_channels]);
      }
    });
  });
  finish_product(call, {.channels = y_channels, .clamp = clamp}, y);
}

template <class T>
void convolution(const T& op, const Call& call) {
  const auto run = multiplies_plain_integers(call) ? convolve<WrappingSum> : convolve<double>;
  run(call, op.geometry(call), std::is_same_v<T, ConvTranspose>, op.clamp);
}

}  // namespace

std::vector<Kernel> conv_kernels() { return {kernel<Conv, convolution>(), kernel<ConvTranspose, convolution>()}; }

}  // namespace ulna::reference
