#include <fmt/format.h>

#include <cmath>

#include "cli/fit.hpp"
#include "cli/picture.hpp"
#include "cli/text.hpp"
#include "core/tensor_type.hpp"

namespace ulna::cli {
namespace {

/// A size that the picture is free to choose.
constexpr Index kFree = -1;

struct Layout {
  bool batched = true;
  bool channels_last = true;
  Index channels = 3;
  Index height = kFree;
  Index width = kFree;
};

Layout layout_of(const TensorInfo& input, bool prefer_channels_last) {
  if (!input.shape) return {.channels_last = prefer_channels_last};
  Ints sizes;
  for (const Dimension& dimension : *input.shape) {
    sizes.push_back(is_open(dimension, sizes.empty()) ? kFree : dimension.size);
  }
  const auto refuse = [&](std::string_view why) {
    fail("it is a picture, but the input's shape {} {}", describe_shape(input), why);
  };
  if (sizes.size() != 3 && sizes.size() != 4) refuse("is not a picture's. Give a .npy file");
  const bool batched = sizes.size() == 4;
  if (batched) {
    if (sizes[0] != 1 && !input.shape->front().dynamic) refuse("takes several. Use --shape, or give a .npy file");
    sizes.erase(0);
  }

  const auto likeness_to_channels = [](Index size) { return size == 3 ? 3 : size == 1 ? 2 : size == kFree ? 1 : 0; };
  const int first = likeness_to_channels(sizes[0]);
  const int last = likeness_to_channels(sizes[2]);
  if (first == 0 && last == 0) refuse("has no axis of 1 or 3 channels. Give a .npy file");
  if (last > first || (last == first && prefer_channels_last)) {
    return {batched, true, sizes[2] == kFree ? 3 : sizes[2], sizes[0], sizes[1]};
  }
  // [?, height, width] is a batch of grey pictures.
  return {batched, false, sizes[0] != kFree ? sizes[0] : batched ? 3 : 1, sizes[1], sizes[2]};
}

/// The element that each byte becomes, in each channel.
struct Levels {
  Tensor table;
  std::string description;
};

Levels levels_for(const TensorInfo& input, Index channels, const PictureOptions& options) {
  bool from_metadata = false;
  const auto choose = [&](std::vector<double> Normalization::* field, double otherwise) {
    if (!(options.asked.*field).empty()) return options.asked.*field;
    if ((options.stored.*field).empty()) return std::vector{otherwise};
    from_metadata = true;
    return options.stored.*field;
  };
  const Normalization normalization{choose(&Normalization::mean, 0), choose(&Normalization::deviation, 1)};
  require(input.dtype != DType::Bool, "it is a picture, but the input takes bool. Give a .npy file");
  const bool quantized_wide = input.scales.size() == 1 && !is_8_bit_integer(input.dtype);
  const bool normalized = is_float(input.dtype) || quantized_wide;
  require(!normalized || channels == 3 || normalization.mean.size() + normalization.deviation.size() == 2,
          "the input has one channel. Give --mean and --std one value each");
  const auto pick = [](const std::vector<double>& values, Index channel) {
    return values[static_cast<std::size_t>(channel) % values.size()];
  };

  Levels levels{Tensor(input.dtype, {channels, 256}), input.dtype == DType::Int8 ? "bytes less 128" : "bytes"};
  for (Index i = 0; i < channels * 256; ++i) {
    double value = static_cast<double>(i % 256) - (input.dtype == DType::Int8 ? 128 : 0);
    if (normalized) value = (value / 255 - pick(normalization.mean, i / 256)) / pick(normalization.deviation, i / 256);
    if (quantized_wide) value = std::round(value / input.scales[0]) + input.zero_points[0];
    store_real(input.dtype, levels.table.data(), i, value);
  }
  if (normalized) {
    levels.description = fmt::format("(byte / 255 - mean) / std with --mean {:g} --std {:g}{}{}",
                                     fmt::join(normalization.mean, ","), fmt::join(normalization.deviation, ","),
                                     from_metadata ? " (the model's metadata sets the defaults)" : "",
                                     quantized_wide ? ", quantised" : "");
  } else if (options.asked != Normalization{}) {
    levels.description += " (--mean and --std are for float inputs, and were not used)";
  }
  return levels;
}

}  // namespace

void require_picture_input(const TensorInfo& input, const PictureOptions& options) {
  levels_for(input, layout_of(input, options.prefer_channels_last).channels, options);
}

FittedInput fit_picture(std::span<const std::byte> file, const TensorInfo& input, const PictureOptions& options) {
  const Layout layout = layout_of(input, options.prefer_channels_last);
  const Index channels = layout.channels;
  const Levels levels = levels_for(input, channels, options);
  const Picture original = decode_picture(file, static_cast<int>(channels));
  const Index height = layout.height == kFree ? original.height : layout.height;
  const Index width = layout.width == kFree ? original.width : layout.width;
  const Picture picture = resize(original, height, width);

  Shape shape = layout.channels_last ? Shape{height, width, channels} : Shape{channels, height, width};
  if (layout.batched) shape.insert(0, 1);
  Tensor tensor = uninitialized_tensor(input.dtype, shape);
  const Index element_size = width_of(input.dtype);
  const auto* table = static_cast<const std::byte*>(levels.table.data());
  const std::uint8_t* byte = picture.bytes.data();
  for (Index pixel = 0; pixel < height * width; ++pixel) {
    for (Index channel = 0; channel < channels; ++channel, ++byte) {
      const Index offset = layout.channels_last ? pixel * channels + channel : channel * height * width + pixel;
      std::copy_n(table + (channel * 256 + *byte) * element_size, element_size,
                  static_cast<std::byte*>(tensor.data()) + offset * element_size);
    }
  }
  return {tensor, fmt::format("{} x {} pixels became {} {}, {}, channels {}, as {}", original.width, original.height,
                              input.dtype, shape, channels == 3 ? "RGB" : "grey",
                              layout.channels_last ? "last" : "first", levels.description)};
}

}  // namespace ulna::cli
