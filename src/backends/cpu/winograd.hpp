#pragma once

#include "backends/cpu/product.hpp"

namespace ulna::cpu {

/// The side of the output tiles, 2 or 4, with which Winograd's method computes the product fastest; or 0 if it does
/// not apply or would be no faster than the GEMM alone.
int winograd_side(const Context& context, const Product& product);

void lower_winograd(const Context& context, const Product& product, int side, Interval clamp);

}  // namespace ulna::cpu
