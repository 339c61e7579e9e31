#include "backends/opencl/products/conv.hpp"

#include "backends/opencl/families.hpp"
#include "backends/opencl/products/declines.hpp"
#include "backends/opencl/products/product.hpp"
#include "graph/ops/movement.hpp"
#include "graph/ops/quantize.hpp"

namespace ulna::opencl {
namespace {

Product start_convolution(const Context& context, NodeId id, const ConvGeometry& g) {
  Product product = start_product(context, id);
  product.images = g.batch;
  product.count = product.panels.matrices = g.groups;
  product.is_grouped = true;
  product.panels.channels = g.in_channels;
  return product;
}

/// The Transpose that brings a picture's few channels last, if the convolution can read past it.
NodeId planar_source(const Context& context, NodeId id, const ConvGeometry& g) {
  constexpr Index kMostChannels = 4;
  const ValueId x = context.node(id).inputs[0];
  const auto* transpose = context.graph().producer_as<Transpose>(x);
  const bool suits = transpose != nullptr && g.groups == 1 && g.in_channels > 1 && g.in_channels <= kMostChannels &&
                     transpose->permutation == to_channels_last(context.type(x).rank()).permutation;
  return suits ? context.graph().value(x).producer : kNoNode;
}

void lower_conv(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const Conv& op = conv_of(node);
  const ConvGeometry g = op.geometry(context.operands(id));
  if (node.op.is<Conv>() && context.graph().constant(node.inputs[1]) != nullptr &&
      (lower_if_separable(context, id, g, op.clamp) || lower_if_depthwise(context, id, g, op.clamp) ||
       lower_if_winograd(context, id, g, op.clamp))) {
    return;
  }
  const WindowGeometry& w = g.window;
  Product product = start_convolution(context, id, g);
  product.panels.columns = g.out_channels;
  product.panels.taps = w.taps();
  // The planner drops the Transpose once nothing reads it.
  if (const NodeId source = planar_source(context, id, g); source != kNoNode) {
    product.x = context.dense(context.node(source).inputs[0]);
    product.is_planar = true;
  }
  if (!product.is_planar && is_pointwise(w)) {
    product.images *= element_count(w.output);
  } else {
    for (int i = 0; i < w.rank(); ++i) product.axes.push_back({WindowAxis::of(w, i)});
  }
  add_product(context, id, std::move(product), {g.group_stride, g.out_stride, g.tap_stride, g.in_stride},
              ProductEnd(context, id, g.groups * g.out_channels, op.clamp));
}

Index floor_div(Index a, Index b) { return a >= 0 ? a / b : -ceil_div(-a, b); }

/// The tap of the file's kernel that a tap of the product is in a phase, or -1 if it has none.
Index original_tap(const WindowGeometry& w, std::span<const ProductAxis> axes, Index phase, Index tap) {
  Index original = 0;
  Index step = 1;
  for (int i = w.rank() - 1; i >= 0; --i) {
    const ProductAxis& axis = axes[i];
    const Index reach = phase % axis.phases + (axis.kernel - 1 - tap % axis.kernel) * axis.phases;
    if (reach >= w.extent(i) || reach % w.dilations[i] != 0) return -1;
    original += reach / w.dilations[i] * step;
    step *= w.kernel[i];
    phase /= axis.phases;
    tap /= axis.kernel;
  }
  return original;
}

/// The pixels of y that are a stride apart make an ordinary convolution. All those phases read the same windows, so
/// they are the columns of one product.
void lower_transposed(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const ConvTranspose& op = *node.op.as<ConvTranspose>();
  const ConvGeometry g = op.geometry(context.operands(id));
  const WindowGeometry& w = g.window;
  Product product = start_convolution(context, id, g);
  Panels& panels = product.panels;
  product.phase_columns = panels.columns = g.out_channels;
  for (int i = 0; i < w.rank(); ++i) {
    const Index stride = w.strides[i];
    const Index taps = ceil_div(w.extent(i), stride);
    const Index first = floor_div(w.before[i], stride);
    const WindowAxis window = {.input = w.input[i],
                               .output = floor_div(w.output[i] - 1 + w.before[i], stride) - first + 1,
                               .kernel = taps,
                               .before = taps - 1 - first};
    product.axes.push_back({window, /*phases=*/stride, /*crop=*/w.before[i] - first * stride, /*y_size=*/w.output[i]});
    narrow_index(window.output * stride);
    panels.columns = narrow_index(checked_mul(panels.columns, stride));
    panels.taps = narrow_index(checked_mul(panels.taps, taps));
  }
  narrow_index(checked_mul(checked_mul(panels.chunks(), panels.positions()), panels.matrices));
  set_constant_weights(context, id, product, {&node, "phases"},
                       [&](const WeightReader& weights, Index group, Index column, Index tap, float* to) {
                         const Index original = original_tap(w, product.axes, column / g.out_channels, tap);
                         for (Index c = 0; original >= 0 && c < g.in_channels; ++c)
                           to[c] = weights[g.weight_offset(group, column % g.out_channels, original, c)];
                       });
  const ProductEnd end(context, id, g.groups * g.out_channels, op.clamp);
  context.add("transposed gemm", end.nodes(), gemm_choice(context, product, end));
}

}  // namespace

const Conv& conv_of(const Node& node) {
  return node.op.is<Conv>() ? *node.op.as<Conv>() : node.op.as<IntegerConv>()->conv;
}

bool is_pointwise(const WindowGeometry& w) {
  return w.taps() == 1 && element_count(w.strides) == 1 && w.input == w.output && w.before == Ints::filled(w.rank(), 0);
}

std::vector<OpLowering> conv_lowerings() {
  return {{&kKindOf<Conv>, decline_conv, lower_conv},
          {&kKindOf<IntegerConv>, decline_conv, lower_conv},
          {&kKindOf<ConvTranspose>, decline_transposed, lower_transposed}};
}

}  // namespace ulna::opencl
