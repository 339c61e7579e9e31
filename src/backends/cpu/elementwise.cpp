#include "graph/ops/elementwise.hpp"

#include <utility>

#include "backends/cpu/map_chain.hpp"

namespace ulna::cpu {
namespace {

/// A chain works on so many elements at a time, which stay in the L1 cache from link to link.
constexpr Index kChunk = 2048;

void run_chain(const MapChain& chain, const Frame& frame, Index rows, Index columns) {
  if (chain.is_flat(frame)) columns *= std::exchange(rows, 1);
  const Index chunk_rows = std::max<Index>(1, kChunk / columns);
  const Index chunks_across = ceil_div(columns, kChunk);
  const Index chunks = ceil_div(rows, chunk_rows) * chunks_across;
  frame.team().run_ranges(chunks, kElementsPerTask / kChunk, [&](Index first, Index last, int) {
    for (Index chunk = first; chunk < last; ++chunk) {
      const Index row = chunk / chunks_across * chunk_rows;
      const Index column = chunk % chunks_across * kChunk;
      chain.run(frame, {row, std::min(chunk_rows, rows - row), column, std::min(kChunk, columns - column)});
    }
  });
}

/// An output and two operands' strides, with neighbouring axes merged wherever both operands allow. At least 2 axes.
struct Broadcast {
  Shape shape = {1, 1};
  Ints a = {0, 0};
  Ints b = {0, 0};

  Broadcast(const Shape& y, const Ints& a_strides, const Ints& b_strides) {
    for (int axis = 0; axis < y.size(); ++axis) {
      if (y[axis] == 1) continue;
      if (shape.back() != 1 && (a.back() != a_strides[axis] * y[axis] || b.back() != b_strides[axis] * y[axis])) {
        for (Ints* list : {&shape, &a, &b}) list->push_back(1);
      }
      shape.back() *= y[axis];
      a.back() = a_strides[axis];
      b.back() = b_strides[axis];
    }
  }
};

void lower_any_broadcast(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const ValueId a = node.inputs[0];
  const ValueId b = node.inputs[1];
  const ValueId y = node.outputs[0];
  const Shape& shape = context.type(y).shape;
  const Broadcast merged(shape, broadcast_strides(context.type(a).shape, shape),
                         broadcast_strides(context.type(b).shape, shape));
  const auto width = [&](ValueId value) { return width_of(context.type(value).dtype); };
  const auto read = [&](ValueId value) {
    return Access{.value = value, .in_place = context.type(value).shape == shape && width(value) == width(y)};
  };
  const auto kernel = [=, bound = bind_map_kernel(context, node),
                       widths = std::array{width(a), width(b), width(y)}](const Frame& frame) {
    const int row_axis = merged.shape.size() - 2;
    const Index rows = merged.shape[row_axis];
    const Index columns = merged.shape.back();
    frame.team().run_ranges(
        element_count(merged.shape) / columns, kElementsPerTask / columns, [&](Index row, Index last, int) {
          MapArgs args = bound.args;
          for (; row < last; row += args.rows) {
            Index a_offset = 0;
            Index b_offset = 0;
            for (Index axis = row_axis, rest = row; axis >= 0; rest /= merged.shape[axis--]) {
              a_offset += rest % merged.shape[axis] * merged.a[axis];
              b_offset += rest % merged.shape[axis] * merged.b[axis];
            }
            args.rows = std::min(last - row, rows - row % rows);
            args.columns = args.y_stride = columns;
            args.a = {frame.read(a) + a_offset * widths[0], merged.a[row_axis], merged.a.back() == 0, args.a.form};
            args.b = {frame.read(b) + b_offset * widths[1], merged.b[row_axis], merged.b.back() == 0, args.b.form};
            args.y = frame.write(y) + row * columns * widths[2];
            bound.kernel(args);
          }
        });
  };
  context.lowering.add({.name = "broadcast",
                        .nodes = {id},
                        .reads = {read(a), read(b)},
                        .writes = {{y}},
                        .kernel = make_kernel(kernel)});
}

void lower(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const TensorType& y = context.type(node.outputs[0]);
  const auto has_spread = [&](ValueId input) { return spread_of(context.type(input).shape, y.shape).has_value(); };
  if (!std::ranges::all_of(node.inputs, has_spread)) return lower_any_broadcast(context, id);
  MapChain chain(context, id);
  chain.compute_first_node(context);
  chain.take_followers(context);
  Step step = chain.start_step("elementwise");
  const Index columns = y.shape.empty() ? 1 : y.shape.back();
  step.kernel = make_kernel([chain = std::move(chain), rows = y.size() / columns, columns](const Frame& frame) {
    run_chain(chain, frame, rows, columns);
  });
  context.lowering.add(std::move(step));
}

std::string decline(const Graph& graph, const Node& node) {
  return has_map_kernel(graph, node) ? "" : no_kernel_for_types(graph, node);
}

}  // namespace

std::vector<OpLowering> elementwise_lowerings() {
  return {{&kKindOf<Unary>, decline, lower},
          {&kKindOf<Clamp>, decline, lower},
          {&kKindOf<Binary>, decline, lower},
          {&kKindOf<Convert>, decline, lower}};
}

}  // namespace ulna::cpu
