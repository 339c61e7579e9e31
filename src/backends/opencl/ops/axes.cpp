#include "backends/opencl/ops/axes.hpp"

#include "backends/opencl/copy.hpp"

namespace ulna::opencl {

Axes Axes::simplified() const {
  Axes result;
  for (const CopyAxis& axis : merged_axes(sizes, strides, strides)) {
    result.sizes.insert(0, axis.size);
    result.strides.insert(0, axis.from);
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
