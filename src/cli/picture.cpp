#include "cli/picture.hpp"

#include <libexif/exif-data.h>
#include <stb_image.h>
#include <stb_image_write.h>

#include <algorithm>
#include <climits>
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
  // Apple's tools write PNG files with blue first, and with the colours multiplied by their opacity.
  stbi_convert_iphone_png_to_rgb(1);
  stbi_set_unpremultiply_on_load(1);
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

}  // namespace ulna::cli
