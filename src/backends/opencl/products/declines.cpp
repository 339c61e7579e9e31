#include "backends/opencl/products/declines.hpp"

#include "backends/opencl/products/conv.hpp"
#include "backends/opencl/window.hpp"

namespace ulna::opencl {
namespace {

/// A kernel's arguments grow with the axes.
constexpr int kMostAxes = 4;
/// A transposed convolution packs and multiplies every place that its kernel spans, in whole strides: zeros too.
constexpr double kMostPlacesPerTap = 1024;

std::string decline_integer_product(const Graph& graph, const Node& node) {
  if (std::string reason = decline_zero_points_of_x(graph, node); !reason.empty()) return reason;
  const ValueId of_weights = node.input(3);
  if (of_weights == kNoValue) return {};
  const bool is_constant = graph.constant(node.inputs[1]) != nullptr && graph.constant(of_weights) != nullptr;
  return is_constant && graph.type(of_weights).rank() <= 1
             ? ""
             : "it takes zero points only for constant weights, and at most one for each output channel";
}

/// Empty if the weights have too few axes, which is an error once shapes are known.
Shape kernel_of(const Shape& w, WeightLayout layout) {
  const int first = layout == WeightLayout::OIK || layout == WeightLayout::IOK ? 2 : 1;
  return w.size() > 2 ? w.slice(first, first + w.size() - 2) : Shape{};
}

std::string decline_convolution(const DeviceFacts& facts, const Graph& graph, const Node& node, const Window& window,
                                WeightLayout layout) {
  if (std::string reason = decline_product(facts, graph, node); !reason.empty()) return reason;
  const TensorType& w = graph.type(node.inputs[1]);
  if (!w.ranked || w.rank() > kMostAxes + 2) return fmt::format("it takes at most {} spatial axes", kMostAxes);
  return decline_window(window, kernel_of(w.shape, layout));
}

double places_per_tap(const Window& window, const Shape& kernel) {
  double places = 1;
  for (int i = 0; i < kernel.size(); ++i) {
    const auto on_axis = [&](const Ints& values) { return i < values.size() ? std::max<Index>(values[i], 1) : 1; };
    const Index extent = (kernel[i] - 1) * on_axis(window.dilations) + 1;
    places *= static_cast<double>(round_up(extent, on_axis(window.strides))) / static_cast<double>(kernel[i]);
  }
  return places;
}

}  // namespace

std::string decline_product(const DeviceFacts& facts, const Graph& graph, const Node& node) {
  if (is_integer_product(node)) return decline_integer_product(graph, node);
  const TensorType& x = graph.type(node.inputs[0]);
  const TensorType& w = graph.type(node.inputs[1]);
  const bool is_constant = graph.constant(node.inputs[1]) != nullptr;
  if (!is_constant && !computes_as_float(w)) return no_kernel_for_types(graph, node);
  if (x.quant && width_of(w.dtype) > width_of(x.dtype)) return no_kernel_for_types(graph, node);
  return decline_unless_reals(facts, graph, node);
}

std::string decline_conv(const DeviceFacts& facts, const Graph& graph, const Node& node) {
  return decline_convolution(facts, graph, node, conv_of(node).window, conv_of(node).layout);
}

std::string decline_transposed(const DeviceFacts& facts, const Graph& graph, const Node& node) {
  const ConvTranspose& op = *node.op.as<ConvTranspose>();
  if (graph.constant(node.inputs[1]) == nullptr) return "it takes only constant weights";
  if (std::string reason = decline_convolution(facts, graph, node, op.window, op.layout); !reason.empty())
    return reason;
  return places_per_tap(op.window, kernel_of(graph.type(node.inputs[1]).shape, op.layout)) > kMostPlacesPerTap
             ? fmt::format("its strides and dilations leave each weight over {} places", kMostPlacesPerTap)
             : "";
}

}  // namespace ulna::opencl
