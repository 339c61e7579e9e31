#include "backends/opencl/copy.hpp"

#include <numeric>

namespace ulna::opencl {
namespace {

/// `axes` are innermost first, and `rows` go by the views' row strides. Those are multiples of `row_unit` elements.
Launch launch_for(std::vector<CopyAxis> axes, Index rows, Index row_unit, const CopySide& from, const CopySide& to) {
  int lanes = 1;
  if (!axes.empty() && axes[0].from == 1 && axes[0].to == 1) {
    Index unit = std::gcd(std::gcd(axes[0].size, row_unit), std::gcd(from.offset, to.offset));
    for (const CopyAxis& axis : std::span(axes).subspan(1)) unit = std::gcd(unit, std::gcd(axis.from, axis.to));
    lanes = lanes_for(unit, kDeviceAlignment / width_of(from.view.element.dtype));
    axes[0] = {axes[0].size / lanes, lanes, lanes};
  }
  Index items = rows;
  for (const CopyAxis& axis : axes) items *= axis.size;
  Launch launch("copy");
  launch.define("LANES", lanes).input("x", from.view.raw()).output("y", to.view.raw());
  add_axes(launch.number(items).number(from.offset, to.offset).items(items), axes);
  return launch;
}

}  // namespace

std::vector<CopyAxis> merged_axes(const Shape& shape, const Ints& from, const Ints& to) {
  std::vector<CopyAxis> axes;
  for (int i = shape.size() - 1; i >= 0; --i) {
    if (shape[i] == 1) continue;
    CopyAxis* inner = axes.empty() ? nullptr : &axes.back();
    if (inner != nullptr && from[i] == inner->from * inner->size && to[i] == inner->to * inner->size) {
      inner->size *= shape[i];
    } else {
      axes.push_back({shape[i], from[i], to[i]});
    }
  }
  return axes;
}

void add_axes(Launch& launch, std::span<const CopyAxis> axes) {
  launch.define_axes(axes.size());
  for (const CopyAxis& axis : axes) launch.divisor(axis.size).number(axis.from, axis.to);
}

Launch copy_launch(const Shape& shape, const CopySide& from, const CopySide& to) {
  return launch_for(merged_axes(shape, from.strides, to.strides), 1, 0, from, to);
}

Launch copy_launch(const ShapedGraph& shaped, const BlockCopy& copy) {
  const auto side = [&](const BlockCopy::Side& given) -> CopySide {
    const TensorType& type = shaped.type(given.value);
    const Index rows = narrow_count(type.size()) / columns_of(type.shape);
    return {{.element = {type.dtype}, .value = given.value, .strided = copy.in_rows, .rows = rows},
            given.offset,
            given.strides};
  };
  if (!copy.in_rows) return copy_launch(copy.shape, side(copy.from), side(copy.to));
  const Index columns = copy.shape.back();
  const Index row_unit = std::gcd(shaped.type(copy.from.value).shape.back(), shaped.type(copy.to.value).shape.back());
  return launch_for({{columns, 1, 1}}, element_count(copy.shape) / columns, row_unit, side(copy.from), side(copy.to));
}

}  // namespace ulna::opencl
