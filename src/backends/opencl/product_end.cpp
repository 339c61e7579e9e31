#include "backends/opencl/product_end.hpp"

#include "graph/ops/quantize.hpp"

namespace ulna::opencl {

void add_optional_inputs(Launch& launch, std::string_view macro, const OptionalInputs& inputs) {
  std::string names;
  for (const auto& [name, view] : inputs) {
    launch.input(name, view);
    names += fmt::format("X({}) ", name);
  }
  launch.define(macro, names);
}

ProductEnd::ProductEnd(const Context& context, NodeId id, Index channels, Interval clamp)
    : store_(context, id), bounds_(clamp) {
  const Node& node = context.node(id);
  if (is_integer_product(node)) return;
  if (node.input(2) != kNoValue) {
    View bias = context.dense(node.inputs[2]);
    // A quantised bias is in the steps of the sums, whatever its type says.
    bias.element.quant = {};
    inputs_.emplace_back("bias", bias);
  }
  const TensorType& y = context.type(node.outputs[0]);
  if (!y.quant) return;
  const float x_scale = context.type(node.inputs[0]).quant->scale();
  const std::vector<float>& w_scales = context.type(node.inputs[1]).quant->scales;
  inputs_.emplace_back(
      "scales", context.packed({&node, "scales", {channels}}, DType::Float32, channels, [&](std::byte* to) {
        for (Index c = 0; c < channels; ++c)
          store_real(DType::Float32, to, c, x_scale * w_scales[c % w_scales.size()] / y.quant->scale());
      }));
  const auto steps = [&](float real) {
    const std::int32_t zero_point = y.quant->zero_point();
    return static_cast<float>(quantize(real, y.quant->scale(), zero_point, y.dtype, node.arithmetic) - zero_point);
  };
  bounds_ = {steps(clamp.apply(clamp.lo)), steps(clamp.hi)};
}

void ProductEnd::add_to(Launch& launch, int lanes, bool has_integer_sums) const {
  launch.define("SUM", has_integer_sums ? "int" : "float").define("CLAMPS", bounds_.is_unbounded() ? 0 : 1);
  launch.real(bounds_.lo, bounds_.hi);
  add_optional_inputs(launch, "END_INPUTS(X)", inputs_);
  store_.add_to(launch, lanes);
}

bool is_integer_product(const Node& node) { return node.op.is<IntegerConv>() || node.op.is<IntegerMatMul>(); }

std::string decline_product(const DeviceFacts& facts, const Graph& graph, const Node& node) {
  const TensorType& x = graph.type(node.inputs[0]);
  const TensorType& w = graph.type(node.inputs[1]);
  const bool is_constant = graph.constant(node.inputs[1]) != nullptr;
  if (!is_constant && !computes_as_float(w)) return no_kernel_for_types(graph, node);
  if (x.quant && !is_8_bit_integer(w.dtype) && is_8_bit_integer(x.dtype)) return no_kernel_for_types(graph, node);
  return decline_unless_reals(facts, graph, node);
}

std::string decline_integer_product(const DeviceFacts& /*facts*/, const Graph& graph, const Node& node) {
  const ValueId of_x = node.input(2);
  const ValueId of_weights = node.input(3);
  if (of_x != kNoValue && (!graph.type(of_x).ranked || graph.type(of_x).size() != 1))
    return "it takes one zero point for all of its input";
  if (of_weights == kNoValue) return {};
  const bool is_constant = graph.constant(node.inputs[1]) != nullptr && graph.constant(of_weights) != nullptr;
  return is_constant && graph.type(of_weights).rank() <= 1
             ? ""
             : "it takes zero points only for constant weights, and at most one for each output channel";
}

}  // namespace ulna::opencl
