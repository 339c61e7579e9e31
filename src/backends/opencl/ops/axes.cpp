#include "backends/opencl/ops/axes.hpp"

namespace ulna::opencl {

Axes Axes::simplified() const {
  Axes result;
  for (int i = 0; i < sizes.size(); ++i) {
    if (sizes[i] == 1) continue;
    if (!result.sizes.empty() && result.strides.back() == strides[i] * sizes[i]) {
      result.sizes.back() *= sizes[i];
      result.strides.back() = strides[i];
    } else {
      result.sizes.push_back(sizes[i]);
      result.strides.push_back(strides[i]);
    }
  }
  return result;
}

Axes Axes::in_vectors(int lanes) const {
  if (lanes == 1) return *this;
  Axes result = *this;
  result.sizes.back() /= lanes;
  result.strides.back() *= lanes;
  return result;
}

void Axes::add_to(Launch& launch, std::string_view name) const {
  launch.number(sizes.empty() ? 0 : strides[0]);
  std::string list;
  for (int i = sizes.size() - 1; i > 0; --i) {
    launch.divisor(sizes[i], strides[i]);
    list += fmt::format("X({}_axis{}) ", name, i);
  }
  launch.define(fmt::format("{}_AXES(X)", name), list);
}

}  // namespace ulna::opencl
