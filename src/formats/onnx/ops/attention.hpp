// What ONNX's attentions and ONNX Runtime's share.
#pragma once

#include "formats/onnx/node_reader.hpp"
#include "graph/ops/attention.hpp"

namespace ulna::onnx {

/// Absent if the attribute scale is missing or 0.
std::optional<float> read_scale(NodeReader& node);

/// [B, S, H * D] to [B, S, H, D], and back.
Expr split_heads(Expr x, Index heads);
Expr merge_heads(Expr x);
/// From one of Attention's layouts to the other.
inline Expr swap_heads(Expr x) { return transpose(x, {0, 2, 1, 3}); }

/// The scaled scores [B, H, S, T] of queries and keys with their heads first, for the nodes that show them.
Expr attention_scores(Expr q, Expr k, std::optional<float> scale);

/// Turns pairs of x's features [B, S, H, D] by angles whose cosines and sines are [B, S, R / 2]. Features past the
/// first R stay as they are. A pair is two neighbours if `interleaved`, and otherwise lies R / 2 apart.
Expr rotate(Expr x, Expr cosines, Expr sines, bool interleaved);

}  // namespace ulna::onnx
