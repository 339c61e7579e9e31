#pragma once

#include <optional>

#include "backends/cpu/product.hpp"
#include "core/strided_copy.hpp"

namespace ulna::cpu {

struct ProductForm {
  Interval clamp = {};
  /// Whether y's last axis is the product's output channels. Against a vector it is not.
  bool y_has_columns = true;
  /// Brings x into rows of channels first.
  std::optional<StridedCopy> arrange_x = {};
};

/// Adds the step that computes a node with the GEMM tiles. Each of `products` gives some of its output rows.
void lower_products(const Context& context, std::vector<Product> products, const ProductForm& form);

}  // namespace ulna::cpu
