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

/// Converters write a 1-D convolution as one over a picture of width 1. Kernels do better along the last axis.
void drop_last_unit_axes(Product& product);

/// Ends neighbouring rows of floats that a kernel has left in the output, with their bias.
void clamp_and_follow(const KernelSet& kernels, const Frame& frame, const ProductEnd& end, const Region& region);

/// Adds the step that computes a node with the GEMM tiles. Each of `products` gives some of its output rows.
void lower_products(const Context& context, std::vector<Product> products, const ProductForm& form);

}  // namespace ulna::cpu
