#include "backends/opencl/products/product_end.hpp"

#include <cmath>

#include "backends/opencl/fixed_point.hpp"
#include "backends/product_form.hpp"
#include "backends/reference/tflite/product.hpp"
#include "graph/ops/matmul.hpp"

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

/// Whether `scales_down` holds for all of a product's multipliers, however they round.
bool only_scales_down(const Operands& operands, const Element& y) {
  const auto [least, most] = std::ranges::minmax(operands.type(1).quant->scales);
  const float x_scale = operands.type(0).quant->scale();
  const double product = std::max(double{x_scale * most}, double{x_scale} * most);
  return least >= 0 && product < 0.999 * y.quant->scale();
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
  const double largest = largest_sum(context, id);
  sum_ = integers_for(largest);
  biased_ = integers_for(largest + largest_bias(context, id));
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
  const TensorType& y = context.type(node.outputs[0]);
  const bool is_wide = reference::tflite::has_wide_sums(operands);
  const bool is_quick = biased_ == DType::Int32 && only_scales_down(operands, y);
  rescale_ = is_wide ? "rescaled_wide" : is_quick ? "rescaled_down" : "rescaled";
  std::vector<Multiplier> all;
  const auto add = [&](std::string_view name, DType dtype, FunctionRef<Index(const Multiplier&)> part) {
    inputs_.emplace_back(name, context.packed({&node, name, {channels}}, dtype, channels, [&](std::byte* to) {
      if (all.empty()) all = reference::tflite::product_multipliers(operands, y, node.op.is<MatMul>());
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

}  // namespace ulna::opencl
