#include "backends/opencl/copy.hpp"

#include <numeric>

namespace ulna::opencl {
namespace {

struct Axis {
  Index size;
  Index from;
  Index to;
};

/// `axes` are innermost first, and `rows` go by the views' row strides. Those are multiples of `row_unit` elements.
Launch launch_for(std::vector<Axis> axes, Index rows, Index row_unit, const CopySide& from, const CopySide& to) {
  int lanes = 1;
  if (!axes.empty() && axes[0].from == 1 && axes[0].to == 1) {
    Index unit = std::gcd(std::gcd(axes[0].size, row_unit), std::gcd(from.offset, to.offset));
    for (const Axis& axis : std::span(axes).subspan(1)) unit = std::gcd(unit, std::gcd(axis.from, axis.to));
    lanes = lanes_for(unit, kDeviceAlignment / width_of(from.view.element.dtype));
    axes[0] = {axes[0].size / lanes, lanes, lanes};
  }
  Index items = rows;
  std::string names;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    items *= axes[i].size;
    names += fmt::format("X(axis{}) ", i);
  }
  Launch launch("copy");
  launch.define("LANES", lanes).define("AXES(X)", names).input("x", from.view.raw()).output("y", to.view.raw());
  launch.number(items).number(from.offset, to.offset).items(items);
  for (const Axis& axis : axes) launch.divisor(axis.size).number(axis.from, axis.to);
  return launch;
}

}  // namespace

Launch copy_launch(const Shape& shape, const CopySide& from, const CopySide& to) {
  std::vector<Axis> axes;
  for (int i = shape.size() - 1; i >= 0; --i) {
    if (shape[i] == 1) continue;
    Axis* inner = axes.empty() ? nullptr : &axes.back();
    if (inner != nullptr && from.strides[i] == inner->from * inner->size && to.strides[i] == inner->to * inner->size) {
      inner->size *= shape[i];
    } else {
      axes.push_back({shape[i], from.strides[i], to.strides[i]});
    }
  }
  return launch_for(std::move(axes), 1, 0, from, to);
}

Launch copy_launch(const ShapedGraph& shaped, const BlockCopy& copy) {
  const auto side = [&](const BlockCopy::Side& given) -> CopySide {
    const TensorType& type = shaped.type(given.value);
    narrow_index(type.size());
    return {{.element = {type.dtype}, .value = given.value, .strided = copy.in_rows}, given.offset, given.strides};
  };
  if (!copy.in_rows) return copy_launch(copy.shape, side(copy.from), side(copy.to));
  const Index columns = copy.shape.back();
  const Index row_unit = std::gcd(shaped.type(copy.from.value).shape.back(), shaped.type(copy.to.value).shape.back());
  return launch_for({{columns, 1, 1}}, element_count(copy.shape) / columns, row_unit, side(copy.from), side(copy.to));
}

}  // namespace ulna::opencl
