// What float and quantised convolution and pooling share.
#pragma once

#include "formats/onnx/node_reader.hpp"
#include "graph/ops/conv.hpp"

namespace ulna::onnx {

/// From strides, dilations, pads, auto_pad and ceil_mode.
Window read_window(NodeReader& node);
Conv read_conv(NodeReader& node, Expr weights);
Pool read_pool(NodeReader& node, Pool::Kind kind);

/// The rank that a convolution's input and weights share, of which one may be unknown.
int conv_rank(Expr x, Expr weights);

inline Expr channels_to_last(Expr x, int rank) { return emit(to_channels_last(rank), {x}); }
inline Expr channels_to_first(Expr x, int rank) { return emit(to_channels_first(rank), {x}); }

/// The axes of [N, C, D...] after the first two.
Ints spatial_axes(int rank);

/// Gives a vector [C] the trailing axes with which it broadcasts over x [N, C, D...].
Expr per_channel(Expr vector, Expr x);

}  // namespace ulna::onnx
