#include "graph/ops/elementwise.hpp"

#include "backends/opencl/families.hpp"
#include "backends/opencl/store.hpp"

namespace ulna::opencl {
namespace {

std::string decline(const DeviceFacts& facts, const Graph& graph, const Node& node) {
  return has_link(facts, graph, node) ? "" : no_kernel_for_types(graph, node);
}

void lower(const Context& context, NodeId id) {
  const TensorType& y = context.type(context.node(id).outputs[0]);
  const Index columns = columns_of(y.shape);
  const int lanes = lanes_of(columns);
  const Store store = Store::of_elementwise(context, id);
  Launch launch("map");
  store.add_to(launch, lanes);
  launch.number(y.size() / lanes).divisor(columns / lanes).items(y.size() / lanes);
  context.add("map", store.nodes(), launch);
}

}  // namespace

std::vector<OpLowering> elementwise_lowerings() {
  return {{&kKindOf<Unary>, decline, lower},  {&kKindOf<Clamp>, decline, lower}, {&kKindOf<Binary>, decline, lower},
          {&kKindOf<Select>, decline, lower}, {&kKindOf<Cast>, decline, lower},  {&kKindOf<Convert>, decline, lower}};
}

}  // namespace ulna::opencl
