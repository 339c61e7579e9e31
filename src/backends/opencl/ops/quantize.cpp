#include "graph/ops/quantize.hpp"

#include <bit>

#include "backends/opencl/families.hpp"
#include "backends/opencl/ops/sets.hpp"
#include "graph/ops/dynamic_scaling.hpp"
#include "graph/ops/reduce.hpp"

namespace ulna::opencl {
namespace {

std::string decline(const DeviceFacts& /*facts*/, const Graph& graph, const Node& node) {
  const auto takes = [&](ValueId id) {
    return id == kNoValue || (!graph.type(id).quant && width_of(graph.type(id).dtype) <= 4);
  };
  return std::ranges::all_of(node.inputs, takes) && takes(node.outputs[0]) ? "" : no_kernel_for_types(graph, node);
}

/// `range` is what a Quantize saturates at.
void add_scaled(const Context& context, NodeId id, std::string_view name, Launch launch, const ScaleLayout& layout,
                std::array<Index, 2> range = {}) {
  const Node& node = context.node(id);
  const TensorType& x = context.type(node.inputs[0]);
  const int lanes = lanes_of(columns_of(x.shape));
  const Store store(context, id);
  store.add_to(launch, lanes);
  launch.input("x", context.dense(node.inputs[0])).input("scales", context.dense(node.inputs[1]));
  if (node.input(2) != kNoValue) launch.input("zero_points", context.dense(node.inputs[2]));
  launch.number(x.size() / lanes).divisor(columns_of(x.shape) / lanes);

  const bool has_one_scale = context.type(node.inputs[1]).size() == 1;
  const AxisSplit split = has_one_scale ? AxisSplit{1, 1, 1} : split_at(x.shape, layout.axis);
  if (layout.block > 0 && !has_one_scale) {
    launch.divisor(split.length, ceil_div(split.length, layout.block) * split.inner).divisor(split.inner, 1);
    launch.divisor(std::min(layout.block, split.length), split.inner);
  } else {
    launch.divisor(split.length).divisor(split.inner).divisor(1, 1);
  }
  launch.numbers(std::bit_cast<Numbers>(range)).define("HAS_ONE_SCALE", has_one_scale ? 1 : 0);
  context.add(name, store.nodes(), launch.items(x.size() / lanes));
}

void lower_quantize(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const Quantize& op = *node.op.as<Quantize>();
  const Index highest = op.bits == 0 ? highest_of(op.to) : highest_of(op.to) >> (8 * width_of(op.to) - op.bits);
  add_scaled(context, id, "quantize",
             Launch("quantize").define("ROUND", node.arithmetic == Arithmetic::Onnx ? "rint" : "round"), op.layout,
             {is_signed_integer(op.to) ? -highest - 1 : 0, highest});
}

void lower_dequantize(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const DType dtype = context.type(node.inputs[0]).dtype;
  const std::string_view difference = is_float(dtype) ? "float" : width_of(dtype) < 4 ? "int" : "long";
  add_scaled(context, id, "dequantize", Launch("quantize").define("Difference", difference),
             node.op.as<Dequantize>()->layout);
}

void lower_dynamic_scaling(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const Sets sets = Sets::along(context.dense(node.inputs[0]), {context.type(node.inputs[0]).size()}, {0}, 4, 1);
  add_fold(context, "dynamic scaling", {id}, sets, {"RANGE"}, Pass::Reduces, "dynamic_scaling", [&](Launch& launch) {
    launch.output("scale", context.dense(node.outputs[0])).output("zero_point", context.dense(node.outputs[1]));
  });
}

}  // namespace

std::vector<OpLowering> quantize_lowerings() {
  return {{&kKindOf<Quantize>, decline, lower_quantize},
          {&kKindOf<Dequantize>, decline, lower_dequantize},
          {&kKindOf<DynamicScaling>, decline, lower_dynamic_scaling}};
}

}  // namespace ulna::opencl
