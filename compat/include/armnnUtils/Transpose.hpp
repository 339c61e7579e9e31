// Here the result's axis i is the source's axis mappings[i].
#pragma once

#include "armnn/Tensor.hpp"
#include "armnn/Types.hpp"

namespace armnnUtils {

armnn::TensorShape TransposeTensorShape(const armnn::TensorShape& shape, const armnn::PermutationVector& mappings);
armnn::TensorInfo TransposeTensorShape(const armnn::TensorInfo& info, const armnn::PermutationVector& mappings);

/// Unlike Permute, it takes the source's shape.
void Transpose(const armnn::TensorShape& sourceShape, const armnn::PermutationVector& mappings, const void* from,
               void* to, size_t elementBytes);

}  // namespace armnnUtils
