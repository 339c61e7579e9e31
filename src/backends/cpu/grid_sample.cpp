// Each output pixel is a blend of the few input pixels around its place.
#include <cmath>

#include "backends/cpu/context.hpp"
#include "graph/ops/sampling.hpp"

namespace ulna::cpu {
namespace {

constexpr int kMostAxes = 3;
constexpr int kMostTapsOnAxis = 4;
constexpr int kMostTaps = kMostTapsOnAxis * kMostTapsOnAxis * kMostTapsOnAxis;

/// Those that fall on zeros are left out.
struct AxisTaps {
  std::array<Index, kMostTapsOnAxis> cells;
  std::array<float, kMostTapsOnAxis> weights;
  int count = 0;
};

/// The cell that shows at a position outside the axis, under Border or Reflection.
Index cell_for(const GridSample& op, Index position, Index size) {
  if (op.outside == GridSample::Outside::Border || size == 1) return position < 0 ? 0 : size - 1;
  // The mirror stands at the edge of the outer cells, or in their centres.
  const Index edge = op.coordinates == GridSample::Coordinates::Edges ? 1 : 0;
  const Index period = 2 * (size - 1 + edge);
  const Index phase = (position < 0 ? -position - edge : position) % period;
  return phase < size ? phase : period - phase - edge;
}

AxisTaps taps_at(const GridSample& op, float place, Index size) {
  const auto cells = static_cast<float>(size);
  if (op.coordinates == GridSample::Coordinates::Centres) place = (place + 1) / 2 * (cells - 1);
  if (op.coordinates == GridSample::Coordinates::Edges) place = ((place + 1) * cells - 1) / 2;
  // NaN counts as far before the first cell.
  constexpr auto kFar = static_cast<float>(kMaxElements);
  place = place > -kFar ? std::min(place, kFar) : -kFar;
  auto below = static_cast<Index>(place);
  below -= static_cast<float>(below) > place ? 1 : 0;
  const float t = place - static_cast<float>(below);

  AxisTaps taps;
  const auto add = [&](Index position, float weight) {
    const bool is_inside = position >= 0 && position < size;
    if (!is_inside && op.outside == GridSample::Outside::Zeros) return;
    taps.cells[taps.count] = is_inside ? position : cell_for(op, position, size);
    taps.weights[taps.count++] = weight;
  };
  if (op.mode == GridSample::Mode::Linear) {
    add(below, 1 - t);
    add(below + 1, t);
  } else if (op.mode == GridSample::Mode::Nearest) {
    add(static_cast<Index>(std::nearbyint(place)), 1.0F);
  } else {
    // Keys' cubic with a = -3 / 4.
    const auto inner = [](float d) { return (1.25F * d - 2.25F) * d * d + 1; };
    add(below - 1, -0.75F * t * (1 - t) * (1 - t));
    add(below, inner(t));
    add(below + 1, inner(1 - t));
    add(below + 2, -0.75F * t * t * (1 - t));
  }
  return taps;
}

void lower(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const ValueId x = node.inputs[0];
  const ValueId grid = node.inputs[1];
  const ValueId y = node.outputs[0];
  const Shape& shape = context.type(x).shape;
  const int axes = shape.size() - 2;
  const Index channels = shape.back();
  const Index places = context.type(y).size() / channels;
  const auto kernel = [=, op = *node.op.as<GridSample>(), strides = strides_of(shape),
                       blend = context.kernels.blend_sum](const Frame& frame) {
    frame.team().run_ranges(places, kElementsPerTask / (channels + 32), [&](Index place, Index last, int) {
      std::array<const void*, kMostTaps> rows{};
      std::array<float, kMostTaps> weights{};
      for (; place < last; ++place) {
        rows[0] = frame.read<float>(x) + place / (places / shape[0]) * strides[0];
        weights[0] = 1;
        int count = 1;
        for (int axis = 1; axis <= axes; ++axis) {
          const AxisTaps taps = taps_at(op, frame.read<float>(grid)[(place + 1) * axes - axis], shape[axis]);
          // Downwards, since the taps so far are overwritten last.
          for (int tap = taps.count - 1; tap >= 0; --tap) {
            for (int i = 0; i < count; ++i) {
              rows[tap * count + i] = static_cast<const float*>(rows[i]) + taps.cells[tap] * strides[axis];
              weights[tap * count + i] = weights[i] * taps.weights[tap];
            }
          }
          count *= taps.count;
        }
        blend({rows.data(), count, channels, weights.data(), frame.write<float>(y) + place * frame.row_stride(y)});
      }
    });
  };
  context.lowering.add({.name = "grid sample",
                        .nodes = {id},
                        .reads = {{x}, {grid}},
                        .writes = {{.value = y, .strided = true}},
                        .kernel = make_kernel(kernel)});
}

std::string decline(const Graph& graph, const Node& node) {
  const TensorType& x = graph.type(node.inputs[0]);
  if (!x.is_float32() || !graph.type(node.inputs[1]).is_float32()) return no_kernel_for_types(graph, node);
  return x.ranked && x.rank() <= kMostAxes + 2 ? "" : fmt::format("it takes at most {} spatial axes", kMostAxes);
}

}  // namespace

std::vector<OpLowering> grid_sample_lowerings() { return {{&kKindOf<GridSample>, decline, lower}}; }

}  // namespace ulna::cpu
