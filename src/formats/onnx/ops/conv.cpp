// Convolution. Each is wrapped in transposes, which the rewrites cancel.
#include "formats/onnx/operators.hpp"
#include "formats/onnx/ops/window.hpp"
#include "graph/ops/indexing.hpp"

namespace ulna::onnx {
namespace {

Outputs conv(NodeReader& node) {
  const int rank = conv_rank(node[0], node[1]);
  const Conv op = read_conv(node, node[1]);
  return channels_to_first(emit(op, {channels_to_last(node[0], rank), node[1], node[2]}), rank);
}

Outputs conv_transpose(NodeReader& node) {
  const int rank = conv_rank(node[0], node[1]);
  const Conv plain = read_conv(node, node[1]);
  ConvTranspose op = {.window = plain.window,
                      .layout = WeightLayout::IOK,
                      .groups = plain.groups,
                      .output_padding = node.integers("output_padding")};
  Ints sizes = node.integers("output_shape");
  if (sizes.size() == rank && rank > 2) sizes = sizes.slice(2, rank);
  // With a size the padding is what it leaves over, and only SAME_UPPER puts the odd cell at the end.
  if (!sizes.empty() && op.window.padding == Padding::Explicit) op.window.padding = Padding::SameLower;
  const Expr x = channels_to_last(node[0], rank);
  return channels_to_first(emit(op, {x, node[1], node[2], sizes.empty() ? Expr() : node.ints(sizes)}), rank);
}

Attribute real_attribute(std::string_view name, float value) {
  return {.name = name, .kind = Attribute::Kind::Float, .floats = {value}};
}

/// The activation that ONNX Runtime's optimiser has merged into a node, imported as the node that it was.
Expr fused_activation(NodeReader& node, Expr x, std::vector<Attribute> attributes) {
  constexpr std::array<std::string_view, 11> kKnown = {"Elu",      "HardSigmoid", "HardSwish",      "LeakyRelu",
                                                       "Relu",     "Selu",        "Sigmoid",        "Softplus",
                                                       "Softsign", "Tanh",        "ThresholdedRelu"};
  const std::string_view name = node.text("activation", "");
  if (name.empty()) return x;
  if (std::ranges::count(kKnown, name) == 0) {
    unsupported("the activation {} is not supported. Export the model with another", quote(name));
  }
  NodeProto proto;
  proto.attributes = std::move(attributes);
  NodeReader activation(node.scope(), proto, {{x}});
  return find_operator("", name)->import(activation).values[0];
}

Outputs fused_conv(NodeReader& node) {
  const Expr y = plus_optional(conv(node).values[0], node[3]);
  const std::vector<float> parameters = node.reals("activation_params");
  if (node.text("activation", "") == "Clip") {
    require(parameters.size() == 2, "the activation Clip lacks its bounds");
    return emit(Clamp{{parameters[0], parameters[1]}}, {y});
  }
  std::vector<Attribute> attributes;
  for (const std::string_view name : {"alpha", "beta"}) {
    if (attributes.size() < parameters.size())
      attributes.push_back(real_attribute(name, parameters[attributes.size()]));
  }
  return fused_activation(node, y, attributes);
}

Outputs fused_gemm(NodeReader& node) {
  std::vector<Attribute> attributes;
  for (const std::string_view name : {"alpha", "beta", "gamma"}) {
    const std::optional<float> value = node.optional_real(fmt::format("activation_{}", name));
    if (value) attributes.push_back(real_attribute(name, *value));
  }
  return fused_activation(node, find_operator("", "Gemm")->import(node).values[0], attributes);
}

/// A depthwise convolution over [N, C, L] that sees only the past, of which the last call's end is the state.
Outputs causal_conv_with_state(NodeReader& node) {
  const Expr x = node[0];
  const Expr remembered = size_along(node[1], 2) - 1;
  const Expr whole = node[3] ? concat({node[3], x}, 2) : emit(Pad{}, {x, join(x, {0, 0, remembered, 0, 0, 0})});
  const Conv op = {.layout = WeightLayout::OIK, .groups = 0};
  const Expr y = channels_to_first(emit(op, {channels_to_last(whole, 3), node[1], node[2]}), 3);
  const bool activates = node.choice<bool>("activation", {{"none", false}, {"silu", true}, {"swish", true}});
  return {activates ? unary(Unary::Kind::Silu, y) : y, slice(whole, 2, size_along(x, 2), kToEnd)};
}

/// Adds each column [C x block] of x [N, C x block, positions] to the window of the image that it came from.
Outputs col_to_im(NodeReader& node) {
  const Expr x = node[0];
  const Window window = read_window(node);
  const Index axes = node[1].known_length();
  const WindowGeometry g = window.unplaced(unknown_shape(axes + 2), Ints::filled(axes, 1));
  const Expr padded = node[1] + x.ints(g.before) + x.ints(g.after);
  // The offset in the padded image of each tap, and that of each window.
  Expr taps = x.integer(0);
  Expr windows = x.integer(0);
  for (int axis = 0; axis < g.rank(); ++axis) {
    const Expr size = gather(padded, x.integer(axis), 0);
    const Expr reach = (gather(node[2], x.integer(axis), 0) - 1) * x.integer(g.dilations[axis]);
    const auto steps = [&](Expr limit, Index step) { return emit(Range{}, {x.integer(0), limit, x.integer(step)}); };
    taps = unsqueeze(taps * size, {-1}) + steps(reach + 1, g.dilations[axis]);
    windows = unsqueeze(windows * size, {-1}) + steps(size - reach, g.strides[axis]);
  }
  const Expr places = as_vector(reshape(taps, {-1, 1}) + as_vector(windows));
  const Expr columns = reshape(x, {size_along(x, 0), -1, shape_of(places)});
  const Expr planes = shape_of(columns, 0, 2);
  const Expr zeros = expand(x.like(0), {planes, reduce(Reduce::Kind::Product, padded, {0}, true)});
  const Expr sums = emit(ScatterElements{2, Combine::Add}, {zeros, expand(places, {shape_of(columns)}), columns});
  const Expr starts = x.ints(g.before);
  return emit(Slice{}, {reshape(sums, {planes, padded}), starts, starts + node[1], x.ints(spatial_axes(g.rank() + 2))});
}

}  // namespace

Operators conv_operators() {
  return {
      {"CausalConvWithState", {2, 4}, causal_conv_with_state, Precision::Float32},
      {"Col2Im", {3, 3}, col_to_im, Precision::Float32},
      {"Conv", {2, 3}, conv},
      {"ConvTranspose", {2, 3}, conv_transpose},
      {"FusedConv", {2, 4}, fused_conv, Precision::AsGiven, kMicrosoft},
      {"FusedGemm", {2, 3}, fused_gemm, Precision::AsGiven, kMicrosoft},
  };
}

}  // namespace ulna::onnx
