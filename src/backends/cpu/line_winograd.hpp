#pragma once

#include "backends/cpu/product.hpp"

namespace ulna::cpu {

/// Lowers a convolution along its last axis alone by Winograd's method, if it is one that gains.
bool lower_if_line_winograd(const Context& context, const Product& product, Interval clamp);

}  // namespace ulna::cpu
