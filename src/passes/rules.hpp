// Every rewrite, by the file that holds it. optimize.cpp puts them in order.
#pragma once

#include "passes/rewriter.hpp"

namespace ulna::rules {

// folding.cpp
bool fold_constants(Rewriter& r, const Node& node);
bool fold_dequantized_constants(Rewriter& r, const Node& node);
bool fold_known_shapes(Rewriter& r, const Node& node);
bool fold_reshape_target(Rewriter& r, const Node& node);

// simplify.cpp
bool drop_no_op(Rewriter& r, const Node& node);
bool merge_views(Rewriter& r, const Node& node);
bool simplify_scalar_operand(Rewriter& r, const Node& node);
bool widen_half_floats(Rewriter& r, const Node& node);

// transposes.cpp
bool merge_transposes(Rewriter& r, const Node& node);
bool sink_transpose(Rewriter& r, const Node& node);
bool sink_transpose_through_view(Rewriter& r, const Node& node);
bool fold_transpose_into_reader(Rewriter& r, const Node& node);

// qdq.cpp
bool merge_converts(Rewriter& r, const Node& node);
bool fold_qdq(Rewriter& r, const Node& node);
bool keep_weights_quantized(Rewriter& r, const Node& node);

// absorb.cpp
bool fold_clamp(Rewriter& r, const Node& node);
bool fold_channel_arithmetic(Rewriter& r, const Node& node);
bool fold_pad(Rewriter& r, const Node& node);

// activations.cpp
bool fuse_gated_activation(Rewriter& r, const Node& node);

// norms.cpp
bool fuse_norm(Rewriter& r, const Node& node);

// less_work.cpp
bool convolve_before_enlarging(Rewriter& r, const Node& node);
bool gather_one_hot_rows(Rewriter& r, const Node& node);

// strides.cpp
bool hoist_stride(Rewriter& r, const Node& node);

}  // namespace ulna::rules
