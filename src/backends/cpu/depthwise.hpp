#pragma once

#include "backends/cpu/expansion.hpp"

namespace ulna::cpu {

/// Whether each group has one input channel, on at most two axes, with constant weights and bias.
bool suits_depthwise(const Context& context, const Product& product);

/// With an `expansion`, the step computes its own input, and each group must have one output channel.
void lower_depthwise(const Context& context, const Product& product, Interval clamp,
                     const std::optional<Expansion>& expansion = {});

}  // namespace ulna::cpu
