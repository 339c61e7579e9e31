#include <cmath>

#include "backends/opencl/families.hpp"
#include "graph/ops/numeric.hpp"
#include "graph/ops/reduce.hpp"

namespace ulna::opencl {
namespace {

/// As in cumulative.cl.
constexpr int kMultiplies = 1;
constexpr int kExclusive = 2;
constexpr int kReverse = 4;
constexpr int kOnlyTotals = 8;

/// A longer line is worth a second launch.
constexpr Index kLongestWholeLine = 256;

std::string decline(const DeviceFacts& facts, const Graph& graph, const Node& node) {
  const TensorType& x = graph.type(node.inputs[0]);
  const TensorType& y = graph.type(node.outputs[0]);
  if (graph.constant(node.inputs[1]) == nullptr) return "it needs the axis to be a constant";
  const bool takes = has_code(facts, x) && has_code(facts, y) && computes_as_float(x) == computes_as_float(y);
  return takes ? "" : no_kernel_for_types(graph, node);
}

void lower(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const Cumulative& op = *node.op.as<Cumulative>();
  const TensorType& type = context.type(node.inputs[0]);
  const AxisSplit split = split_at(type.shape, context.operands(id).all_ints(1)[0]);
  const DType total = computes_as_float(type) ? DType::Float32 : is_float(type.dtype) ? DType::Float64 : DType::UInt64;
  const bool multiplies = op.kind == Cumulative::Kind::Product;
  // A chunk's own product could overflow where the running one does not.
  const bool is_whole = split.length <= kLongestWholeLine || (multiplies && is_float(total));
  const Index chunk = is_whole ? split.length : static_cast<Index>(std::sqrt(static_cast<double>(split.length)));
  const Index chunks = ceil_div(split.length, chunk);
  const Index items = split.outer * chunks * split.inner;

  const auto view = [&](ValueId value) {
    const View dense = context.dense(value);
    return is_integer(type.dtype) && !type.quant ? dense.raw() : dense;
  };
  std::vector<Choice> choices;
  const auto add = [&](int flags) {
    Launch launch("cumulative");
    launch.output("y", view(node.outputs[0])).output("totals", View::scratch(total)).input("x", view(node.inputs[0]));
    launch.number(items).items(items).divisor(split.inner).divisor(chunks, chunk).number(split.length);
    choices.push_back(
        context.only(launch.number(flags | (multiplies ? kMultiplies : 0) | (op.reverse ? kReverse : 0))));
  };
  if (!is_whole) add(kOnlyTotals);
  add(op.exclusive ? kExclusive : 0);
  context.add("cumulative", {id}, std::move(choices), is_whole ? 0 : items * width_of(total));
}

}  // namespace

std::vector<OpLowering> cumulative_lowerings() { return {{&kKindOf<Cumulative>, decline, lower}}; }

}  // namespace ulna::opencl
