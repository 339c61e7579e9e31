#include "graph/ops/reduce.hpp"

#include <cmath>

#include "backends/opencl/families.hpp"
#include "backends/opencl/ops/sets.hpp"
#include "backends/reference/tflite/steps.hpp"
#include "graph/ops/elementwise.hpp"

namespace ulna::opencl {
namespace {

using enum Reduce::Kind;
using reference::tflite::Multiplier;

struct Recipe {
  Fold fold;
  std::string_view result = "TOTAL";
  Pass pass = Pass::Reduces;
};

/// The least type that holds every number of a dtype.
std::string_view item_type_for(DType dtype) {
  if (is_float(dtype)) return dtype == DType::Float64 ? "double" : "float";
  if (dtype == DType::UInt64) return "ulong";
  return dtype == DType::Int64 || dtype == DType::UInt32 ? "long" : "int";
}

Recipe fixed_point_recipe(Reduce::Kind kind, const Element& x, const Element& y, Index count) {
  const auto settings = [](Index mantissa, int exponent) { return Numbers{narrow_index(mantissa), exponent}; };
  const double y_scale = y.quant->scale();
  if (kind == Product) {
    const Multiplier share = Multiplier::of(x.quant->scale() / std::pow(y_scale, 1 / static_cast<double>(count)));
    return {{"STEPWISE_PRODUCT", "int4", "AS_STEPS_AND_SETTINGS", settings(share.mantissa_16(), share.exponent)},
            "RESCALED_WIDE",
            Pass::ReducesInOrder};
  }
  const Multiplier factor = Multiplier::of(x.quant->scale() / y_scale).divided(kind == Mean ? count : 1);
  return {{"WHOLE_SUM", "long", "AS_STEPS", settings(factor.mantissa, factor.exponent)}, "RESCALED"};
}

Recipe recipe_of(const Node& node, const TensorType& x, const TensorType& y) {
  const Reduce::Kind kind = node.op.as<Reduce>()->kind;
  const std::string_view real = computes_as_float(x) ? "float" : "double";
  const std::string_view type = x.quant ? real : item_type_for(x.dtype);
  if (kind == Max || kind == Min) return {{.name = "EXTREME", .item_type = type, .largest = kind == Max}};
  if (kind == LogSumExp) return {{"EXPONENTIALS", real}};
  using reference::tflite::is_activation;
  if (node.arithmetic == Arithmetic::Tflite && is_activation(x) && is_activation(y))
    return fixed_point_recipe(kind, x, y, x.size() / y.size());
  if (is_real(x)) return {{kind == Product ? "PRODUCT" : "SUM", real}, kind == Mean ? "MEAN" : "TOTAL"};
  const std::string_view wide = x.dtype == DType::UInt64 ? "ulong" : "long";
  if (kind == Mean) return {{"WIDE_SUM", wide}, "TRUNCATED_MEAN"};
  return {{kind == Product ? "WHOLE_PRODUCT" : "WHOLE_SUM", wide}};
}

void add_reduction(const Context& context, NodeId id, std::string_view name, const Ints& axes, const Recipe& recipe) {
  const Node& node = context.node(id);
  const TensorType& y = context.type(node.outputs[0]);
  const Sets sets = Sets::along(context.dense(node.inputs[0]), context.type(node.inputs[0]).shape, axes, 4,
                                lanes_of(columns_of(y.shape)));
  const Store store(context, id);
  add_fold(context, name, store.nodes(), sets, recipe.fold, recipe.pass, "reduce",
           [&](Launch& launch) { add_result(launch, sets, store, y, recipe.result, recipe.fold); });
}

std::string decline_reduce(const DeviceFacts& facts, const Graph& graph, const Node& node) {
  const TensorType& x = graph.type(node.inputs[0]);
  const bool is_coded = has_code(facts, x) && has_code(facts, graph.type(node.outputs[0]));
  // An integer's logarithm is truncated, which takes more digits than a float has.
  const bool needs_doubles = !is_real(x) && node.op.as<Reduce>()->kind == LogSumExp;
  return is_coded && (facts.has_doubles || !needs_doubles) ? "" : no_kernel_for_types(graph, node);
}

void lower_reduce(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  add_reduction(context, id, "reduce", node.op.as<Reduce>()->axes(context.operands(id)).value_or(Ints{}),
                recipe_of(node, context.type(node.inputs[0]), context.type(node.outputs[0])));
}

std::string decline_arg_reduce(const DeviceFacts& facts, const Graph& graph, const Node& node) {
  return has_code(facts, graph.type(node.inputs[0])) ? "" : no_kernel_for_types(graph, node);
}

void lower_arg_reduce(const Context& context, NodeId id) {
  const ArgReduce& op = *context.node(id).op.as<ArgReduce>();
  const TensorType& x = context.type(context.node(id).inputs[0]);
  const Fold fold{.name = "BEST",
                  .item_type = item_type_for(x.dtype),
                  .item = x.quant ? "AS_STORED" : "AS_VALUE",
                  .largest = op.largest,
                  .last_wins = op.last};
  add_reduction(context, id, "arg_reduce", {normalize_axis(op.axis, x.rank())}, {fold, "STEP"});
}

}  // namespace

std::vector<OpLowering> reduce_lowerings() {
  return {{&kKindOf<Reduce>, decline_reduce, lower_reduce},
          {&kKindOf<ArgReduce>, decline_arg_reduce, lower_arg_reduce}};
}

}  // namespace ulna::opencl
