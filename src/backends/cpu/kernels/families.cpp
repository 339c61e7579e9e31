#include "backends/cpu/kernels/families.hpp"

#include "backends/cpu/simd/vector.hpp"

namespace ulna::cpu::ULNA_SIMD {

void add_all_kernels(KernelSet& set) {
  set.lanes = kLanes;
  add_arg_best_kernels(set);
  add_attention_kernels(set);
  add_axis_kernels(set);
  add_blend_kernels(set);
  add_cast_kernels(set);
  add_depthwise_kernels(set);
  add_elementwise_kernels(set);
  add_float_gemm_kernels(set);
  add_fourier_kernels(set);
  add_int_gemm_kernels(set);
  add_int_matrix_vector_kernels(set);
  add_integer_kernels(set);
  add_logic_kernels(set);
  add_matrix_vector_kernels(set);
  add_pair_product_kernels(set);
  add_quantized_kernels(set);
  add_recurrent_kernels(set);
  add_winograd_kernels(set);
}

}  // namespace ulna::cpu::ULNA_SIMD
