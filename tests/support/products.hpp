// Random convolutions and matrix products, for the tests of every backend.
#pragma once

#include "support/layers.hpp"

namespace ulna::test {

enum class Types : std::uint8_t { Floats, QuantizedWeights, Int8PerChannel, UInt8PerTensor, MixedSigns };

Types random_types(Random& random);

struct ProductShapes {
  Shape x;
  Shape weights;
  /// -1 for a single scale.
  int channel_axis;
  Index channels;
  /// Products in a sum.
  Index depth;
};

/// Adds the operands and the product, whose output is scaled so that few values saturate.
ValueId add_product(Net& net, const Op& op, Types types, const ProductShapes& shapes, bool constant_weights);

/// A clamp hides how large the sums were, and their rounding errors go with that: about twice the root of the depth.
Tolerance tolerance_for(const ProductShapes& shapes);

inline Arithmetic arithmetic_for(std::uint64_t seed) { return seed % 2 == 0 ? Arithmetic::Onnx : Arithmetic::Tflite; }

struct RandomProduct {
  ValueId y;
  Tolerance tolerance;
};

/// Of any types and attributes, and of odd shapes.
RandomProduct random_conv(Net& net);
RandomProduct random_conv_transpose(Net& net, bool constant_weights_only);
RandomProduct random_matmul(Net& net);

}  // namespace ulna::test
