// Which function of kernels/operators.cl, or of OpenCL's library, computes an operator. Empty where none does.
#pragma once

#include <string_view>

#include "graph/ops/elementwise.hpp"

namespace ulna::opencl {

std::string_view real_function(Unary::Kind kind);
std::string_view real_function(Binary::Kind kind);
std::string_view whole_function(Unary::Kind kind);
std::string_view whole_function(Binary::Kind kind);

/// Whether the function takes alpha and beta.
bool has_parameters(Unary::Kind kind);

}  // namespace ulna::opencl
