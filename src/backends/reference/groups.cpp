#include "backends/reference/groups.hpp"

#include "backends/reference/loops.hpp"

namespace ulna::reference {
namespace {

/// How many taps of a window that starts at `start` lie before `end`.
Index taps_before(const WindowGeometry& w, int axis, Index start, Index end) {
  return std::min(w.kernel[axis], ceil_div(std::max<Index>(0, end - start), w.dilations[axis]));
}

}  // namespace

void for_each_window(const Shape& x, const WindowGeometry& w, GroupVisitor visit) {
  const Index channels = x.back();
  const Ints strides = strides_of(x);
  const Index windows = element_count(w.output);
  std::vector<Index> offsets;
  for_each_position(w.output, [&](const Ints& at, Index window) {
    Shape inside;
    Ints steps;
    Index corner = 0;
    Index padded_count = 1;
    for (int axis = 0; axis < w.rank(); ++axis) {
      const Index start = at[axis] * w.strides[axis] - w.before[axis];
      const Index skipped = taps_before(w, axis, start, 0);
      inside.push_back(taps_before(w, axis, start, w.input[axis]) - skipped);
      steps.push_back(w.dilations[axis] * strides[axis + 1]);
      if (inside.back() > 0) corner += (start + skipped * w.dilations[axis]) * strides[axis + 1];
      padded_count = checked_mul(padded_count, taps_before(w, axis, start, w.input[axis] + w.after[axis]));
    }
    check_time();
    offsets.clear();
    for_each_position(inside, [&](const Ints& tap, Index) { offsets.push_back(corner + dot(tap, steps)); });
    for (Index n = 0; n < x[0]; ++n) {
      for (Index c = 0; c < channels; ++c) {
        visit({(n * windows + window) * channels + c, n * strides[0] + c, offsets, padded_count});
      }
    }
  });
}

void for_each_reduction(const Shape& x, const Ints& axes, GroupVisitor visit) {
  Shape kept = x;
  Shape reduced = Shape::filled(x.size(), 1);
  for (const Index axis : axes) std::swap(kept[axis], reduced[axis]);
  const Ints strides = strides_of(x);
  std::vector<Index> offsets;
  for_each_position(reduced, [&](const Ints& at, Index) { offsets.push_back(dot(at, strides)); });
  for_each_position(
      kept, [&](const Ints& at, Index output) { visit({output, dot(at, strides), offsets, std::ssize(offsets)}); });
}

}  // namespace ulna::reference
