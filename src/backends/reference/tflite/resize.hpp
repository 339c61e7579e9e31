// Bilinear resizing of stored numbers: in float32 for uint8, and with positions of 10 fractional bits for the others.
#pragma once

#include <array>

#include "graph/ops/resize.hpp"

namespace ulna::reference::tflite {

bool blends_stored_numbers(const Resize& op, const TensorType& x, const TensorType& y);

/// An output position's two neighbours on one axis, and the weight of the second, where `one` is all.
template <class T>
struct Neighbours {
  std::array<Index, 2> at;
  T weight;

  T weight_of(int which, T one) const { return which == 0 ? one - weight : weight; }
};

/// For int8 and int16, where `one` is 2^10. `all` is what Resize::taps gives.
Neighbours<Index> fixed_neighbours(const std::vector<AxisTaps>& all, int axis, Index at);
/// For uint8, on an axis that goes from the size `in` to `out`.
Neighbours<float> real_neighbours(Resize::Coordinates coordinates, Index in, Index out, Index at);

}  // namespace ulna::reference::tflite
