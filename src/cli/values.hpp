// Between a tensor's stored elements and the real numbers that they stand for.
#pragma once

#include <span>

#include "core/shape.hpp"
#include "ulna/tensor_info.hpp"

namespace ulna::cli {

std::vector<double> real_values(const Tensor& tensor, const TensorInfo& info);

/// A tensor of the input's type, quantised if the input is.
Tensor stored_values(std::span<const double> values, const Shape& shape, const TensorInfo& input);

}  // namespace ulna::cli
