// Reads an output as a classifier's scores.
#pragma once

#include "cli/text.hpp"

namespace ulna::cli {

/// One label a line.
std::vector<std::string> read_labels(const std::string& path);

/// The `count` best classes of each item in the batch, one a line. They come from the first output that has a score
/// for each label, give or take a background class. Without labels, classes go by their numbers.
std::string describe_top_classes(const std::vector<Tensor>& outputs, const std::vector<TensorInfo>& infos,
                                 std::vector<std::string> labels, int count, Notes& notes);

}  // namespace ulna::cli
