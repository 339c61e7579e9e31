// Makes a file's contents fit an input of the model, or says why they cannot.
#pragma once

#include "cli/commands.hpp"
#include "core/shape.hpp"

namespace ulna::cli {

struct FittedInput {
  Tensor tensor;
  /// What was done to make it fit. Empty if nothing was.
  std::string note = {};
};

/// Converts the type where the values allow it, and adds a missing batch dimension.
FittedInput fit_array(const Tensor& array, const TensorInfo& input);

/// The input's shape, which it must have, with 1 for each size that is left to the caller.
Shape smallest_shape(const TensorInfo& input);

/// Takes the bytes as elements of the input's type. Their number sets one dynamic dimension.
FittedInput fit_raw(std::span<const std::byte> file, const TensorInfo& input);

/// Whether `fit_raw` would take that many bytes with no dimension left to set.
bool has_raw_size(const TensorInfo& input, std::size_t bytes);

/// Reads numbers in JSON's notation, such as 16000, true or [[1,2],[3,4]]. Nothing if the text is not meant as that.
std::optional<Tensor> parse_typed_tensor(const std::string& text, bool as_floats);

struct PictureOptions {
  /// From the flags, which win.
  Normalization asked;
  /// From the model's metadata.
  Normalization stored;
  /// For where the input's shape allows both layouts.
  bool prefer_channels_last = false;
};

/// Throws if no picture could fit the input.
void require_picture_input(const TensorInfo& input, const PictureOptions& options);

/// Gives a JPEG or PNG file the input's size, layout and type.
FittedInput fit_picture(std::span<const std::byte> file, const TensorInfo& input, const PictureOptions& options);

}  // namespace ulna::cli
