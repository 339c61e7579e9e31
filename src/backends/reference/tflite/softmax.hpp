#pragma once

#include <vector>

#include "backends/reference/tflite/fixed_point.hpp"
#include "graph/ops/reduce.hpp"

namespace ulna::reference::tflite {

/// Whether TFLite computes it on integers.
bool has_integer_kernel(const Softmax& op, const Element& x, const Element& y);

/// exp(beta * x) for the differences of 8-bit inputs from their largest.
class Exponential {
 public:
  /// `scale` includes beta.
  explicit Exponential(double scale);

  Index operator()(Index difference) const;
  Index argument(Index difference) const { return to_fixed_(difference); }
  Index sum(const std::vector<Index>& row) const;

  /// The lowest difference whose argument fits.
  Index least() const { return least_; }
  /// From an argument back to its difference.
  Multiplier from_fixed() const;
  /// The lowest difference whose argument, less `subtracted`, is sure to fit.
  Index least_after(Index subtracted) const;

 private:
  Multiplier to_fixed_;
  Index least_;
};

}  // namespace ulna::reference::tflite
