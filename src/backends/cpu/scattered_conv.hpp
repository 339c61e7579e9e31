#pragma once

#include "backends/cpu/product.hpp"

namespace ulna::cpu {

/// Lowers a transposed convolution whose output channels are too few to fill a vector, if it is one. `whole` has the
/// axes as the operator has them: tap k of input i adds to the output at i * stride + k * dilation - before.
bool lower_if_scattered(const Context& context, const Product& whole, Interval clamp);

}  // namespace ulna::cpu
