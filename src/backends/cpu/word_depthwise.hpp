#pragma once

#include "backends/cpu/product.hpp"

namespace ulna::cpu {

/// Lowers a depthwise convolution of int16 and bytes, if it is one whose sums fit 32 bits.
bool lower_if_word_depthwise(const Context& context, const Product& product, Interval clamp);

}  // namespace ulna::cpu
