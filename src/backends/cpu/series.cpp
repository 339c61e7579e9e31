// Ranges and running totals.
#include "backends/cpu/context.hpp"
#include "backends/cpu/numbers.hpp"
#include "graph/ops/indexing.hpp"
#include "graph/ops/numeric.hpp"
#include "graph/ops/reduce.hpp"

namespace ulna::cpu {
namespace {

void lower_range(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const ValueId start = node.inputs[0];
  const ValueId step = node.inputs[2];
  const ValueId y = node.outputs[0];
  const auto kernel = [=, dtype = context.type(y).dtype, size = context.type(y).size()](const Frame& frame) {
    visit_number(dtype, [&]<class T>(T) {
      const auto first = static_cast<Total<T>>(*frame.read<T>(start));
      const auto stride = static_cast<Total<T>>(*frame.read<T>(step));
      frame.team().run_ranges(size, 4 * kElementsPerTask, [=, to = frame.write<T>(y)](Index i, Index last, int) {
        for (; i < last; ++i) to[i] = static_cast<T>(first + static_cast<Total<T>>(i) * stride);
      });
    });
  };
  context.lowering.add(
      {.name = "range", .nodes = {id}, .reads = {{start}, {step}}, .writes = {{y}}, .kernel = make_kernel(kernel)});
}

/// So many neighbouring lines advance together.
constexpr Index kLines = 64;

/// From element `at` on. y may be x.
template <class T>
void accumulate(const Cumulative& op, const AxisSplit& split, const std::byte* x, std::byte* y, Index at, Index lines) {
  const bool sums = op.kind == Cumulative::Kind::Sum;
  const auto advance = [=, exclusive = op.exclusive](Total<T>& total, Index i) {
    const auto value = static_cast<Total<T>>(reinterpret_cast<const T*>(x)[i]);
    const Total<T> next = sums ? total + value : total * value;
    reinterpret_cast<T*>(y)[i] = static_cast<T>(exclusive ? total : next);
    total = next;
  };
  const Index step = op.reverse ? -split.inner : split.inner;
  if (op.reverse) at += (split.length - 1) * split.inner;
  if (lines == 1) {
    Total<T> total = sums ? 0 : 1;
    for (Index i = 0; i < split.length; ++i, at += step) advance(total, at);
    return;
  }
  std::array<Total<T>, kLines> totals;
  totals.fill(sums ? 0 : 1);
  for (Index i = 0; i < split.length; ++i, at += step) {
    for (Index line = 0; line < lines; ++line) advance(totals[line], at + line);
  }
}

void lower_cumulative(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const ValueId x = node.inputs[0];
  const ValueId axis = node.inputs[1];
  const ValueId y = node.outputs[0];
  const auto kernel =
      [=, op = *node.op.as<Cumulative>(), shape = context.type(x).shape, axis_dtype = context.type(axis).dtype,
       run = visit_number(context.type(x).dtype, []<class T>(T) { return &accumulate<T>; })](const Frame& frame) {
        const AxisSplit split = split_at(shape, load_int(axis_dtype, frame.read(axis), 0));
        const Index across = ceil_div(split.inner, kLines);
        const Index grain = kElementsPerTask / (split.length * std::min(split.inner, kLines));
        frame.team().run_ranges(split.outer * across, grain, [&](Index first, Index last, int) {
          for (Index i = first; i < last; ++i) {
            const Index column = i % across * kLines;
            run(op, split, frame.read(x), frame.write(y), i / across * split.length * split.inner + column,
                std::min(kLines, split.inner - column));
          }
        });
      };
  context.lowering.add({.name = "cumulative",
                        .nodes = {id},
                        .reads = {{.value = x, .in_place = true}, {axis}},
                        .writes = {{y}},
                        .kernel = make_kernel(kernel)});
}

std::string decline(const Graph& graph, const Node& node) {
  const TensorType& x = graph.type(node.inputs[0]);
  return is_native(x.dtype) && x.dtype != DType::Bool && !x.quant ? "" : no_kernel_for_types(graph, node);
}

}  // namespace

std::vector<OpLowering> series_lowerings() {
  return {{&kKindOf<Range>, decline, lower_range}, {&kKindOf<Cumulative>, decline, lower_cumulative}};
}

}  // namespace ulna::cpu
