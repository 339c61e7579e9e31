// Reads an output as a classifier's scores.
#pragma once

#include "cli/text.hpp"

namespace ulna::cli {

enum class Spread { OneLine, Lines };

/// Give or take a background class.
bool has_scores_for(const Tensor& output, const std::vector<std::string>& labels);

/// The `count` best classes of each item in the batch. They come from the first output that has a score
/// for each label, give or take a background class. Without labels, classes go by their numbers.
std::string describe_top_classes(const std::vector<Tensor>& outputs, const std::vector<TensorInfo>& infos,
                                 std::vector<std::string> labels, int count, Spread spread, Notes& notes);

}  // namespace ulna::cli
