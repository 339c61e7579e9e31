// Float dense layers that the ordinary GEMM serves badly: those of a few rows, and those with quantised weights.
#pragma once

#include "backends/cpu/kernels/matrix_vector.hpp"
#include "backends/cpu/panels.hpp"

namespace ulna::cpu {

/// Lowers a product whose output has its columns last, if it is such a layer.
bool lower_if_dense(const Context& context, const Product& product, Interval clamp);

/// Multiplies up to kMostMatVecRows rows by the float32 panels from `first` up to `last`. The arguments are those of
/// the whole matrix, with its start as their weights.
void multiply_few_rows(const KernelSet& kernels, const PanelLayout& layout, const MatVecArgs& whole, Index first,
                       Index last);

}  // namespace ulna::cpu
