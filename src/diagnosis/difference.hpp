#pragma once

#include "core/tensor_type.hpp"
#include "ulna/compare.hpp"

namespace ulna::diagnosis {

/// A tensor, and what its stored values mean.
struct Reals {
  const Tensor& tensor;
  QuantizationPtr quant = {};

  double operator[](Index at) const;
};

/// An error may be `share` of the reference's largest value, or `step`, whichever is more.
struct Allowance {
  double share = 0;
  double step = 0;
  /// With neither, this share of the elements may differ by any amount, as the classes in a mask may.
  double share_of_elements = 0;
};

Difference difference(const Reals& got, const Reals& want, const Allowance& allowance);

Index count_nans(const Tensor& tensor);

/// The share of `values` that lie more than half a step outside what a quantised `element` can hold.
double clipped_share(const Reals& values, const Element& element);

}  // namespace ulna::diagnosis
