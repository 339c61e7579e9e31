#include "cli/picture.hpp"

#include <libexif/exif-data.h>
#include <stb_image.h>
#include <stb_image_write.h>

#include <algorithm>
#include <climits>
#include <cmath>
#include <memory>

#include "cli/input_limits.hpp"

namespace ulna::cli {
namespace {

void check_size(Index height, Index width) {
  require(height > 0 && width > 0, "a picture of {} x {} pixels is not supported", width, height);
  require(checked_mul(height, width) <= input_limits.pixels,
          "a picture of {} x {} pixels is past the limit of {} pixels. Shrink it, or raise --max-pixels", width, height,
          input_limits.pixels);
}

/// From 1, upright, to 8.
int exif_orientation(const unsigned char* file, int size) {
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> exif(
      exif_data_new_from_data(file, static_cast<unsigned>(size)), exif_data_unref);
  const ExifEntry* entry = exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (!entry || entry->format != EXIF_FORMAT_SHORT || entry->size < 2) return 1;
  const int orientation = exif_get_short(entry->data, exif_data_get_byte_order(exif.get()));
  return orientation >= 1 && orientation <= 8 ? orientation : 1;
}

Picture upright(const std::uint8_t* stored, Index height, Index width, Index channels, int orientation) {
  const bool transposed = orientation >= 5;
  const bool last_row_first = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const bool last_column_first = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  Picture picture = transposed ? blank_picture(width, height, channels) : blank_picture(height, width, channels);
  std::uint8_t* next = picture.bytes.data();
  for (Index y = 0; y < picture.height; ++y) {
    for (Index x = 0; x < picture.width; ++x) {
      Index row = transposed ? x : y;
      Index column = transposed ? y : x;
      if (last_row_first) row = height - 1 - row;
      if (last_column_first) column = width - 1 - column;
      next = std::copy_n(stored + (row * width + column) * channels, channels, next);
    }
  }
  return picture;
}

/// Weights are multiples of 2^-22, as Pillow's are, so that a sum near a half rounds the same way.
constexpr double kWeightSteps = 1 << 22;

/// The weights of the old samples from `first` on, in one new sample.
struct Taps {
  Index first = 0;
  std::vector<double> weights = {};
};

Taps triangle_taps(Index position, Index old_size, Index new_size) {
  const double step = static_cast<double>(old_size) / static_cast<double>(new_size);
  const double radius = std::max(step, 1.0);
  const double centre = (static_cast<double>(position) + 0.5) * step;
  Taps taps{std::max<Index>(std::llround(centre - radius), 0)};
  const Index end = std::min<Index>(std::llround(centre + radius), old_size);
  double total = 0;
  for (Index i = taps.first; i < end; ++i) {
    total += taps.weights.emplace_back(std::max(1 - std::abs(static_cast<double>(i) + 0.5 - centre) / radius, 0.0));
  }
  for (double& weight : taps.weights) weight = std::round(weight / total * kWeightSteps) / kWeightSteps;
  return taps;
}

/// Resizes the middle axis of [outer, size, inner].
void resize_axis(const std::uint8_t* from, Index outer, Index old_size, Index new_size, Index inner, std::uint8_t* to) {
  for (Index position = 0; position < new_size; ++position) {
    const Taps taps = triangle_taps(position, old_size, new_size);
    for (Index o = 0; o < outer; ++o) {
      for (Index i = 0; i < inner; ++i) {
        Index source = (o * old_size + taps.first) * inner + i;
        double sum = 0;
        for (const double weight : taps.weights) {
          sum += weight * from[source];
          source += inner;
        }
        to[(o * new_size + position) * inner + i] = static_cast<std::uint8_t>(std::min(std::lround(sum), 255L));
      }
    }
  }
}

}  // namespace

bool is_picture(std::span<const std::byte> file) {
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  return text.starts_with("\xff\xd8\xff") || text.starts_with("\x89PNG");
}

Picture decode_picture(std::span<const std::byte> file, int channels) {
  require(file.size() <= INT_MAX, "a picture file of over 2 GiB is not supported");
  const auto* data = reinterpret_cast<const unsigned char*>(file.data());
  const int size = static_cast<int>(file.size());
  int width = 0;
  int height = 0;
  int stored_channels = 0;
  if (stbi_info_from_memory(data, size, &width, &height, &stored_channels)) check_size(height, width);
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> pixels(
      stbi_load_from_memory(data, size, &width, &height, &stored_channels, channels), stbi_image_free);
  if (!pixels) {
    const char* reason = stbi_failure_reason();
    fail("cannot decode the picture ({}). It may be damaged or cut short", quote(reason ? reason : ""));
  }
  return upright(pixels.get(), height, width, channels, exif_orientation(data, size));
}

Picture blank_picture(Index height, Index width, Index channels) {
  check_size(height, width);
  return {height, width, channels, std::vector<std::uint8_t>(static_cast<std::size_t>(height * width * channels))};
}

std::vector<std::byte> encode_png(const Picture& picture) {
  std::vector<std::byte> file;
  const auto take = [](void* context, void* data, int size) {
    const auto* first = static_cast<const std::byte*>(data);
    std::copy_n(first, size, std::back_inserter(*static_cast<std::vector<std::byte>*>(context)));
  };
  if (!stbi_write_png_to_func(take, &file, static_cast<int>(picture.width), static_cast<int>(picture.height),
                              static_cast<int>(picture.channels), picture.bytes.data(), 0)) {
    throw std::bad_alloc();
  }
  return file;
}

Picture resize(const Picture& picture, Index height, Index width) {
  Picture rows = blank_picture(picture.height, width, picture.channels);
  Picture result = blank_picture(height, width, picture.channels);
  resize_axis(picture.bytes.data(), picture.height, picture.width, width, picture.channels, rows.bytes.data());
  resize_axis(rows.bytes.data(), 1, picture.height, height, width * picture.channels, result.bytes.data());
  return result;
}

}  // namespace ulna::cli
