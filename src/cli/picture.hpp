#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/arithmetic.hpp"

namespace ulna::cli {

/// Rows of pixels, each one grey byte or three of red, green and blue.
struct Picture {
  Index height = 0;
  Index width = 0;
  Index channels = 0;
  std::vector<std::uint8_t> bytes = {};
};

/// Whether the bytes start like a JPEG or PNG file.
bool is_picture(std::span<const std::byte> file);

/// Drops transparency and the low half of 16-bit samples, and turns a JPEG upright as its EXIF data says.
Picture decode_picture(std::span<const std::byte> file, int channels);

/// A black picture. Throws past the limit on pixels.
Picture blank_picture(Index height, Index width, Index channels);

std::vector<std::byte> encode_png(const Picture& picture);

/// Bilinear, with the filter widened when shrinking so that every pixel counts. Most published models were trained
/// on pictures that Pillow resized in this way.
Picture resize(const Picture& picture, Index height, Index width);

}  // namespace ulna::cli
