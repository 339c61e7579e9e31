// Here the source's axis i becomes the result's axis mappings[i].
#pragma once

#include "armnn/Tensor.hpp"
#include "armnn/Types.hpp"

namespace armnnUtils {

armnn::TensorShape Permuted(const armnn::TensorShape& shape, const armnn::PermutationVector& mappings);

/// The quantised axis moves too, unless `movesQuantizedAxis` is false.
armnn::TensorInfo Permuted(const armnn::TensorInfo& info, const armnn::PermutationVector& mappings,
                           bool movesQuantizedAxis = true);

void Permute(const armnn::TensorShape& resultShape, const armnn::PermutationVector& mappings, const void* from,
             void* to, size_t elementBytes);

}  // namespace armnnUtils
