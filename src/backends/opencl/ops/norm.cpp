#include "graph/ops/norm.hpp"

#include "backends/opencl/families.hpp"
#include "backends/opencl/ops/axes.hpp"
#include "backends/opencl/ops/sets.hpp"

namespace ulna::opencl {
namespace {

void add_operand(const Context& context, Launch& launch, std::string_view name, ValueId id, const Shape& x, int lanes) {
  if (id == kNoValue) return;
  const Shape& shape = context.type(id).shape;
  launch.input(name, context.dense(id));
  launch.define(fmt::format("{}_LANES", name), columns_of(shape) > 1 ? lanes : 1);
  Axes{x, broadcast_strides(shape, x)}.simplified().add_to(launch, name);
}

/// The sets run over `axes` of x, once it is seen as `seen`.
void add_norm(const Context& context, NodeId id, const Shape& seen, const Ints& axes, const Fold& fold, float epsilon) {
  const Node& node = context.node(id);
  const Shape& shape = context.type(node.inputs[0]).shape;
  const int lanes = lanes_of(shape.back());
  const Sets sets = Sets::along(context.dense(node.inputs[0]), seen, axes, lanes, lanes);
  const Store store(context, id);
  add_fold(context, "norm", store.nodes(), sets, fold, Pass::Maps, "norm", [&](Launch& launch) {
    store.add_to(launch, sets.width);
    launch.divisor(shape.back()).real(epsilon);
    add_operand(context, launch, "scale", node.input(1), shape, sets.width);
    add_operand(context, launch, "bias", node.input(2), shape, sets.width);
  });
}

void lower_norm(const Context& context, NodeId id) {
  const Norm& op = *context.node(id).op.as<Norm>();
  const TensorType& x = context.type(context.node(id).inputs[0]);
  const Index rows = element_count(x.shape, 0, normalize_axis(op.axis, x.rank()));
  const Fold fold = op.kind == Norm::Kind::Layer ? Fold{"MOMENTS"} : Fold{"SUM", "float", "AS_SQUARE"};
  add_norm(context, id, {rows, x.size() / rows}, {1}, fold, op.epsilon);
}

void lower_group_norm(const Context& context, NodeId id) {
  const GroupNorm& op = *context.node(id).op.as<GroupNorm>();
  const Shape& x = context.type(context.node(id).inputs[0]).shape;
  const Index groups = op.groups == 0 ? x.back() : op.groups;
  add_norm(context, id, {x[0], element_count(x, 1, x.size() - 1), groups, x.back() / groups}, {1, 3}, {"MOMENTS"},
           op.epsilon);
}

}  // namespace

std::vector<OpLowering> norm_lowerings() {
  return {{&kKindOf<Norm>, decline_unless_reals, lower_norm},
          {&kKindOf<GroupNorm>, decline_unless_reals, lower_group_norm}};
}

}  // namespace ulna::opencl
