// Outputs as pictures.
#pragma once

#include "cli/picture.hpp"
#include "cli/text.hpp"

namespace ulna::cli {

/// A place for each output, with a picture if it is a mask, a depth map, a picture or a map of classes. Throws if none
/// is. Where a shape allows both layouts, `prefer_channels_last` decides.
std::vector<std::optional<Picture>> draw_outputs(const std::vector<Tensor>& outputs,
                                                 const std::vector<TensorInfo>& infos, bool prefer_channels_last,
                                                 Notes& notes);

}  // namespace ulna::cli
