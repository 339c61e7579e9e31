// Weights in the order that the GEMM tiles read them. See GemmArgs.
#pragma once

#include "backends/cpu/product.hpp"

namespace ulna::cpu {

/// It depends on the weights' shape alone, so one packed copy serves every input shape.
class PanelLayout {
 public:
  PanelLayout(const Product& product, const KernelSet& kernels);

  const GemmFamily& family() const { return *family_; }
  /// Whether the tiles cannot read a window where it lies, so that the panels have one run, padded with zeros.
  bool unfolds() const { return unfolds_; }
  /// The stretches of a window that the tiles read, and the elements and words in each.
  Index runs() const { return runs_; }
  Index run_length() const { return run_length_; }
  Index depth() const { return depth_; }
  /// Whether the product needs GemmArgs::row_sums. Each matrix then has a panel of ones after its last.
  bool needs_row_sums() const { return needs_row_sums_; }

  Index panels() const { return panels_; }
  /// These take a panel up to `panels()`, which gives the end.
  Index first_column(Index panel) const { return std::min(columns_, first_vector(panel) * lanes_); }
  Index offset(Index panel) const { return first_vector(panel) * vector_bytes(); }
  int vectors(Index panel) const { return static_cast<int>(first_vector(panel + 1) - first_vector(panel)); }
  Index matrix_bytes() const { return offset(panels_) + (needs_row_sums_ ? vector_bytes() : 0); }

  /// Sets the weights and the columns in `args`, and multiplies by one panel.
  void multiply(const std::byte* matrix, Index panel, GemmArgs& args) const {
    args.weights = matrix + offset(panel);
    args.columns = first_column(panel + 1) - first_column(panel);
    family_->panel[vectors(panel) - 1](args);
  }

  /// Packs all the matrices. `weights` may have any alignment, and are floats unless x is bytes.
  void pack(const Product& product, const void* weights, std::byte* packed, const Team& team) const;
  void pack_panel(const Product& product, const void* weights, Index matrix, Index panel, std::byte* to) const;

 private:
  Index first_vector(Index panel) const { return panel * narrow_ + std::min(panel, wider_panels_); }
  /// Of a panel that is one vector wide.
  Index vector_bytes() const { return (runs_ * depth_ + head_rows_) * lanes_ * 4; }
  void pack_floats(const Product& product, const void* weights, Index matrix, Index panel, std::byte* to) const;
  template <Factors kFactors>
  void pack_narrow(const Product& product, const void* weights, Index matrix, Index panel, std::byte* to) const;
  void pack_ones(std::byte* to) const;

  const GemmFamily* family_;
  Index lanes_;
  Index head_rows_;
  Index columns_;
  Index runs_;
  Index run_length_;
  Index depth_;
  Index panels_;
  /// The first `wider_panels_` have one vector more than `narrow_`.
  Index narrow_;
  Index wider_panels_;
  bool unfolds_ = false;
  bool needs_row_sums_ = false;
};

/// The product's constant weights, packed once for the Program. Null if they are not constant.
const std::byte* packed_constant(const Context& context, const Product& product, const PanelLayout& layout);

/// A quantised constant of 8 bits as floats.
Buffer dequantized(const TensorType& type, const void* data);

}  // namespace ulna::cpu
