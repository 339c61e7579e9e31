// The table of each family of reference kernels. kernels.cpp gathers them.
#pragma once

#include <vector>

#include "backends/reference/call.hpp"

namespace ulna::reference {

std::vector<Kernel> attention_kernels();
std::vector<Kernel> binary_kernels();
std::vector<Kernel> conv_kernels();
std::vector<Kernel> detection_kernels();
std::vector<Kernel> fixed_point_kernels();
std::vector<Kernel> indexing_kernels();
std::vector<Kernel> matmul_kernels();
std::vector<Kernel> movement_kernels();
std::vector<Kernel> norm_kernels();
std::vector<Kernel> numeric_kernels();
std::vector<Kernel> pool_kernels();
std::vector<Kernel> quantize_kernels();
std::vector<Kernel> recurrent_kernels();
std::vector<Kernel> reduce_kernels();
std::vector<Kernel> resize_kernels();
std::vector<Kernel> sampling_kernels();
std::vector<Kernel> selection_kernels();
std::vector<Kernel> unary_kernels();
std::vector<Kernel> view_kernels();

}  // namespace ulna::reference
