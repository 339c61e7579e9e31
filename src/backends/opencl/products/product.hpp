// The one form to which convolutions and matrix products are brought: the host's side of kernels/product.cl.
#pragma once

#include "backends/opencl/products/product_end.hpp"
#include "backends/opencl/products/weights.hpp"
#include "backends/product_form.hpp"

namespace ulna::opencl {

struct ProductAxis : WindowAxis {
  /// For a transposed convolution: phase p of output o is y's pixel o * phases + p - crop, of `y_size`.
  Index phases = 1;
  Index crop = 0;
  Index y_size = 1;
};

struct Product {
  View x = {};
  /// x is [image][channel][pixel].
  bool is_planar = false;
  /// Whether x counts steps from a zero point.
  bool in_steps = false;
  Index images = 1;
  /// Outermost first. With none, an image is one row.
  std::vector<ProductAxis> axes = {};
  Panels panels = {};
  View weights = {};
  /// Perhaps `pairs`, which name an image and a matrix for each product; `x_zero_point`; `corrections`; `filter`.
  OptionalInputs inputs = {};

  /// How many products there are, and whether they are the groups of a convolution or else a batch.
  Index count = 1;
  bool is_grouped = false;
  /// Not 0 for a transposed convolution: the columns of one phase.
  Index phase_columns = 0;
  /// Not 0 if there is one column, and y has no axis for it: the length of y's last axis.
  Index flat_length = 0;

  /// Not empty if x first goes through the depthwise convolution in the input `filter`: its height and width. `axes`
  /// are then that convolution's.
  Shape filter = {};

  Index rows() const;
};

/// With the x, factors and zero point of a node.
Product start_product(const Context& context, NodeId id);

/// Sets the product's weights from a node's constants. `key` need not tell the forms of factors apart.
void set_constant_weights(const Context& context, NodeId id, Product& product, WeightStore::Key key,
                          FunctionRef<void(const WeightReader&, Index matrix, Index column, Index tap, float*)> read);

/// The launch that multiplies, with all its tiles as alternatives.
Choice gemm_choice(const Context& context, const Product& product, const ProductEnd& end);

/// Adds the step of a product whose weights are the node's input 1, constant or not.
/// `filter` is the node of Product::filter.
void add_product(const Context& context, NodeId id, Product product, const WeightSteps& steps, const ProductEnd& end,
                 NodeId filter = kNoNode);

}  // namespace ulna::opencl
