#pragma once

#include "cli/text.hpp"

namespace ulna::cli {

/// The name, type, shape, range and first values of each output.
std::string summarize_outputs(const std::vector<Tensor>& outputs, const std::vector<TensorInfo>& infos);

/// Makes the folder and writes output_0.npy, output_1.npy, ... in place of all those of an earlier run. If that fails,
/// it leaves nothing of its own behind.
void write_outputs(const std::filesystem::path& folder, const std::vector<Tensor>& outputs, Notes& notes);

}  // namespace ulna::cli
