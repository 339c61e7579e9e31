#pragma once

#include "backends/opencl/context.hpp"

namespace ulna::opencl {

std::vector<OpLowering> conv_lowerings();
std::vector<OpLowering> elementwise_lowerings();
std::vector<OpLowering> matmul_lowerings();
std::vector<OpLowering> norm_lowerings();
std::vector<OpLowering> pool_lowerings();
std::vector<OpLowering> reduce_lowerings();
std::vector<OpLowering> softmax_lowerings();

}  // namespace ulna::opencl
