// Dense layers that the ordinary GEMM serves badly: those of a few rows, and those with quantised weights.
#pragma once

#include "backends/cpu/narrow_weights.hpp"
#include "backends/cpu/panels.hpp"

namespace ulna::cpu {

/// Lowers a product whose output has its columns last, if it is such a layer.
bool lower_if_dense(const Context& context, const Product& product, Interval clamp);

/// Its part for a dense layer on bytes, and the first way that this tries.
bool lower_if_integer_dense(const Context& context, const Product& product, Interval clamp);
bool lower_if_paired(const Context& context, const Product& product);

/// Cuts a dense layer's output into blocks of rows, and where those are too few, into ranges of panels too.
class DenseTasks {
 public:
  static constexpr Index kMostRows = 192;
  /// A panel has `width` columns. `rows` is what a block should have.
  DenseTasks(const Context& context, const Product& product, Index width, Index rows = kMostRows);

  Index block_rows() const { return ceil_div(rows_, blocks_); }
  void run(const Frame& frame, FunctionRef<void(const Region& region, int thread)> task) const;

 private:
  Index rows_;
  Index columns_;
  /// A range is a whole number of these columns.
  Index unit_;
  Index blocks_;
  Index ranges_;
};

/// Multiplies up to kMostMatVecRows rows by the float32 panels from `first` up to `last`. The arguments are those of
/// the whole matrix, with its start as their weights.
void multiply_few_rows(const KernelSet& kernels, const PanelLayout& layout, const MatVecArgs& whole, Index first,
                       Index last);

}  // namespace ulna::cpu
