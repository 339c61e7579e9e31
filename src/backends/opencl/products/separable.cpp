// A depthwise convolution and the pointwise one after it, as one launch: see kernels/product_x.cl.
#include "backends/opencl/products/conv.hpp"
#include "backends/opencl/products/product.hpp"

namespace ulna::opencl {
namespace {

constexpr Index kMostTaps = 9;

/// Each block of columns computes the depthwise convolution again, and with more loads. On an H200 that pays only
/// while it takes less time than the launch that it saves.
bool is_worth_fusing(const DeviceFacts& facts, Index elements, Index columns) {
  constexpr Index kElementsPerUnitAndLaunch = 4096;
  return !facts.is_mobile &&
         ceil_div(columns, kColumnBlock) * elements <= facts.compute_units * kElementsPerUnitAndLaunch;
}

View filter_of(const Context& context, NodeId id, const ConvGeometry& g, Interval clamp) {
  const Index weights = g.window.taps() * g.groups;
  return context.packed({&context.node(id), "filter"}, DType::Float32, weights + g.groups + 2, [&](std::byte* bytes) {
    auto* to = reinterpret_cast<float*>(bytes);
    const WeightReader reader(context, id);
    for (Index i = 0; i < weights; ++i) to[i] = reader[g.weight_offset(i % g.groups, 0, i / g.groups, 0)];
    if (const void* bias = context.operands(id).data(2)) std::memcpy(to + weights, bias, g.groups * sizeof(float));
    to[weights + g.groups] = clamp.lo;
    to[weights + g.groups + 1] = clamp.hi;
  });
}

}  // namespace

bool lower_if_separable(const Context& context, NodeId id, const ConvGeometry& g, Interval clamp) {
  const Node& node = context.node(id);
  const WindowGeometry& w = g.window;
  const ValueId middle = node.outputs[0];
  const NodeId next = context.lowering.only_reader(middle);
  const Conv* op = next != kNoNode ? context.node(next).op.as<Conv>() : nullptr;
  const bool has_constant_bias = node.input(2) == kNoValue || context.graph().constant(node.inputs[2]) != nullptr;
  if (op == nullptr || context.node(next).inputs[0] != middle || !context.type(middle).is_float32() ||
      !has_constant_bias || g.in_channels != 1 || g.out_channels != 1 || w.dilations != Ints{1, 1} ||
      w.taps() > kMostTaps || g.groups % chunk_length(factors_for(context, next)) != 0) {
    return false;
  }
  const ConvGeometry pointwise = op->geometry(context.operands(next));
  if (pointwise.groups != 1 || !is_pointwise(pointwise.window) ||
      !is_worth_fusing(context.facts(), context.type(middle).size(), pointwise.out_channels)) {
    return false;
  }
  Product product = start_product(context, next);
  product.x = context.rows(node.inputs[0]);
  product.images = g.batch;
  product.panels.columns = pointwise.out_channels;
  product.panels.channels = g.groups;
  product.inputs.emplace_back("filter", filter_of(context, id, g, clamp));
  product.filter = w.kernel;
  for (const int i : {0, 1})
    product.axes.push_back(
        {{.input = w.input[i], .output = w.output[i], .stride = w.strides[i], .before = w.before[i]}});
  add_product(context, next, std::move(product),
              {pointwise.group_stride, pointwise.out_stride, pointwise.tap_stride, pointwise.in_stride},
              ProductEnd(context, next, pointwise.out_channels, op->clamp), id);
  return true;
}

}  // namespace ulna::opencl
