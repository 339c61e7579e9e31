#pragma once

#include "graph/op.hpp"

namespace ulna {

/// Where a tensor of heads keeps its rows: element d of a row is at
/// batch * batch_stride + head * head_stride + position * position_stride + d.
struct HeadsGeometry {
  Index batch = 0;
  Index heads = 0;
  Index length = 0;
  Index depth = 0;
  Index batch_stride = 0;
  Index head_stride = 0;
  Index position_stride = 0;

  Index row(Index sample, Index head, Index position) const {
    return sample * batch_stride + head * head_stride + position * position_stride;
  }
};

/// y = softmax(cap(scale * q x transposed k) + bias) x v, for each head. A query that sees no key gives zeros.
///
/// Inputs: q with H heads of S rows; k and v with T rows and a number of heads that divides H, each serving that many
/// neighbouring heads of q. Then, all optional: a bias that broadcasts to [B, H, S, T]; the integer position among the
/// keys of the first query, one for all samples or one for each, by default 0; and for each of the H heads a sink, a
/// score that takes part in the softmax but has no value.
struct Attention {
  static constexpr std::string_view kName = "Attention";
  static constexpr int kBias = 3;
  static constexpr int kStart = 4;
  static constexpr int kSinks = 5;
  enum class Layout : std::uint8_t {
    /// [B, heads, positions, depth].
    HeadsFirst,
    /// [B, positions, heads, depth], as a projection leaves them.
    PositionsFirst,
  };
  /// Of q and y.
  Layout query_layout = Layout::HeadsFirst;
  /// Of k and v.
  Layout key_layout = Layout::HeadsFirst;
  /// By default 1 / sqrt(depth).
  std::optional<float> scale = {};
  /// If above 0, cap(s) = softcap * tanh(s / softcap).
  float softcap = 0;
  /// A query sees no key after its own position.
  bool causal = false;
  /// If not 0, a causal query sees only so many keys, its own position among them.
  Index window = 0;

  /// For a tensor of rank 4. The strides mean something only if its shape is known.
  static HeadsGeometry geometry(const Shape& shape, Layout layout);
  /// The keys from `first` up to, not including, `last` that a query at that position sees. They may be none.
  struct Span {
    Index first;
    Index last;
  };
  Span visible(Index position, Index keys) const;
  void infer(Inference& io) const;
};

}  // namespace ulna
