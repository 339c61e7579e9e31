// Convolutions, products, pooling and resizing.
#include <algorithm>
#include <cmath>

#include "case.hpp"

#define PADS d.m_PadTop = 4, d.m_PadBottom = 1, d.m_PadLeft = 2, d.m_PadRight = 3, d.m_DataLayout = layout
#define WINDOW PADS, d.m_StrideY = 2, d.m_StrideX = 3
#define CONVOLUTION WINDOW, d.m_DilationY = 3, d.m_DilationX = 2, d.m_BiasEnabled = has_bias
#define POOLING WINDOW, d.m_PoolHeight = 5, d.m_PoolWidth = 4, d.m_PoolType = type

namespace armnn::test {
namespace {

float sum(const Ints& shape, const std::function<float(const Ints&)>& term) {
  double total = 0;
  for_each(shape, [&](const Ints& at) { total += term(at); });
  return total;
}

/// A sum over the positions `j` in a shape, which is in round brackets.
#define SUM(shape, ...) sum(Ints shape, [&](const Ints& j) -> float { return __VA_ARGS__; })

/// The row and the column that a convolution's output `at` reads for a tap.
int row(int at, int tap) { return at * 2 - 4 + tap * 3; }
int column(int at, int tap) { return at * 3 - 2 + tap * 2; }

/// Adds the builder's cases with the weights as its arguments.
#define ADD_HELD(Name, d)                                                           \
  if (has_bias) {                                                                   \
    with("with an optional bias", ADD(Name, d, k[0], Optional<ConstTensor>(k[1]))); \
    with("with a bias", ADD(Name, d, k[0], k[1]));                                  \
  } else {                                                                          \
    with("with an empty bias", ADD(Name, d, k[0], EmptyOptional()));                \
    with("without a bias", ADD(Name, d, k[0]));                                     \
  }

/// A layer with weights, which the builders are given in several ways.
struct Weighted {
  Data x, y, weights, bias;
  bool has_bias;
  int channel_axis;
  /// Products have none.
  Optional<DataLayout> layout = EmptyOptional();
  std::string suffix = "";

  void operator()(const std::string& name, const Builder& builder, bool varying = false) const {
    Case c{name + suffix, builder, {x}, {y}, Also::Weighted, {weights}, channel_axis, varying};
    if (has_bias) c.constants.push_back(bias);
    layout.has_value() ? add(layout.value(), c) : add(c);
  }

  void as_inputs(const Builder& builder) const {
    (*this)(has_bias ? "with constant weights and bias" : "with constant weights", builder);
    (*this)(has_bias ? "with varying weights and bias" : "with varying weights", builder, true);
  }
};

void add_convolution(DataLayout layout, bool has_bias) {
  const Data x = noise({2, 7, 6, 2}), w = noise({3, 2, 3, 2}, 1), b = noise({3}, 2, has_bias);
  const Data y =
      generate({2, 5, 3, 3}, AT(b({i[3]}) + SUM(({2, 3, 2}), x({i[0], row(i[1], j[0]), column(i[2], j[1]), j[2]}) *
                                                                 w({i[3], j[0], j[1], j[2]}))));
  const Weighted with{x, y, laid_out(layout, w), b, has_bias, 0, layout};
  const auto conv = WITH(Convolution2d, CONVOLUTION);
  ADD_HELD(Convolution2d, conv)
#if NEWER_API
  with.as_inputs(ADD(Convolution2d, conv));
#endif
}

void add_depthwise(DataLayout layout, bool has_bias) {
  const Data x = noise({2, 7, 6, 3}), w = noise({1, 2, 3, 6}, 1), b = noise({6}, 2, has_bias);
  const Data y =
      generate({2, 5, 3, 6}, AT(b({i[3]}) + SUM(({2, 3}), x({i[0], row(i[1], j[0]), column(i[2], j[1]), i[3] / 2}) *
                                                              w({0, j[0], j[1], i[3]}))));
  // 20.08's weights are [M, I, H, W], where no axis counts the output's channels.
  Weighted with{x, y, generate({2, 3, 2, 3}, AT(w({0, i[2], i[3], i[1] * 2 + i[0]}))), b, has_bias, -1, layout};
  const auto conv = WITH(DepthwiseConvolution2d, CONVOLUTION);
  ADD_HELD(DepthwiseConvolution2d, conv)
#if NEWER_API
  with.weights = w, with.channel_axis = 3, with.suffix = " as [1, H, W, O]";
  ADD_HELD(DepthwiseConvolution2d, conv)
  with.as_inputs(ADD(DepthwiseConvolution2d, conv));
#endif
}

void add_transposed(DataLayout layout, bool has_bias) {
  const Data x = noise({1, 4, 3, 2}), w = noise({3, 3, 4, 2}, 1), b = noise({3}, 2, has_bias);
  const auto spread = [&](const Ints& shape) {
    return generate(shape,
                    AT(b({i[3]}) + SUM(({4, 3, 2}), x({i[0], j[0], j[1], j[2]}) *
                                                        w({i[3], i[1] + 4 - j[0] * 2, i[2] + 2 - j[1] * 3, j[2]}))));
  };
  Weighted with{x, spread({1, 4, 5, 3}), laid_out(layout, w), b, has_bias, 0, layout};
  auto conv = WITH(TransposeConvolution2d, WINDOW, d.m_BiasEnabled = has_bias);
  if (has_bias) {
    with("with a bias", ADD(TransposeConvolution2d, conv, k[0], Optional<ConstTensor>(k[1])));
    return;
  }
  with("with an empty bias", ADD(TransposeConvolution2d, conv, k[0], EmptyOptional()));
#if NEWER_API
  with("without a bias", ADD(TransposeConvolution2d, conv, k[0]));
#endif
  with.y = spread({1, 5, 6, 3});
  const Ints shape = laid_out(layout, with.y).shape;
  conv.m_OutputShapeEnabled = true, conv.m_OutputShape.assign(shape.begin(), shape.end());
  with("with an output shape", ADD(TransposeConvolution2d, conv, k[0], EmptyOptional()));
}

void add_fully_connected(bool has_bias, bool is_transposed) {
  const Data x = noise({2, 2, 1, 3}), w = noise({6, 4}, 1), b = noise({4}, 2, has_bias);
  const Data y = generate({2, 4}, AT(b({i[1]}) + SUM(({6}), x.values[i[0] * 6 + j[0]] * w({j[0], i[1]}))));
  Weighted with{x, y, w, b, has_bias, 1};
  if (is_transposed) with.weights = transposed(w, {1, 0}), with.channel_axis = 0, with.suffix = " transposed";
  auto dense = WITH(FullyConnected, d.m_BiasEnabled = has_bias, d.m_TransposeWeightMatrix = is_transposed);
  ADD_HELD(FullyConnected, dense)
#if NEWER_API
  using Maybe = Optional<ConstTensor>;
  if (has_bias) with("with optional weights", ADD(FullyConnected, dense, Maybe(k[0]), Maybe(k[1])));
  dense.m_ConstantWeights = false;
  with.as_inputs(ADD(FullyConnected, dense));
  if (!has_bias) with("with empty weights", ADD(FullyConnected, dense, Maybe(), Maybe()), true);
#endif
}

/// `cells` is what the sum is divided by, or 0 for the number of the values.
float pooled(PoolingAlgorithm type, const std::vector<float>& values, int cells) {
  if (type == PoolingAlgorithm::Max) return std::ranges::max(values);
  const int count = values.size();
  const float mean =
      SUM(({count}), std::pow(values[j[0]], type == PoolingAlgorithm::L2 ? 2 : 1)) / (cells > 0 ? cells : count);
  return type == PoolingAlgorithm::L2 ? std::sqrt(mean) : mean;
}

/// The elements of x in a box.
std::vector<float> within(const Data& x, const Ints& corner, const Ints& sizes) {
  std::vector<float> values;
  for_each(sizes, [&](Ints at) {
    std::ranges::transform(at, corner, at.begin(), std::plus());
    if (x.has(at)) values.push_back(x(at));
  });
  return values;
}

void add_pooling(DataLayout layout, const std::string& name, PoolingAlgorithm type) {
  const Data x = noise({2, 5, 5, 2});
  const auto y = [&](int rows, int cells) {
    return generate({2, rows, 3, 2},
                    AT(pooled(type, within(x, {i[0], i[1] * 2 - 4, i[2] * 3 - 2, i[3]}, {1, 5, 4, 1}), cells)));
  };
  const auto counting = WITH(Pooling2d, POOLING, d.m_PaddingMethod = PaddingMethod::IgnoreValue);
  add(layout, {name + " IgnoreValue", ADD(Pooling2d, counting), {x}, {y(3, 20)}});
  const auto ceiling = WITH(Pooling2d, POOLING, d.m_OutputShapeRounding = OutputShapeRounding::Ceiling);
  add(layout, {name + " Ceiling", ADD(Pooling2d, ceiling), {x}, {y(4, 0)}});
#if NEWER_API
  const Data volume = noise({1, 5, 5, 5, 2});
  layout = layout == DataLayout::NHWC ? DataLayout::NDHWC : DataLayout::NCDHW;
  auto deep = WITH(Pooling3d, POOLING, d.m_PoolDepth = 7, d.m_StrideZ = 1, d.m_PadFront = 5, d.m_PadBack = 6);
  const auto z = [&](int rows, int cells) {
    return generate(
        {1, 10, rows, 3, 2},
        AT(pooled(type, within(volume, {0, i[1] - 5, i[2] * 2 - 4, i[3] * 3 - 2, i[4]}, {1, 7, 5, 4, 1}), cells)));
  };
  deep.m_PaddingMethod = PaddingMethod::IgnoreValue;
  add(layout, {name + " IgnoreValue", ADD(Pooling3d, deep), {volume}, {z(3, 140)}});
  deep.m_PaddingMethod = PaddingMethod::Exclude, deep.m_OutputShapeRounding = OutputShapeRounding::Ceiling;
  add(layout, {name + " Ceiling", ADD(Pooling3d, deep), {volume}, {z(4, 0)}});
#endif
}

void add_resizing(DataLayout layout, const std::string& name, bool corners, bool centres) {
  const Data x = noise({1, 3, 4, 2});
  const auto source = [&](int at, float from, float to) {
    return corners ? at * (from - 1) / (to - 1) : centres ? (at + 0.5f) * from / to - 0.5f : at * from / to;
  };
  const auto weight = [&](int at, int tap, float from, float to) {
    return std::max(0.f, 1 - std::abs(std::clamp(source(at, from, to), 0.f, from - 1) - tap));
  };
  const auto nearest = [&](int at, float from, float to) {
    return int(source(at, from, to) + (corners || centres ? 0.5f : 0));
  };
  const Data linear = generate(
      {1, 4, 5, 2}, AT(SUM(({3, 4}), x({0, j[0], j[1], i[3]}) * weight(i[1], j[0], 3, 4) * weight(i[2], j[1], 4, 5))));
  const auto describe = [&](auto d) {
    d.m_TargetHeight = 4, d.m_TargetWidth = 5, d.m_DataLayout = layout;
    d.m_AlignCorners = corners, d.m_HalfPixelCenters = centres;
    return d;
  };
  const auto old = describe(ResizeBilinearDescriptor());
  add(layout, {name, ADD(ResizeBilinear, old), {x}, {linear}, Also::Moved});
  auto resize = describe(ResizeDescriptor());
  add(layout, {name + " NearestNeighbor",
               ADD(Resize, resize),
               {x},
               {generate(linear.shape, AT(x({0, nearest(i[1], 3, 4), nearest(i[2], 4, 5), i[3]})))},
               Also::Moved});
  resize.m_Method = ResizeMethod::Bilinear;
  add(layout, {name + " Bilinear", ADD(Resize, resize), {x}, {linear}, Also::Moved});
}

#if NEWER_API
void add_convolution_3d(DataLayout layout, bool has_bias) {
  const Data x = noise({1, 4, 7, 6, 2}), w = noise({2, 2, 3, 2, 3}, 1), b = noise({3}, 2, has_bias);
  const Data y = generate(
      {1, 3, 5, 3, 3},
      AT(b({i[4]}) + SUM(({2, 2, 3, 2}), x({0, i[1] * 4 - 7 + j[0] * 5, row(i[2], j[1]), column(i[3], j[2]), j[3]}) *
                                             w({j[0], j[1], j[2], j[3], i[4]}))));
  const auto conv =
      WITH(Convolution3d, CONVOLUTION, d.m_StrideZ = 4, d.m_DilationZ = 5, d.m_PadFront = 7, d.m_PadBack = 6);
  Weighted{x, y, w, b, has_bias, 4, layout}.as_inputs(ADD(Convolution3d, conv));
}

void add_matrix_products() {
  const Data a = noise({2, 2, 3, 4}), b = noise({2, 2, 4, 5}, 1);
  const Data y = generate({2, 2, 3, 5}, AT(SUM(({4}), a({i[0], i[1], i[2], j[0]}) * b({i[0], i[1], j[0], i[3]}))));
  const Ints swap = {0, 1, 3, 2}, last = {0, 2, 3, 1};
  const BatchMatMulDescriptor first(true), second(false, true),
      nhwc(false, false, false, false, DataLayout::NHWC, DataLayout::NHWC);
  add({"TransposeX", ADD(BatchMatMul, first), {transposed(a, swap), b}, {y}});
  add({"TransposeY", ADD(BatchMatMul, second), {a, transposed(b, swap)}, {y}});
  add({"NHWC", ADD(BatchMatMul, nhwc), {transposed(a, last), transposed(b, last)}, {transposed(y, last)}});
  // The adjoint of [a b; c d] is [d -b; -c a].
  const Data p({2, 2}, {1, 2, 3, 4}), q({2, 2}, {1, 0, 2, -1});
  const BatchMatMulDescriptor adjoint_x(false, false, true), adjoint_y(false, false, false, true);
  add({"AdjointX", ADD(BatchMatMul, adjoint_x), {p, q}, {{{2, 2}, {0, 2, -1, -1}}}});
  add({"AdjointY", ADD(BatchMatMul, adjoint_y), {p, q}, {{{2, 2}, {-5, 2, -11, 4}}}});
}
#endif

}  // namespace

void add_window_cases() {
  for (DataLayout layout : kLayouts) {
    for (bool has_bias : {false, true}) {
      add_convolution(layout, has_bias);
      add_depthwise(layout, has_bias);
      add_transposed(layout, has_bias);
    }
    add_pooling(layout, "Max", PoolingAlgorithm::Max);
    add_pooling(layout, "Average", PoolingAlgorithm::Average);
    add_pooling(layout, "L2", PoolingAlgorithm::L2);
    add_resizing(layout, "plain", false, false);
    add_resizing(layout, "AlignCorners", true, false);
    add_resizing(layout, "HalfPixelCenters", false, true);
  }
  for (bool has_bias : {false, true}) {
    for (bool is_transposed : {false, true}) add_fully_connected(has_bias, is_transposed);
  }
#if NEWER_API
  add_convolution_3d(DataLayout::NDHWC, true);
  add_convolution_3d(DataLayout::NCDHW, true);
  add_convolution_3d(DataLayout::NDHWC, false);
  add_matrix_products();
#endif
}

}  // namespace armnn::test
