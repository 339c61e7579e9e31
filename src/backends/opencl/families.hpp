#pragma once

#include "backends/opencl/context.hpp"

namespace ulna::opencl {

std::vector<OpLowering> elementwise_lowerings();

}  // namespace ulna::opencl
