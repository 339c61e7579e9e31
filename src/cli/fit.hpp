// Makes a file's contents fit an input of the model, or says why they cannot.
#pragma once

#include "cli/commands.hpp"

namespace ulna::cli {

struct FittedInput {
  Tensor tensor;
  /// What was done to make it fit. Empty if nothing was.
  std::string note = {};
};

/// Converts the type where the values allow it, and adds a missing batch dimension.
FittedInput fit_array(const Tensor& array, const TensorInfo& input);

/// Gives a JPEG or PNG file the input's size, layout and type. Where the input's shape allows both layouts,
/// `prefer_channels_last` decides.
FittedInput fit_picture(std::span<const std::byte> file, const TensorInfo& input, const Normalization& normalization,
                        bool prefer_channels_last);

}  // namespace ulna::cli
