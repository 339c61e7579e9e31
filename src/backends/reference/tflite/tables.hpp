// Functions of 16-bit numbers, which TFLite interpolates in tables.
#pragma once

#include <array>

#include "core/arithmetic.hpp"

namespace ulna::reference::tflite {

/// 512 straight pieces.
class Table16 {
 public:
  /// Works in the precision of Real: float or double. The output's zero point is 0.
  template <class Real>
  Table16(Real (*function)(Real), Real input_scale, Index input_zero_point, Real output_scale);

  Index operator()(Index x) const;

 private:
  static constexpr int kPieces = 512;
  std::array<Index, kPieces + 1> ends_{};
};

/// x counts in steps of 1 / (3 * 4096), and the result in steps of 1 / 32768.
Index sigmoid_16(Index x);
Index tanh_16(Index x);

}  // namespace ulna::reference::tflite
