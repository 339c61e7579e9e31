#include <numeric>

#include "backends/cpu/dense.hpp"
#include "backends/cpu/depthwise.hpp"
#include "backends/cpu/product_step.hpp"
#include "backends/cpu/scattered_conv.hpp"
#include "backends/cpu/winograd.hpp"

namespace ulna::cpu {
namespace {

constexpr int kMostAxes = 3;

Product product_of(const Context& context, NodeId id, const ConvGeometry& g) {
  const WindowGeometry& w = g.window;
  Product product = start_product(context, id);
  product.images = g.batch;
  product.groups = product.matrices = g.groups;
  product.in_channels = g.in_channels;
  product.out_channels = g.out_channels;
  product.y_image_rows = element_count(w.output);
  product.matrix_step = g.group_stride;
  product.out_step = g.out_stride;
  product.in_step = g.in_stride;
  const Ints y_steps = strides_of(w.output);
  const Ints tap_steps = strides_of(w.kernel);
  for (int i = 0; i < w.rank(); ++i)
    product.axes[kMostAxes - w.rank() + i] = {WindowAxis::of(w, i), y_steps[i], tap_steps[i] * g.tap_stride};
  return product;
}

/// Where every output pixel reads just the input pixel at its own place, all are one row, which can be cut anywhere.
void flatten_if_pointwise(Product& product) {
  if (!product.is_pointwise()) return;
  const Index pixels = product.pixels();
  product.images = 1;
  product.axes = {ProductAxis{}, ProductAxis{}, ProductAxis{{.input = pixels, .output = pixels}, /*y_step=*/1}};
}

/// The node as a product, if it is a Conv.
std::optional<ConvProduct> conv_at(const Context& context, NodeId id) {
  const Conv* conv = id != kNoNode ? context.node(id).op.as<Conv>() : nullptr;
  if (conv == nullptr) return std::nullopt;
  return ConvProduct{product_of(context, id, conv->geometry(context.operands(id))), conv->clamp};
}

/// Lowers a depthwise convolution, with the 1x1 ones before and after it if they suit it.
bool lower_if_depthwise_block(const Context& context, const ConvProduct& first) {
  DepthwiseBlock block{.depthwise = first};
  if (!suits_depthwise(context, first.product)) {
    const std::optional<ConvProduct> next = conv_at(context, Expansion::reader_of(context, first.product));
    if (!next || !suits_depthwise(context, next->product) || next->product.out_channels != 1) return false;
    block = {first, *next};
  }
  block.projection = conv_at(context, projection_after(context, block.depthwise.product));
  if (block.projection) flatten_if_pointwise(block.projection->product);
  lower_depthwise(context, block);
  return true;
}

void lower_conv(const Context& context, NodeId id) {
  const Op& op = context.node(id).op;
  const Conv& conv = op.is<Conv>() ? *op.as<Conv>() : op.as<IntegerConv>()->conv;
  Product product = product_of(context, id, conv.geometry(context.operands(id)));
  if (lower_if_depthwise_block(context, {product, conv.clamp})) return;
  if (const int side = winograd_side(context, product); side > 0)
    return lower_winograd(context, product, side, conv.clamp);
  flatten_if_pointwise(product);
  if (product.pixels() <= kMostMatVecRows && lower_if_dense(context, product, conv.clamp)) return;
  lower_products(context, {std::move(product)}, {.clamp = conv.clamp});
}

/// The outputs of a transposed convolution at `phase`, `phase + stride`, ... are an ordinary convolution with some of
/// the taps, in reverse. Narrows one axis of `product` to those.
void select_phase(Product& product, int i, Index phase) {
  const ProductAxis whole = product.axes[i];
  ProductAxis& axis = product.axes[i];
  const Index tap_step = whole.stride / std::gcd(whole.stride, whole.dilation);
  const auto lands = [&](Index tap) { return (phase + whole.before - tap * whole.dilation) % whole.stride == 0; };
  Index last = whole.kernel - 1;
  while (last >= 0 && !lands(last)) --last;
  axis.output = ceil_div(whole.output - phase, whole.stride);
  axis.kernel = last < 0 ? 0 : last / tap_step + 1;
  axis.stride = 1;
  axis.dilation = axis.kernel > 1 ? whole.dilation * tap_step / whole.stride : 1;
  axis.before = last < 0 ? 0 : (last * whole.dilation - phase - whole.before) / whole.stride;
  axis.y_step = whole.y_step * whole.stride;
  axis.weight_step = -whole.weight_step * tap_step;
  product.y_first_row += phase * whole.y_step;
  product.first_weight += std::max<Index>(last, 0) * whole.weight_step;
}

void lower_conv_transpose(const Context& context, NodeId id) {
  const ConvTranspose& conv = *context.node(id).op.as<ConvTranspose>();
  const Product whole = product_of(context, id, conv.geometry(context.operands(id)));
  if (lower_if_scattered(context, whole, conv.clamp)) return;
  Shape phases;
  for (const ProductAxis& axis : whole.axes) phases.push_back(std::min(axis.stride, axis.output));
  std::vector<Product> products;
  Ints phase = Ints::filled(kMostAxes, 0);
  do {
    Product& product = products.emplace_back(whole);
    for (int i = 0; i < kMostAxes; ++i) select_phase(product, i, phase[i]);
  } while (next_position(phase, phases));
  lower_products(context, std::move(products), {.clamp = conv.clamp});
}

std::string decline(const Graph& graph, const Node& node) {
  const TensorType& weights = graph.type(node.inputs[1]);
  if (!weights.ranked || weights.rank() > kMostAxes + 2)
    return fmt::format("it convolves along at most {} axes", kMostAxes);
  return is_integer_product(node) ? decline_integer_product(graph, node) : decline_product(graph, node);
}

}  // namespace

std::vector<OpLowering> conv_lowerings() {
  return {{&kKindOf<Conv>, decline, lower_conv},
          {&kKindOf<IntegerConv>, decline, lower_conv},
          {&kKindOf<ConvTranspose>, decline, lower_conv_transpose}};
}

}  // namespace ulna::cpu
