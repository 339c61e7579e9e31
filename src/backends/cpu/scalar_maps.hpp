// Elementwise kernels that vectors do nothing for, and that are so compiled only once. Each choice is null where there
// is no such kernel.
#pragma once

#include "backends/cpu/kernels/kernel_set.hpp"
#include "graph/ops/elementwise.hpp"

namespace ulna::cpu {

/// The float32 functions that come from the C library.
MapKernel library_kernel(Unary::Kind kind);
MapKernel library_kernel(Binary::Kind kind);

/// The divisions and the power of int32 or int64. They set MapArgs::failed where they would divide by zero.
MapKernel dividing_kernel(Binary::Kind kind, DType dtype);

/// y = table[a], for an `a` of 1 or 2 bytes and entries of up to 4. The table is MapArgs::extra.
MapKernel look_up_kernel(Index from_width, Index to_width);

/// By way of float32 it would round twice.
void doubles_to_halves(const MapArgs& args);

/// As KernelSet::bytes_to_floats and `quantize`, for int32.
void ints_to_floats(const MapArgs& args);
void quantize_ints(const MapArgs& args);

}  // namespace ulna::cpu
