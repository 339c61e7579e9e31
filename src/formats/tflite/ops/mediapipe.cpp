// MediaPipe's custom operators: those of its segmenters, and those that crop and warp by landmarks.
#include "formats/tflite/named_options.hpp"
#include "formats/tflite/operators.hpp"
#include "graph/ops/conv.hpp"
#include "graph/ops/indexing.hpp"
#include "graph/ops/matmul.hpp"
#include "graph/ops/sampling.hpp"

namespace ulna::tflite {
namespace {

using B = Binary::Kind;
using R = Reduce::Kind;

/// The segmenters' options are the bytes of TFLite's C structs: int32s, starting with the padding and the strides.
Index option_at(const Context& c, Index position) {
  const std::span<const std::byte> bytes = c.scope().file().custom_options(c.op());
  require(std::ssize(bytes) >= 4 * (position + 1), "its options are cut short");
  return load_element<std::int32_t>(bytes.data(), position);
}

Window window_of(const Context& c) {
  constexpr Index kSame = 1;
  constexpr Index kValid = 2;
  require(option_at(c, 0) == kSame || option_at(c, 0) == kValid, "its padding is number {}", option_at(c, 0));
  return {.strides = {option_at(c, 2), option_at(c, 1)},
          .padding = option_at(c, 0) == kSame ? Padding::SameUpper : Padding::Explicit};
}

Shape kernel_of(const Context& c) { return {option_at(c, 4), option_at(c, 3)}; }

Values transpose_conv_bias(Context& c) {
  return {c.add(ConvTranspose{.window = window_of(c)}, {c.input(0), c.input(1), c.input(2)}, c.declared())};
}

/// Where each window starts on axis 1 or 2, shaped to broadcast with [N, H, W, C]. The first two are lists: how many
/// windows there are, and the size that they cover.
ValueId window_starts(const Context& c, int axis, ValueId count, ValueId size, bool is_padded) {
  const ValueId stride = c.list({window_of(c).strides[axis - 1]});
  const ValueId starts = c.binary(B::Mul, c.iota(count, 3 - axis), stride);
  if (!is_padded) return starts;
  const ValueId last = c.binary(B::Mul, c.with_scalar(B::Sub, count, 1), stride);
  const ValueId excess = c.binary(B::Sub, c.plus(last, c.list({kernel_of(c)[axis - 1]})), size);
  return c.binary(B::Sub, starts, c.with_scalar(B::Div, c.with_scalar(B::Max, excess, 0), 2));
}

/// The second output is each maximum's row-major place in its window, as a float and with 0.1 added.
Values max_pool_with_argmax(Context& c) {
  const ValueId x = c.input(0);
  const Pool pool{.kernel = kernel_of(c), .window = window_of(c)};
  const Values found = c.builder().add_many(pool, {x}, 2);
  const auto in_window = [&](int axis, B split) {
    const bool is_padded = pool.window.padding != Padding::Explicit;
    const ValueId starts = window_starts(c, axis, c.size(found[0], axis), c.size(x, axis), is_padded);
    return c.binary(B::Sub, c.binary(split, found[1], c.size(x, 2)), starts);
  };
  const ValueId rows = c.binary(B::Mul, in_window(1, B::Div), c.list({pool.kernel[1]}));
  const ValueId places = c.cast(c.binary(B::Add, rows, in_window(2, B::TruncMod)), DType::Float32);
  require(option_at(c, 5) == static_cast<std::int8_t>(option_at(c, 5)), "its activation is number {}", option_at(c, 5));
  return {c.activate(found[0], static_cast<schema::ActivationFunctionType>(option_at(c, 5))),
          c.with_scalar(B::Add, places, 0.1)};
}

/// Puts each value at its place in its window, among zeros.
Values max_unpool(Context& c) {
  const ValueId x = c.input(0);
  const Shape kernel = kernel_of(c);
  const Ints strides = window_of(c).strides;
  require(c.rank(0) == 4 && std::min({kernel[0], kernel[1], strides[0], strides[1]}) > 0,
          "a window {} with strides {} does not fit {}", kernel, strides, c.type(x));
  if (strides[0] > kernel[0] || strides[1] > kernel[1])
    unsupported("its strides {} pass its window {}", strides, kernel);
  const ValueId places = c.cast(c.input(1), DType::Int64);
  const auto size = [&](int axis) { return c.binary(B::Mul, c.size(x, axis), c.list({kernel[axis - 1]})); };
  const auto position = [&](int axis, B split) {
    const ValueId starts = window_starts(c, axis, c.size(x, axis), size(axis), false);
    return c.binary(B::Add, starts, c.binary(split, places, c.list({kernel[1]})));
  };
  const ValueId cells = c.binary(B::Add, c.binary(B::Mul, position(1, B::Div), size(2)), position(2, B::TruncMod));
  const ValueId flat = c.join({c.size(x, 0), c.list({-1}), c.size(x, 3)});
  const ValueId shape = c.join({c.size(x, 0), size(1), size(2), c.size(x, 3)});
  const ValueId zeros = c.reshape_to(c.filled(shape, c.dtype(x), 0), flat);
  return {c.reshape_to(c.add(ScatterElements{1}, {zeros, c.reshape_to(cells, flat), c.reshape_to(x, flat)}), shape)};
}

/// The first versions of the landmark operators have other options and conventions.
void require_version_2(const Context& c) {
  const int version = c.scope().file().version_of(c.op());
  if (version != 2)
    unsupported("it has version {}, and Ulna runs version 2. Use a current release of the model", version);
}

ValueId floats(const Context& c, const Shape& shape, const std::vector<double>& values) {
  return c.builder().constant(tensor_of_reals(DType::Float32, shape, values));
}

/// Takes points [N, K, 2] as (x, y) through the 4 x 4 matrices of input 1.
ValueId transformed(const Context& c, ValueId points) {
  const ValueId rows = c.slice(c.reshape(c.input(1), {-1, 4, 4}), 1, 0, 2);
  const ValueId turned = c.add(MatMul{.transpose_b = true}, {points, c.slice(rows, 2, 0, 2)});
  return c.binary(B::Add, turned, c.reshape(c.slice(rows, 2, 3, 4), {-1, 1, 2}));
}

Values transform_landmarks(Context& c) {
  require_version_2(c);
  return {c.concat({transformed(c, c.slice(c.input(0), 2, 0, 2)), c.slice(c.input(0), 2, 2, kToTheEnd)}, 2)};
}

ValueId sample(const Context& c, ValueId places) {
  return c.add(GridSample{.coordinates = GridSample::Coordinates::Cells}, {c.input(0), places});
}

/// The matrix takes the output's cell centres to the input's. A place outside the input's centres gives 0.
Values transform_tensor(Context& c) {
  require_version_2(c);
  const NamedOptions options(c.scope().file(), c.op());
  const Shape grid = {options.count("output_height"), options.count("output_width"), 1};
  const auto coordinate = [&](int axis) {
    return c.add(Expand{}, {c.iota(c.list({grid[axis]}), 2 - axis), c.list(grid)});
  };
  const ValueId cells = c.cast(c.reshape(c.concat({coordinate(1), coordinate(0)}, 2), {1, -1, 2}), DType::Float32);
  const ValueId places = c.with_scalar(B::Sub, transformed(c, c.with_scalar(B::Add, cells, 0.5)), 0.5);
  const ValueId sizes = c.cast(c.join({c.size(c.input(0), 2), c.size(c.input(0), 1)}), DType::Float32);
  const ValueId margins = c.binary(B::Min, places, c.binary(B::Sub, c.with_scalar(B::Sub, sizes, 1), places));
  const ValueId is_inside = c.with_scalar(B::GreaterEqual, c.reduce(R::Min, margins, {2}, true), 0);
  const ValueId y = c.add(Select{}, {is_inside, sample(c, places), c.scalar(DType::Float32, 0)});
  return {c.reshape_to(y, c.join({c.list({-1, grid[0], grid[1]}), c.size(c.input(0), 3)}))};
}

/// From landmarks [N, K, 3], the matrix that takes an output picture to the box around some of them. The box is turned
/// so that the line between two landmarks has a given angle.
Values landmarks_to_matrix(Context& c) {
  require_version_2(c);
  const NamedOptions options(c.scope().file(), c.op());
  const auto points = [&](const std::string& name) {
    return c.add(Gather{1}, {c.slice(c.input(0), 2, 0, 2), c.builder().ints(options.counts(name))});
  };
  const ValueId right = points("right_rotation_idx");
  const ValueId line = c.binary(B::Sub, right, points("left_rotation_idx"));
  const double target = options.has("target_rotation_radians") ? options.real("target_rotation_radians") : 0;
  const ValueId angle =
      c.with_scalar(B::Sub, c.binary(B::Atan2, c.slice(line, 2, 1, 2), c.slice(line, 2, 0, 1)), target);
  const ValueId cosines = c.binary(B::Mul, c.unary(Unary::Kind::Cos, angle), floats(c, {2, 2}, {1, 0, 0, 1}));
  const ValueId turn =
      c.binary(B::Add, cosines, c.binary(B::Mul, c.unary(Unary::Kind::Sin, angle), floats(c, {2, 2}, {0, -1, 1, 0})));
  const ValueId upright = c.add(MatMul{}, {points("subset_idxs"), turn});
  const ValueId low = c.reduce(R::Min, upright, {1}, true);
  const ValueId high = c.reduce(R::Max, upright, {1}, true);
  const ValueId extent =
      c.binary(B::Mul, c.binary(B::Sub, high, low), floats(c, {2}, {options.real("scale_x"), options.real("scale_y")}));
  const ValueId corner = c.with_scalar(B::Mul, c.binary(B::Sub, c.binary(B::Add, low, high), extent), 0.5);
  const ValueId steps =
      c.binary(B::Div, extent, floats(c, {2}, {options.real("output_width"), options.real("output_height")}));
  const ValueId linear = c.add(Pad{}, {c.binary(B::Mul, turn, steps), c.list({0, 0, 0, 0, 0, 1})});
  const ValueId top = c.concat({linear, c.add(MatMul{.transpose_b = true}, {turn, corner})}, 2);
  const ValueId bottom = c.add(Expand{}, {floats(c, {2, 4}, {0, 0, 1, 0, 0, 0, 0, 1}), c.shape(top)});
  return {c.concat({top, bottom}, 1)};
}

}  // namespace

std::vector<Importer> mediapipe_importers() {
  return {
      {"Convolution2DTransposeBias", transpose_conv_bias},
      {"Landmarks2TransformMatrix", landmarks_to_matrix},
      {"MaxPoolingWithArgmax2D", max_pool_with_argmax},
      {"MaxUnpooling2D", max_unpool},
      {"Resampler", [](Context& c) { return Values{sample(c, c.input(1))}; }},
      {"TransformLandmarks", transform_landmarks},
      {"TransformTensorBilinear", transform_tensor},
  };
}

}  // namespace ulna::tflite
