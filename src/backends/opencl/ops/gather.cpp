#include "backends/opencl/families.hpp"
#include "backends/opencl/ops/addressing.hpp"
#include "backends/opencl/ops/flat_store.hpp"
#include "graph/ops/indexing.hpp"

namespace ulna::opencl {
namespace {

void lower(const Context& context, NodeId id) {
  const View x = context.dense(context.node(id).inputs[0]);
  const Addressing addressing(context, id);
  const FlatStore store(context, id);
  const int lanes = store.lanes(addressing.block_size(), x.element.dtype);
  Launch launch("gather");
  store.add_to(launch, lanes);
  launch.input("x", store.as_moved(x)).divisor(addressing.block_size() / lanes);
  addressing.add_to(launch);
  context.add("gather", store.nodes(), launch);
}

}  // namespace

std::vector<OpLowering> gather_lowerings() {
  return {{&kKindOf<Gather>, take_any, lower},
          {&kKindOf<GatherElements>, take_any, lower},
          {&kKindOf<GatherND>, take_any, lower}};
}

}  // namespace ulna::opencl
