// Kernels exist for few element types: float32, int32, int64 and quantised bytes. The others are converted on the way
// in and out, a block at a time.
#pragma once

#include "backends/cpu/map_kernel.hpp"

namespace ulna::cpu {

/// How an elementwise node is computed. A conversion that is not needed has no kernel.
struct MapRecipe {
  std::array<BoundMapKernel, 2> before = {};
  /// Null if the node cannot be computed.
  BoundMapKernel core = {};
  BoundMapKernel after = {};
};

/// With no store for its tables, the recipe only tells whether there is one.
MapRecipe map_recipe(const KernelSet& kernels, WeightStore* tables, const Graph& graph, const Node& node);

/// From an element that is quantised in 8, 16 or 32 bits to float32, and back. The scale may be any number.
BoundMapKernel dequantizer(const KernelSet& kernels, DType dtype, float scale, std::int32_t zero_point);
BoundMapKernel quantizer(const KernelSet& kernels, DType dtype, float scale, std::int32_t zero_point);

}  // namespace ulna::cpu
