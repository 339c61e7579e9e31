// Convolutions, dense layers and matrix products.
#include <cmath>

#include "formats/armnn/layers.hpp"
#include "graph/ops/conv.hpp"
#include "graph/ops/indexing.hpp"
#include "graph/ops/matmul.hpp"
#include "graph/ops/numeric.hpp"

namespace ulna::armnn {
namespace {

using L = schema::Layer;

struct Factors {
  Slot weights;
  /// Has no value if there is none.
  Slot bias = {};
  /// The axis of the weights that counts output channels.
  int channel_axis = 0;
};

/// Whether the bias counts in steps of x's scale times the weights', as the integer kernels take for granted.
bool has_natural_scales(const Context& c, const Slot& bias, const Quantization& x, const Quantization& w) {
  constexpr float kTolerance = 1e-5F;
  if (c.dtype(bias.value) != DType::Int32) return false;
  if (bias.info == nullptr) return true;
  const std::vector<float> scales = scales_of(c.file(), *bias.info).scales;
  for (std::size_t i = 0; i < std::max(scales.size(), w.scales.size()); ++i) {
    const float natural = x.scale() * w.scales[i % w.scales.size()];
    if (!(std::abs(scales[i % scales.size()] - natural) <= kTolerance * natural)) return false;
  }
  return true;
}

/// On bytes where all the operands allow it, and otherwise on floats. `sizes` is a last operand, or kNoValue.
ValueId multiply(const Context& c, const Op& op, ValueId x, const Factors& f, ValueId sizes = kNoValue) {
  const bool has_bias = f.bias.value != kNoValue;
  const TensorType from = c.type(x);
  const TensorType w = c.type(f.weights.value);
  const bool on_bytes = from.is_quantized_8_bit() && c.declared().is_quantized_8_bit() && is_8_bit_integer(w.dtype) &&
                        w.quant && (w.quant->is_per_tensor() || w.quant->axis == f.channel_axis) &&
                        (!has_bias || has_natural_scales(c, f.bias, *from.quant, *w.quant));
  Values inputs = on_bytes ? Values{x, f.weights.value, f.bias.value}
                           : Values{c.real(Slot{x}), c.real(f.weights), has_bias ? c.real_bias(f.bias) : kNoValue};
  if (has_bias && c.type(inputs[2]).rank() != 1) inputs[2] = c.reshape(inputs[2], {-1});
  if (sizes != kNoValue) inputs.push_back(sizes);
  return c.add(op, inputs, on_bytes ? c.declared() : Element{});
}

/// Files hold the bias where they hold the weights: in the layer, or as its inputs.
template <class Table>
Slot bias_of(const Context& c) {
  if (!c.descriptor<Table>().biasEnabled()) return {};
  const bool is_inside = c.table<Table>().biases() != nullptr || c.input_count() < 3;
  return is_inside ? c.stored(c.table<Table>().biases(), "biases") : c.slot(2);
}

template <class Table>
Slot weights_of(const Context& c) {
  return c.input_count() < 2 ? c.stored(c.table<Table>().weights(), "weights") : c.slot(1);
}

template <class Descriptor>
Window window_of(const Descriptor& d) {
  Window window{.strides = {d.strideY(), d.strideX()},
                .before = {d.padTop(), d.padLeft()},
                .after = {d.padBottom(), d.padRight()}};
  if constexpr (requires { d.dilationX(); }) window.dilations = {d.dilationY(), d.dilationX()};
  if constexpr (requires { d.strideZ(); }) {
    window.strides.insert(0, d.strideZ());
    window.dilations.insert(0, d.dilationZ());
    window.before.insert(0, d.padFront());
    window.after.insert(0, d.padBack());
  }
  return window;
}

/// The weights of a 2-D convolution are laid out as its input is.
WeightLayout weight_layout(schema::DataLayout layout) {
  return is_channels_first(layout) ? WeightLayout::OIK : WeightLayout::OKI;
}

Values convolve(const Context& c, const Op& op, schema::DataLayout layout, const Factors& factors,
                ValueId sizes = kNoValue) {
  return {c.with_channels_last(c.input(0), layout, [&](ValueId x) { return multiply(c, op, x, factors, sizes); })};
}

Values convolution_2d(Context& c) {
  using Table = schema::Convolution2dLayer;
  const auto& d = c.descriptor<Table>();
  const Conv conv{.window = window_of(d), .layout = weight_layout(d.dataLayout())};
  return convolve(c, conv, d.dataLayout(), {weights_of<Table>(c), bias_of<Table>(c)});
}

/// From [M, I, H, W] to [I * M, 1, H, W]. Several scales count output channels, though no axis of the file's does.
Slot old_depthwise_weights(const Context& c) {
  const schema::ConstTensor* stored = c.table<schema::DepthwiseConvolution2dLayer>().weights();
  const bool is_inside = c.input_count() < 2 && stored != nullptr;
  ValueId w = is_inside ? c.builder().constant(data_of(c.file(), *stored)) : c.input(1);
  const TensorType type = c.type(w);
  require(type.is_static() && type.rank() == 4, "the weights are {}, but must be [M, I, H, W]", type);
  const Shape& from = type.shape;
  const Shape to = {from[0] * from[1], 1, from[2], from[3]};
  if (!is_inside) return {c.reshape(c.transpose(c.real(1), {1, 0, 2, 3}), to)};
  Tensor data = c.constant(w).reshaped(to.to_vector());
  if (from[0] > 1 && type.size() > 0) {
    c.file().spend(type.byte_size());
    Tensor moved = uninitialized_tensor(type.dtype, to);
    const Index filter = type.byte_size() / to[0];
    for (Index out = 0; out < to[0]; ++out) {
      const Index source = out % from[0] * from[1] + out / from[0];
      std::memcpy(static_cast<std::byte*>(moved.data()) + out * filter,
                  static_cast<const std::byte*>(data.data()) + source * filter, filter);
    }
    data = moved;
  }
  return {c.builder().constant(data, constant_scales(c.file(), *stored->info()))};
}

Values depthwise_convolution_2d(Context& c) {
  using Table = schema::DepthwiseConvolution2dLayer;
  const auto& d = c.descriptor<Table>();
  const bool is_old = c.file().versions().weightsLayoutScheme() == 0;
  const Conv conv{.window = window_of(d), .layout = is_old ? WeightLayout::OIK : WeightLayout::KO, .groups = 0};
  const Slot weights = is_old ? old_depthwise_weights(c) : weights_of<Table>(c);
  return convolve(c, conv, d.dataLayout(), {weights, bias_of<Table>(c), output_channel_axis(conv.layout, 4)});
}

/// Its weights are [D, H, W, I, O] in either layout.
Values convolution_3d(Context& c) {
  const auto& d = c.descriptor<schema::Convolution3dLayer>();
  const ValueId weights = c.type(c.slot(1).value).quant ? c.slot(1).value : c.real(1);
  return convolve(c, Conv{.window = window_of(d)}, d.dataLayout(),
                  {{c.transpose(weights, {4, 0, 1, 2, 3})}, d.biasEnabled() ? c.slot(2) : Slot{}});
}

Ints spatial_sizes(const Shape& shape, schema::DataLayout layout) {
  require(shape.size() == 4, "the shape {} must have 4 axes", shape);
  return is_channels_first(layout) ? shape.slice(2, 4) : shape.slice(1, 3);
}

/// Several output sizes lead back to one input size. Arm NN's files drop the descriptor's choice among them, so the
/// declared shape makes it.
ValueId transposed_sizes(const Context& c, const Window& window, ValueId weights) {
  const auto& d = c.descriptor<schema::TransposeConvolution2dLayer>();
  if (d.outputShapeEnabled()) return c.list(spatial_sizes(ints_of(d.outputShape()), d.dataLayout()));
  const std::optional<Shape> declared = c.declared_shape();
  const TensorType x = c.type(c.input(0));
  if (!declared || declared->size() != 4 || !is_known(*declared) || !x.is_static() || !c.type(weights).is_static()) {
    return kNoValue;
  }
  const Ints sizes = spatial_sizes(*declared, d.dataLayout());
  const Ints input = spatial_sizes(x.shape, d.dataLayout());
  const Ints kernel = spatial_sizes(c.type(weights).shape, d.dataLayout());
  for (int axis = 0; axis < 2; ++axis) {
    const Index room = sizes[axis] + window.before[axis] + window.after[axis] - kernel[axis];
    if (std::abs(room - checked_mul(input[axis] - 1, window.strides[axis])) >= window.strides[axis]) return kNoValue;
  }
  return c.list(sizes);
}

Values transpose_convolution_2d(Context& c) {
  using Table = schema::TransposeConvolution2dLayer;
  const auto& d = c.descriptor<Table>();
  const ConvTranspose conv{.window = window_of(d), .layout = weight_layout(d.dataLayout())};
  const Factors factors{weights_of<Table>(c), bias_of<Table>(c)};
  return convolve(c, conv, d.dataLayout(), factors, transposed_sizes(c, conv.window, factors.weights.value));
}

/// An input that is no matrix is cut into rows as long as the weights take.
Values fully_connected(Context& c) {
  using Table = schema::FullyConnectedLayer;
  const MatMul product{.transpose_b = c.descriptor<Table>().transposeWeightsMatrix()};
  const Factors factors{weights_of<Table>(c), bias_of<Table>(c), product.column_axis(2)};
  const TensorType w = c.type(factors.weights.value);
  require(w.rank() == 2, "the weights are {}, but must be a matrix", w);
  ValueId x = c.input(0);
  const Index depth = w.shape[1 - factors.channel_axis];
  if (c.type(x).rank() != 2) x = is_known(depth) ? c.reshape(x, {-1, depth}) : c.add(Flatten{}, {x});
  return {multiply(c, product, x, factors)};
}

/// The transposed matrix of cofactors: to Arm NN an adjoint is no mere transpose. It leaves a 1 x 1 matrix as it is.
ValueId adjugate(const Context& c, ValueId x) {
  // All minors are held at once, and they have n^4 elements.
  constexpr Index kLargest = 64;
  const int rank = c.rank(x);
  const Shape shape = c.type(x).shape;
  const Index n = shape.back();
  require(rank >= 2 && is_known(n) && shape[rank - 2] == n, "an adjoint needs square matrices, not {}", shape);
  if (n > kLargest) unsupported("it takes the adjoint of a matrix of over {} rows. Did it mean a transpose?", kLargest);
  if (n <= 1) return x;
  c.file().spend(n * n);
  std::vector<Index> others;
  std::vector<double> signs;
  for (Index i = 0; i < n * n; ++i) {
    if (i / n != i % n) others.push_back(i % n);
    signs.push_back((i / n + i % n) % 2 == 0 ? 1 : -1);
  }
  const ValueId kept = c.builder().constant(tensor_of_ints(DType::Int64, {n, n - 1}, others));
  // The last axes are now: the row left out, the rows kept, the column left out, the columns kept.
  const ValueId minors = c.add(Gather{-3}, {c.add(Gather{-1}, {x, kept}), kept});
  Ints order = Ints::iota(rank - 2);
  order.append(Ints{rank, rank - 2, rank - 1, rank + 1});
  const ValueId determinants = c.add(Determinant{}, {c.transpose(minors, order)});
  return c.binary(Binary::Kind::Mul, determinants,
                  c.builder().constant(tensor_of_reals(DType::Float32, {n, n}, signs)));
}

/// Moves the last axis in front of the two before it, or back.
ValueId roll_channels(const Context& c, ValueId x, bool to_front) {
  const int rank = c.rank(x);
  require(rank >= 3, "a matrix with its channels last needs 3 axes, but has {}", rank);
  Ints order = Ints::iota(rank);
  std::rotate(order.end() - 3, order.end() - (to_front ? 1 : 2), order.end());
  return c.transpose(x, order);
}

/// With the channels last, the matrices are on the two axes before them.
Values batch_mat_mul(Context& c) {
  const auto& d = c.descriptor<schema::BatchMatMulLayer>();
  require(!(d.transposeX() && d.adjointX()) && !(d.transposeY() && d.adjointY()),
          "an input cannot be both transposed and adjoint");
  const auto operand = [&](int index, schema::DataLayout layout, bool adjoint) {
    ValueId x = adjoint ? c.real(index) : c.input(index);
    if (!is_channels_first(layout)) x = roll_channels(c, x, true);
    return adjoint ? adjugate(c, x) : x;
  };
  const ValueId x = operand(0, d.dataLayoutX(), d.adjointX());
  const ValueId y = operand(1, d.dataLayoutY(), d.adjointY());
  const ValueId product = multiply(c, MatMul{.transpose_a = d.transposeX(), .transpose_b = d.transposeY()}, x, {{y}});
  const schema::DataLayout layout = c.type(x).rank() >= c.type(y).rank() ? d.dataLayoutX() : d.dataLayoutY();
  return {is_channels_first(layout) ? product : roll_channels(c, product, false)};
}

}  // namespace

std::vector<Importer> product_importers() {
  return {
      {L::BatchMatMulLayer, batch_mat_mul},      {L::Convolution2dLayer, convolution_2d},
      {L::Convolution3dLayer, convolution_3d},   {L::DepthwiseConvolution2dLayer, depthwise_convolution_2d},
      {L::FullyConnectedLayer, fully_connected}, {L::TransposeConvolution2dLayer, transpose_convolution_2d},
  };
}

}  // namespace ulna::armnn
