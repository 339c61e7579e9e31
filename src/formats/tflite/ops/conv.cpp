// Convolutions, dense layers, pooling and resizing.
#include "graph/ops/conv.hpp"

#include "formats/tflite/operators.hpp"
#include "graph/ops/matmul.hpp"
#include "graph/ops/resize.hpp"

namespace ulna::tflite {
namespace {

template <class Options>
Window window_of(const Options& options) {
  const bool is_same = known(options.padding(), "padding") == schema::Padding::SAME;
  Window window{.strides = {options.stride_h(), options.stride_w()},
                .padding = is_same ? Padding::SameUpper : Padding::Explicit};
  if constexpr (requires { options.dilation_h_factor(); }) {
    window.dilations = {options.dilation_h_factor(), options.dilation_w_factor()};
  }
  if constexpr (requires { options.stride_d(); }) {
    window.strides.insert(0, options.stride_d());
    window.dilations.insert(0, options.dilation_d_factor());
  }
  return window;
}

/// Absent or empty means none. The sums of an int16 product have the bias's type, so zeros stand in if the options ask
/// for 32 bits.
template <class Options>
ValueId bias_of(const Context& c, const Options& options, int input) {
  if (c.has(input) && c.type(c.input(input)).size() != 0) {
    return c.rank(input) == 1 ? c.input(input) : c.reshape(c.input(input), {-1});
  }
  if constexpr (requires { options.quantized_bias_type(); }) {
    if (options.quantized_bias_type() == schema::TensorType::INT32 && c.declared().dtype == DType::Int16) {
      return c.filled(c.size(c.input(1), 0), DType::Int32, 0);
    }
  }
  return kNoValue;
}

template <class Options>
Values convolve(Context& c, WeightLayout layout, Index groups, ValueId weights) {
  const Options& options = c.options<Options>();
  const Conv conv{.window = window_of(options), .layout = layout, .groups = groups};
  const ValueId y = c.add(conv, {c.input(0), weights, bias_of(c, options, 2)}, c.declared());
  return {c.activate(y, options.fused_activation_function())};
}

Values conv_2d(Context& c) {
  return convolve<schema::Conv2DOptions>(c, WeightLayout::OKI, 0, c.weights(1, c.dtype(c.input(0))));
}

/// The depth multiplier follows from the shapes: some files give a wrong one.
Values depthwise_conv_2d(Context& c) {
  return convolve<schema::DepthwiseConv2DOptions>(c, WeightLayout::KO, 0, c.weights(1, c.dtype(c.input(0))));
}

/// Its weights are [K..., I, O].
Values conv_3d(Context& c) {
  return convolve<schema::Conv3DOptions>(c, WeightLayout::OKI, 0, c.transpose(c.input(1), {4, 0, 1, 2, 3}));
}

/// Inputs: the output's shape, weights, x, bias.
template <class Options>
Values convolve_transposed(Context& c, ValueId weights) {
  const Options& options = c.options<Options>();
  const ConvTranspose conv{.window = window_of(options)};
  const ValueId sizes = c.part(c.to_list(c.input(0)), 1, 1 + conv.window.strides.size());
  const ValueId y = c.add(conv, {c.input(2), weights, bias_of(c, options, 3), sizes}, c.declared());
  return {c.activate(y, options.fused_activation_function())};
}

Values transpose_conv(Context& c) {
  return convolve_transposed<schema::TransposeConvOptions>(c, c.weights(1, c.dtype(c.input(2))));
}

/// Its weights are [K..., O, I].
Values conv_3d_transpose(Context& c) {
  return convolve_transposed<schema::Conv3DOptions>(c, c.transpose(c.input(1), {3, 0, 1, 2, 4}));
}

Values fully_connected(Context& c) {
  const auto& options = c.options<schema::FullyConnectedOptions>();
  if (options.weights_format() != 0 || length_of(options.quant_spec()) != 0) {
    unsupported("its weights are shuffled or packed for one kind of kernel. Convert the model with plain weights");
  }
  ValueId x = c.input(0);
  const ValueId weights = c.weights(1, c.dtype(x));
  require(c.rank(1) == 2, "the weights have rank {}, but must be a matrix", c.rank(1));
  // Without `keep_num_dims`, x is cut into rows as long as the weights', whatever its own last size.
  const TensorType from = c.type(x);
  const TensorType w = c.type(weights);
  const bool has_rows = from.rank() == 2 && w.ranked && from.shape[1] == w.shape[1];
  if (!options.keep_num_dims() && !has_rows) {
    x = c.reshape_to(x, c.join({c.list({-1}), c.constant(weights) ? c.list({w.shape[1]}) : c.size(weights, 1)}));
  }
  const ValueId y = c.add(MatMul{.transpose_b = true}, {x, weights, bias_of(c, options, 2)}, c.declared());
  return {c.activate(y, options.fused_activation_function())};
}

Values batch_matmul(Context& c) {
  const auto& options = c.options<schema::BatchMatMulOptions>();
  const MatMul product{.transpose_a = options.adj_x(), .transpose_b = options.adj_y()};
  if (!is_8_bit_integer(c.dtype(c.input(0))) || c.declared().dtype != DType::Int32) {
    return {c.add(product, {c.input(0), c.weights(1, c.dtype(c.input(0)))}, c.declared())};
  }
  // Bytes times bytes may give the int32 sums of their stored numbers: zero points play no part.
  return {c.add(product, {c.cast(c.input(0), DType::Int32), c.cast(c.input(1), DType::Int32)})};
}

ValueId pool(const Context& c, Pool::Kind kind, ValueId x) {
  const auto& options = c.options<schema::Pool2DOptions>();
  const Shape kernel = {options.filter_height(), options.filter_width()};
  return c.add(Pool{.kind = kind, .kernel = kernel, .window = window_of(options)}, {x});
}

Values finish_pool(const Context& c, ValueId y) {
  return {c.activate(c.relabel(y, c.declared()), c.options<schema::Pool2DOptions>().fused_activation_function())};
}

/// Stored numbers are averaged and rounded even without a scale.
Values average_pool(Context& c) {
  const TensorType x = c.type(c.input(0));
  const Element element = is_real(x) ? x.element() : Element{x.dtype, per_tensor(1, 0)};
  return finish_pool(c, pool(c, Pool::Kind::Average, c.relabel(c.input(0), element)));
}

Values max_pool(Context& c) { return finish_pool(c, pool(c, Pool::Kind::Max, c.input(0))); }

/// The root of the mean square, not of the sum.
Values l2_pool(Context& c) {
  require(is_float(c.dtype(c.input(0))), "it is not defined on {}", c.type(c.input(0)));
  const ValueId squares = c.unary(Unary::Kind::Square, c.input(0));
  return finish_pool(c, c.unary(Unary::Kind::Sqrt, pool(c, Pool::Kind::Average, squares)));
}

template <class Options, Resize::Mode kMode>
Values resize(Context& c) {
  const Options& options = c.options<Options>();
  require(!options.align_corners() || !options.half_pixel_centers(), "it has both aligned corners and half pixels");
  using enum Resize::Coordinates;
  const Resize::Coordinates half_pixel = kMode == Resize::Mode::Linear ? HalfPixel : TfHalfPixelForNearest;
  const Resize op{.axes = {1, 2},
                  .mode = kMode,
                  .coordinates = options.align_corners()        ? AlignCorners
                                 : options.half_pixel_centers() ? half_pixel
                                                                : Asymmetric,
                  .rounding = options.align_corners() ? Resize::Rounding::PreferCeil : Resize::Rounding::Floor};
  return {c.add(op, {c.input(0), kNoValue, kNoValue, c.to_list(c.input(1))})};
}

}  // namespace

std::vector<Importer> conv_importers() {
  return {
      {"AVERAGE_POOL_2D", average_pool},
      {"BATCH_MATMUL", batch_matmul},
      {"CONV_2D", conv_2d},
      {"CONV_3D", conv_3d},
      {"CONV_3D_TRANSPOSE", conv_3d_transpose},
      {"DEPTHWISE_CONV_2D", depthwise_conv_2d},
      {"FULLY_CONNECTED", fully_connected},
      {"L2_POOL_2D", l2_pool},
      {"MAX_POOL_2D", max_pool},
      {"RESIZE_BILINEAR", resize<schema::ResizeBilinearOptions, Resize::Mode::Linear>},
      {"RESIZE_NEAREST_NEIGHBOR", resize<schema::ResizeNearestNeighborOptions, Resize::Mode::Nearest>},
      {"TRANSPOSE_CONV", transpose_conv},
  };
}

}  // namespace ulna::tflite
