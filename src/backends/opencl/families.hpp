#pragma once

#include "backends/opencl/context.hpp"

namespace ulna::opencl {

std::vector<OpLowering> attention_lowerings();
std::vector<OpLowering> conv_lowerings();
std::vector<OpLowering> cumulative_lowerings();
std::vector<OpLowering> elementwise_lowerings();
std::vector<OpLowering> gather_lowerings();
std::vector<OpLowering> grid_sample_lowerings();
std::vector<OpLowering> growth_lowerings();
std::vector<OpLowering> matmul_lowerings();
std::vector<OpLowering> norm_lowerings();
std::vector<OpLowering> pool_lowerings();
std::vector<OpLowering> quantize_lowerings();
std::vector<OpLowering> recurrent_lowerings();
std::vector<OpLowering> reduce_lowerings();
std::vector<OpLowering> resize_lowerings();
std::vector<OpLowering> scatter_lowerings();
std::vector<OpLowering> softmax_lowerings();
std::vector<OpLowering> top_k_lowerings();
std::vector<OpLowering> transpose_lowerings();

/// Lowers what `find_attention` finds at the node to one step.
void lower_if_attention(const Context& context, NodeId id);

}  // namespace ulna::opencl
