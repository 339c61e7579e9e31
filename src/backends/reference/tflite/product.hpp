#pragma once

#include <vector>

#include "backends/reference/tflite/fixed_point.hpp"
#include "graph/inference.hpp"

namespace ulna::reference::tflite {

/// What scales the sums of a quantised Conv, ConvTranspose or MatMul to y: one for each scale of the weights.
std::vector<Multiplier> product_multipliers(const Operands& inputs, const Element& y, bool is_matrix_product);

/// Whether its sums are scaled by Multiplier::wide.
bool has_wide_sums(const Operands& inputs);

}  // namespace ulna::reference::tflite
