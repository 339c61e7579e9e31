// Finds the kernel for a kind of Unary or Binary, or null.
#pragma once

#include "backends/cpu/kernels/kernel_set.hpp"
#include "graph/ops/elementwise.hpp"

namespace ulna::cpu {

MapKernel float_kernel(const KernelSet& kernels, Unary::Kind kind);
MapKernel arithmetic_kernel(const BinaryKernels& kernels, Binary::Kind kind);
MapKernel compare_kernel(const CompareKernels& kernels, Binary::Kind kind);
MapKernel integer_kernel(const IntegerKernels& kernels, Binary::Kind kind);
MapKernel integer_kernel(const IntegerKernels& kernels, Unary::Kind kind);

}  // namespace ulna::cpu
