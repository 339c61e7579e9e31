// Random layers, for the tests of kernels and of rewrites.
#pragma once

#include <cmath>

#include "graph/ops/conv.hpp"
#include "graph/ops/elementwise.hpp"
#include "graph/ops/matmul.hpp"
#include "graph/ops/movement.hpp"
#include "graph/ops/reduce.hpp"
#include "graph/ops/resize.hpp"
#include "graph/ops/views.hpp"
#include "support/harness.hpp"

namespace ulna::test {

inline constexpr Clamp kRelu = {{.lo = 0}};

/// A float convolution of a channels-last x, with a square kernel, random weights and a bias.
inline ValueId conv(Net& net, ValueId x, Index channels, Index kernel = 1,
                    Window window = {.padding = Padding::SameUpper}, Index groups = 1) {
  const Shape& shape = net.type(x).shape;
  const Shape weights = channels_last(channels, Ints::filled(shape.size() - 2, kernel), shape.back() / groups);
  const double bound = 2 / std::sqrt(static_cast<double>(element_count(weights, 1, weights.size())));
  return net.add(Conv{.window = window, .groups = groups},
                 {x, net.constant(net.random.reals(weights, -bound, bound)), net.weights({channels})});
}

/// The same on a channels-first x, as the ONNX importer writes it.
inline ValueId channels_first_conv(Net& net, ValueId x, Index channels, Index kernel = 1) {
  const int rank = net.type(x).rank();
  return net.add(to_channels_first(rank), {conv(net, net.add(to_channels_last(rank), {x}), channels, kernel)});
}

inline ValueId binary(Net& net, Binary::Kind kind, ValueId a, ValueId b) { return net.add(Binary{kind}, {a, b}); }

inline ValueId slice(Net& net, ValueId x, Index axis, Index start, Index end, Index step = 1) {
  return net.add(Slice{}, {x, net.ints({start}), net.ints({end}), net.ints({axis}), net.ints({step})});
}

/// Strides, dilations and padding of every kind, and an input that the kernel fits.
inline Window random_window(Random& random, const Shape& kernel, Shape& input, Index longest) {
  Window window{.padding = random.pick({Padding::Explicit, Padding::Explicit, Padding::SameUpper, Padding::SameLower})};
  for (const Index size : kernel) {
    window.strides.push_back(random.pick({1, 1, 2, 3}));
    window.dilations.push_back(random.pick({1, 1, 1, 2, 3}));
    const Index most = window.padding == Padding::Explicit ? size - 1 : 0;
    window.before.push_back(random.between(0, most));
    window.after.push_back(random.between(0, most));
    input.push_back((size - 1) * window.dilations.back() + random.between(1, longest));
  }
  return window;
}

}  // namespace ulna::test
