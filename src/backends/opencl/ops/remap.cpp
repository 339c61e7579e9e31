#include "backends/opencl/ops/remap.hpp"

#include <numeric>

namespace ulna::opencl {
namespace {

struct Axis {
  /// In x.
  Index size;
  Index stride;
  AxisMap map;
};

/// Innermost first, and never none.
std::vector<Axis> mapped_axes(const Shape& shape, std::vector<AxisMap> maps) {
  const Ints strides = strides_of(shape);
  std::vector<Axis> axes;
  for (int i = shape.size() - 1; i >= 0; --i) {
    if (maps[i].empty() && shape[i] == 1) continue;
    if (maps[i].empty() && !axes.empty() && axes.back().map.empty()) {
      axes.back().size *= shape[i];
    } else {
      axes.push_back({shape[i], strides[i], std::move(maps[i])});
    }
  }
  if (axes.empty()) axes.push_back({1, 1, {}});
  return axes;
}

/// A length such that the axis is made of aligned runs of it, each of which is all filled or shows neighbours in order.
Index common_run(const Axis& axis) {
  const AxisMap& map = axis.map;
  Index run = std::gcd(axis.size, std::ssize(map));
  for (Index i = 0; i < std::ssize(map); ++i) {
    const bool continues = i > 0 && (map[i - 1] < 0 ? map[i] < 0 : map[i] == map[i - 1] + 1);
    if (!continues) run = std::gcd(run, std::gcd(i, std::max<Index>(map[i], 0)));
  }
  return run;
}

}  // namespace

Launch remap_launch(const Context& context, const FlatStore& store, const View& x, const Shape& shape,
                    std::vector<AxisMap> maps, const View& fill) {
  const std::vector<Axis> axes = mapped_axes(shape, std::move(maps));
  const int lanes = store.lanes(common_run(axes[0]), x.element.dtype);
  std::vector<std::int32_t> tables;
  std::vector<Numbers> sizes;
  for (const Axis& axis : axes) {
    const Index unit = sizes.empty() ? lanes : 1;
    const Index size = axis.map.empty() ? axis.size : std::ssize(axis.map);
    sizes.push_back(divisor_of(size / unit, axis.map.empty() ? -1 : std::ssize(tables)));
    for (Index i = 0; i < std::ssize(axis.map); i += unit)
      tables.push_back(narrow_index(axis.map[i] < 0 ? -1 : axis.map[i] / unit));
  }
  Launch launch("remap");
  store.add_to(launch, lanes);
  launch.input("x", store.as_moved(x)).input("fill", store.as_moved(fill)).input("tables", context.table(tables));
  launch.define_axes(axes.size());
  for (std::size_t i = 0; i < axes.size(); ++i) launch.numbers(sizes[i]).number(i == 0 ? lanes : axes[i].stride);
  return launch;
}

View real_constant(const Context& context, const Element& element, double value, Arithmetic arithmetic) {
  std::vector<std::uint64_t> bits(1);
  from_reals({element, {}}, bits.data(), {&value, 1}, arithmetic);
  View view = context.table(bits);
  view.element = element;
  return view;
}

}  // namespace ulna::opencl
