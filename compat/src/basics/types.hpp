// Between Arm NN's description of a tensor and Ulna's.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "armnn/Tensor.hpp"
#include "basics/text.hpp"
#include "ulna/tensor_info.hpp"

namespace ulna::compat {

/// Whether the rank and every size are. A default-constructed shape counts as unknown.
bool is_known(const armnn::TensorShape& shape);

/// An unknown size is -1. No sizes become [1].
std::vector<std::int64_t> sizes_of(const armnn::TensorShape& shape);
std::vector<std::int64_t> sizes_of(const TensorInfo& info);
armnn::TensorShape shape_of(std::span<const std::int64_t> sizes);

DType dtype_of(armnn::DataType type);

/// Whether Arm NN has its type and rank. If not, `info_of` throws.
bool is_expressible(const TensorInfo& info);
armnn::TensorInfo info_of(const TensorInfo& info);

/// As "Float32 [1,3]".
std::string describe(const armnn::TensorInfo& info);

}  // namespace ulna::compat
