// The custom operators of TensorFlow's detection models and of MediaPipe.

// FlexBuffers would otherwise need their library, to read numbers from strings. No option here is one.
#define FLATBUFFERS_LOCALE_INDEPENDENT 0
#include <flatbuffers/flexbuffers.h>

#include "formats/tflite/operators.hpp"
#include "graph/ops/conv.hpp"
#include "graph/ops/detection.hpp"
#include "graph/ops/indexing.hpp"

namespace ulna::tflite {
namespace {

using B = Binary::Kind;

/// Options that are a FlexBuffer's map.
class NamedOptions {
 public:
  /// The copy is aligned, as the verifier wants.
  explicit NamedOptions(const Context& c) : bytes_(c.scope().file().custom_options(c.op()).size()) {
    constexpr std::size_t kMostBytes = 1 << 16;
    c.scope().file().spend(std::ssize(bytes_));
    std::ranges::copy(c.scope().file().custom_options(c.op()), reinterpret_cast<std::byte*>(bytes_.data()));
    std::vector<std::uint8_t> visited;
    require(bytes_.size() <= kMostBytes && flexbuffers::VerifyBuffer(bytes_.data(), bytes_.size(), &visited) &&
                flexbuffers::GetRoot(bytes_).IsMap(),
            "its options are damaged");
    // The verifier does not see to it that a key ends, or that there is a value for each.
    const flexbuffers::Map map = flexbuffers::GetRoot(bytes_).AsMap();
    require(map.Keys().size() == map.size(), "its options are damaged");
    const auto* end = reinterpret_cast<const char*>(bytes_.data() + bytes_.size());
    for (std::size_t i = 0; i < map.size(); ++i) {
      const char* key = map.Keys()[i].AsKey();
      const flexbuffers::Reference value = map.Values()[i];
      if (!value.IsNumeric() && !value.IsBool()) continue;
      numbers_[std::string(key, std::find(key, end, '\0'))] = value.IsBool() ? value.AsBool() : value.AsDouble();
    }
  }

  float real(const std::string& name) const {
    require(numbers_.contains(name), "its option {} is missing", name);
    return static_cast<float>(numbers_.at(name));
  }

  Index count(const std::string& name) const {
    require(real(name) >= 0 && real(name) <= 0x1p24F, "its option {} is {}", name, real(name));
    return static_cast<Index>(real(name));
  }
  Index count(const std::string& name, Index otherwise) const {
    return numbers_.contains(name) ? count(name) : otherwise;
  }

 private:
  std::vector<std::uint8_t> bytes_;
  std::map<std::string, double> numbers_;
};

Values detection_post_process(Context& c) {
  const NamedOptions options(c);
  DetectionPostProcess op{
      .classes = options.count("num_classes"),
      .most_boxes = options.count("max_detections"),
      .classes_per_box = options.count("max_classes_per_detection"),
      .by_class = options.count("use_regular_nms", 0) != 0,
      .least_score = options.real("nms_score_threshold"),
      .most_overlap = options.real("nms_iou_threshold"),
      .divisors = {options.real("y_scale"), options.real("x_scale"), options.real("h_scale"), options.real("w_scale")}};
  op.most_per_class = options.count("detections_per_class", op.most_per_class);
  return c.builder().add_many(op, c.inputs(), 4);
}

/// MediaPipe's options are the bytes of TFLite's C structs: int32s, starting with the padding and the strides.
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

}  // namespace

std::vector<Importer> custom_importers() {
  return {
      {"Convolution2DTransposeBias", transpose_conv_bias},
      {"MaxPoolingWithArgmax2D", max_pool_with_argmax},
      {"MaxUnpooling2D", max_unpool},
      {"TFLite_Detection_PostProcess", detection_post_process},
  };
}

}  // namespace ulna::tflite
