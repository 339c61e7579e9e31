#include "backends/opencl/families.hpp"
#include "backends/opencl/ops/flat_store.hpp"
#include "graph/ops/sampling.hpp"

namespace ulna::opencl {
namespace {

constexpr int kMostAxes = 3;

std::string decline(const DeviceFacts& facts, const Graph& graph, const Node& node) {
  const TensorType& x = graph.type(node.inputs[0]);
  if (!x.ranked || x.rank() - 2 > kMostAxes) return fmt::format("it samples on at most {} known axes", kMostAxes);
  if (!computes_as_float(graph.type(node.inputs[1]))) return no_kernel_for_types(graph, node);
  return decline_unless_reals(facts, graph, node);
}

void lower(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const GridSample& op = *node.op.as<GridSample>();
  const Shape& x = context.type(node.inputs[0]).shape;
  const Shape& y = context.type(node.outputs[0]).shape;
  const int rank = x.size() - 2;
  const Index taps = op.mode == GridSample::Mode::Nearest ? 1 : op.mode == GridSample::Mode::Linear ? 2 : 4;
  Numbers sizes = {};
  Index corners = 1;
  for (int axis = 0; axis < rank; ++axis) {
    sizes[axis] = narrow_index(x[axis + 1]);
    corners *= taps;
  }
  const FlatStore store(context, id);
  Launch launch("grid_sample");
  store.add_to(launch, store.lanes(x.back(), DType::Float32));
  launch.define("RANK", rank).define("TAPS", taps).define("CORNERS", corners);
  launch.input("x", context.dense(node.inputs[0])).input("grid", context.dense(node.inputs[1]));
  launch.divisor(element_count(y, 1, y.size() - 1)).numbers(sizes);
  launch.number(static_cast<Index>(op.outside), static_cast<Index>(op.coordinates));
  context.add("grid sample", store.nodes(), launch);
}

}  // namespace

std::vector<OpLowering> grid_sample_lowerings() { return {{&kKindOf<GridSample>, decline, lower}}; }

}  // namespace ulna::opencl
