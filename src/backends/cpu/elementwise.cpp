#include "graph/ops/elementwise.hpp"

#include <utility>

#include "backends/cpu/broadcast.hpp"
#include "backends/cpu/map_chain.hpp"

namespace ulna::cpu {
namespace {

/// A chain works on so many elements at a time, which stay in the L1 cache from link to link.
constexpr Index kChunk = 2048;
/// Shorter rows, such as a box's coordinates, are quicker to copy together than to work on one by one.
constexpr Index kFewestStridedColumns = 8;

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

/// For the nodes that cannot be part of a chain.
void lower_alone(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const TensorType& y = context.type(node.outputs[0]);
  Step step{.name = "broadcast", .nodes = {id}, .reads = {}, .writes = {{node.outputs[0]}}};
  std::vector<const TensorType*> types;
  for (const ValueId input : node.inputs) {
    const TensorType& type = *types.emplace_back(&context.type(input));
    step.reads.push_back(
        {.value = input, .in_place = type.shape == y.shape && width_of(type.dtype) == width_of(y.dtype)});
  }
  step.kernel = make_kernel([&node, map = BroadcastMap(bind_map_kernel(context, node), types, y)](const Frame& frame) {
    const std::array operands = {frame.read(node.input(0)), frame.read(node.input(1)), frame.read(node.input(2))};
    if (map.run(operands, frame.write(node.outputs[0]), frame.team())) return;
    require(node.op.as<Binary>()->kind != Binary::Kind::Pow, "the integer zero is raised to a negative power");
    fail("an integer is divided by zero");
  });
  context.lowering.add(std::move(step));
}

void lower(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const TensorType& y = context.type(node.outputs[0]);
  const auto has_spread = [&](ValueId input) { return spread_of(context.type(input).shape, y.shape).has_value(); };
  if (!has_map_kernel(context.graph(), node) || !std::ranges::all_of(node.inputs, has_spread)) {
    return lower_alone(context, id);
  }
  MapChain chain(context, id);
  chain.compute_first_node(context);
  chain.take_followers(context);
  Step step = chain.start_step("elementwise");
  const Index columns = y.shape.empty() ? 1 : y.shape.back();
  if (columns < kFewestStridedColumns && y.size() > kFewestStridedColumns * columns) {
    for (Access& read : step.reads) read.strided = false;
    step.writes[0].strided = false;
  }
  step.kernel = make_kernel([chain = std::move(chain), rows = y.size() / columns, columns](const Frame& frame) {
    run_chain(chain, frame, rows, columns);
  });
  context.lowering.add(std::move(step));
}

std::string decline(const Graph& graph, const Node& node) {
  return can_bind_map_kernel(graph, node) ? "" : no_kernel_for_types(graph, node);
}

}  // namespace

std::vector<OpLowering> elementwise_lowerings() {
  return {{&kKindOf<Unary>, decline, lower},  {&kKindOf<Clamp>, decline, lower}, {&kKindOf<Binary>, decline, lower},
          {&kKindOf<Select>, decline, lower}, {&kKindOf<Cast>, decline, lower},  {&kKindOf<Convert>, decline, lower}};
}

}  // namespace ulna::cpu
