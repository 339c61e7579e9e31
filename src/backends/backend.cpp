#include "backends/backend.hpp"

#include "graph/ops/elementwise.hpp"

namespace ulna {

NodeId Lowering::follower(ValueId id) {
  const NodeId reader = only_reader(id);
  if (reader != kNoNode) return reader;
  for (const Use& use : graph().value(id).uses) {
    const Op& op = node(use.node).op;
    if (!op.is<Unary>() && !op.is<Binary>() && !op.is<Clamp>() && !op.is<Select>()) continue;
    decline(use.node, kAsFollower,
            graph().is_only_use(id) ? "it runs on another backend, or after a node that does"
                                    : "that step's result is needed elsewhere too");
  }
  return kNoNode;
}

}  // namespace ulna
