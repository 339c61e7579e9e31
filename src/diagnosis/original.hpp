// Sets a quantised model beside the float one that it was made from.
#pragma once

#include "diagnosis/subject.hpp"

namespace ulna::diagnosis {

/// The subject's inputs, as the original takes them.
std::vector<Tensor> inputs_for_original(const Subject& quantized, const Model& original, const Options& options);

/// By layer of `quantized`: the layer of `original` that holds the same values, or -1. Converters change names a
/// little, so a match needs a like name, the same shape, and no rival. Outputs also match by their places.
std::vector<int> match_layers(const Subject& quantized, std::span<const Tensor> quantized_values,
                              const Subject& original, std::span<const Tensor> original_values);

}  // namespace ulna::diagnosis
