// Each file in this folder adds its kernels to a set.
#pragma once

#include "backends/cpu/kernels/kernel_set.hpp"

namespace ulna::cpu::ULNA_SIMD {

void add_arg_best_kernels(KernelSet& set);
void add_attention_kernels(KernelSet& set);
void add_axis_kernels(KernelSet& set);
void add_blend_kernels(KernelSet& set);
void add_cast_kernels(KernelSet& set);
void add_depthwise_kernels(KernelSet& set);
void add_elementwise_kernels(KernelSet& set);
void add_float_gemm_kernels(KernelSet& set);
void add_fourier_kernels(KernelSet& set);
void add_int_gemm_kernels(KernelSet& set);
void add_int_matrix_vector_kernels(KernelSet& set);
void add_integer_kernels(KernelSet& set);
void add_logic_kernels(KernelSet& set);
void add_matrix_vector_kernels(KernelSet& set);
void add_pair_product_kernels(KernelSet& set);
void add_quantized_kernels(KernelSet& set);
void add_recurrent_kernels(KernelSet& set);
void add_winograd_kernels(KernelSet& set);

void add_all_kernels(KernelSet& set);

}  // namespace ulna::cpu::ULNA_SIMD
