#pragma once

#include "graph/op.hpp"

namespace ulna {

struct MatMulGeometry {
  /// The leading axes of a and of b, and the two broadcast together.
  Shape a_batch;
  Shape b_batch;
  Shape batch;
  Index m = 0;
  Index k = 0;
  Index n = 0;
};

/// Inputs: a [..., M, K], b [..., K, N], optional bias [N]. y = clamp(a x b + bias), with NumPy's rules for leading
/// axes and for vectors. A dense layer is the case of a constant matrix b. Types are as for Conv; plain integers of
/// one dtype are allowed too.
struct MatMul {
  static constexpr std::string_view kName = "MatMul";
  static constexpr Traits kTraits = {.converts = true};
  /// The operand's last two axes are stored the other way round. No effect on a vector.
  bool transpose_a = false;
  bool transpose_b = false;
  /// Only rewrites set it.
  Interval clamp = {};
  MatMulGeometry geometry(const Operands& inputs) const;
  /// The axis of b that runs along N, or -1 for a vector.
  int column_axis(int b_rank) const { return b_rank < 2 ? -1 : b_rank - (transpose_b ? 2 : 1); }
  void infer(Inference& io) const;
};

/// Checks the types of x, weights, bias and output against Conv's contract, for `channels` outputs.
void check_product_operands(const Inference& io, Index channels, int weight_channel_axis);

}  // namespace ulna
