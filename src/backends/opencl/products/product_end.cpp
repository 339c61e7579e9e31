#include "backends/opencl/products/product_end.hpp"

#include <cmath>

#include "backends/opencl/fixed_point.hpp"
#include "backends/reference/tflite/product.hpp"
#include "graph/ops/matmul.hpp"
#include "graph/ops/quantize.hpp"

namespace ulna::opencl {
namespace {

double most_steps(const Element& element) {
  const auto [least, most] = std::ranges::minmax(element.quant->zero_points);
  return std::max(static_cast<double>(highest_of(element.dtype)) - least,
                  most - static_cast<double>(lowest_of(element.dtype)));
}

double largest_bias(const Context& context, NodeId id) {
  const ValueId bias = context.node(id).input(2);
  if (bias == kNoValue) return 0;
  if (context.graph().constant(bias) == nullptr) return HUGE_VAL;
  double largest = 0;
  for (const Index value : context.operands(id).all_ints(2))
    largest = std::max(largest, std::abs(static_cast<double>(value)));
  return largest;
}

DType integers_for(double magnitude) { return magnitude <= INT32_MAX ? DType::Int32 : DType::Int64; }

std::string_view name_in_kernels(DType sum) {
  return sum == DType::Int32 ? "int" : sum == DType::Int64 ? "long" : "float";
}

}  // namespace

double largest_sum(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const TensorType& w = context.type(node.inputs[1]);
  const auto* matmul = node.op.as<MatMul>();
  const Index depth = matmul != nullptr ? matmul->geometry(context.operands(id)).k
                                        : w.size() / context.type(node.outputs[0]).shape.back();
  return static_cast<double>(depth) * most_steps(context.type(node.inputs[0])) * most_steps(w);
}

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
  if (is_integer_product(node)) {
    sum_ = biased_ = DType::Int32;
    return;
  }
  if (node.input(2) != kNoValue) {
    View bias = context.dense(node.inputs[2]);
    // A quantised bias is in the steps of the sums, whatever its type says.
    bias.element.quant = {};
    inputs_.emplace_back("bias", bias);
  }
  const TensorType& y = context.type(node.outputs[0]);
  if (!y.quant) return;
  sum_ = integers_for(largest_sum(context, id));
  biased_ = integers_for(largest_sum(context, id) + largest_bias(context, id));
  const auto [least, most] = step_bounds(y, clamp, node.arithmetic);
  bounds_ = {static_cast<float>(least), static_cast<float>(most)};
  if (node.arithmetic == Arithmetic::Tflite) {
    add_multipliers(context, id, channels);
    return;
  }
  const float x_scale = context.type(node.inputs[0]).quant->scale();
  const std::vector<float>& w_scales = context.type(node.inputs[1]).quant->scales;
  inputs_.emplace_back(
      "scales", context.packed({&node, "scales", {channels}}, DType::Float32, channels, [&](std::byte* to) {
        for (Index c = 0; c < channels; ++c)
          store_real(DType::Float32, to, c, x_scale * w_scales[c % w_scales.size()] / y.quant->scale());
      }));
}

void ProductEnd::add_multipliers(const Context& context, NodeId id, Index channels) {
  const Node& node = context.node(id);
  const Operands operands = context.operands(id);
  const std::vector<Multiplier> all =
      reference::tflite::product_multipliers(operands, context.type(node.outputs[0]), node.op.is<MatMul>());
  const bool is_wide = reference::tflite::has_wide_sums(operands);
  const bool is_quick = biased_ == DType::Int32 && std::ranges::all_of(all, scales_down);
  rescale_ = is_wide ? "rescaled_wide" : is_quick ? "rescaled_down" : "rescaled";
  const auto add = [&](std::string_view name, DType dtype, FunctionRef<Index(const Multiplier&)> part) {
    inputs_.emplace_back(name, context.packed({&node, name, {channels}}, dtype, channels, [&](std::byte* to) {
      for (Index c = 0; c < channels; ++c) store_int(dtype, to, c, part(all[c % all.size()]));
    }));
  };
  add("mantissas", DType::Int32, [&](const Multiplier& by) { return is_wide ? by.mantissa_16() : by.mantissa; });
  // Far smaller exponents already saturate all but 0.
  add("exponents", DType::Int8, [](const Multiplier& by) { return std::min<Index>(by.exponent, INT8_MAX); });
}

void ProductEnd::add_to(Launch& launch, int lanes) const {
  launch.define("SUM", name_in_kernels(sum_)).define("SUMS_ARE_LONG", sum_ == DType::Int64 ? 1 : 0);
  launch.define("BIASED", name_in_kernels(biased_)).define("ADD_BIAS", biased_ == DType::Int64 ? "add_sat" : "any_add");
  launch.define("RESCALE", rescale_).define("CLAMPS", bounds_.is_unbounded() ? 0 : 1);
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
  if (x.quant && width_of(w.dtype) > width_of(x.dtype)) return no_kernel_for_types(graph, node);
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
