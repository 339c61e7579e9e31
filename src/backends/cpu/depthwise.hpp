#pragma once

#include <optional>

#include "backends/cpu/expansion.hpp"

namespace ulna::cpu {

struct ConvProduct {
  Product product;
  Interval clamp;
};

/// An inverted residual block, or a part of one. The tensors between its convolutions are never stored whole.
struct DepthwiseBlock {
  /// See Expansion. With it, each group of the depthwise convolution must have one output channel.
  std::optional<ConvProduct> expansion = {};
  ConvProduct depthwise;
  /// Left to a step of its own unless it is a 1x1 convolution, flattened to one row, that gains by being fused.
  std::optional<ConvProduct> projection = {};
};

/// Whether each group has one input channel, on at most two axes, with constant weights and bias.
bool suits_depthwise(const Context& context, const Product& product);

/// The node that alone reads the result of a depthwise convolution, as its first input. Else kNoNode.
NodeId projection_after(const Context& context, const Product& depthwise);

void lower_depthwise(const Context& context, const DepthwiseBlock& block);

}  // namespace ulna::cpu
