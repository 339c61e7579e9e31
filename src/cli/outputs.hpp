#pragma once

#include "cli/picture.hpp"
#include "cli/text.hpp"

namespace ulna::cli {

/// The name, type, shape, range and first values of each output.
std::string summarize_outputs(const std::vector<Tensor>& outputs, const std::vector<TensorInfo>& infos);

/// The values of a small output, or else its range.
std::string summarize_in_a_line(const Tensor& output);

/// Makes the folder and writes output_0.npy, output_1.npy, ... in place of all those of an earlier run. If that fails,
/// it leaves nothing of its own behind. `pictures` is empty, or has a place for each output, to go in output_N.png.
void write_outputs(const std::filesystem::path& folder, const std::vector<Tensor>& outputs,
                   const std::vector<std::optional<Picture>>& pictures, Notes& notes);

}  // namespace ulna::cli
