#pragma once

#include "backends/cpu/product.hpp"

namespace ulna::cpu {

/// Whether each group has one input channel, on at most two axes, with constant weights and bias.
bool suits_depthwise(const Context& context, const Product& product);

void lower_depthwise(const Context& context, const Product& product, Interval clamp);

}  // namespace ulna::cpu
