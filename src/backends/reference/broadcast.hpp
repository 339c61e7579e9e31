// An input's values, repeated until they have the output's shape.
#pragma once

#include <vector>

#include "backends/reference/loops.hpp"

namespace ulna::reference {

template <class T>
std::vector<T> broadcast_to(std::vector<T> values, const Shape& shape, const Shape& target) {
  if (shape == target) return values;
  const Ints strides = broadcast_strides(shape, target);
  std::vector<T> repeated(element_count(target));
  for_each_position(target, [&](const Ints& at, Index offset) { repeated[offset] = values[dot(at, strides)]; });
  return repeated;
}

inline std::vector<double> broadcast_reals(const Call& call, int input) {
  return broadcast_to(call.reals(input), call.shape(input), call.output().shape);
}

inline std::vector<Index> broadcast_ints(const Call& call, int input) {
  return broadcast_to(call.all_ints(input), call.shape(input), call.output().shape);
}

}  // namespace ulna::reference
