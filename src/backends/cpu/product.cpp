#include "backends/cpu/product.hpp"

#include <utility>

namespace ulna::cpu {
namespace {

const float* output_scales(const Context& context, const Node& node) {
  const Quantization& w = *context.type(node.inputs[1]).quant;
  const TensorType& y = context.type(node.outputs[0]);
  const Index channels = context.type(node.inputs[1]).rank() > 1 ? y.shape.back() : 1;
  const auto make = [&] {
    const Index count = channels * (channels <= kMostRepeatedScales ? kScaleRepeats : 1);
    Buffer scales(count * 4);
    const float x_scale = context.type(node.inputs[0]).quant->scale();
    for (Index c = 0; c < count; ++c)
      scales.as<float>()[c] = x_scale * w.scales[c % w.scales.size()] / y.quant->scale();
    return scales;
  };
  return context.lowering.weights().get({&node, "scales", {channels}}, make).as<float>();
}

}  // namespace

Product start_product(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  Product product{.node = id,
                  .on_bytes = !context.type(node.inputs[0]).is_float32(),
                  .weights = context.type(node.inputs[1]).element()};
  product.quantization_source = product.weights.quant.get();
  if (!is_integer_product(node)) {
    product.narrows = !product.on_bytes && context.kernels.gemm_narrow.widest > 0;
    product.bias = node.input(2);
    return product;
  }
  const Operands operands = context.operands(id);
  Quantization quant{.scales = {1}, .zero_points = {0}};
  if (operands.has(3)) {
    const std::vector<Index> zero_points = operands.all_ints(3);
    quant.zero_points.assign(zero_points.begin(), zero_points.end());
  }
  product.weights.quant = std::make_shared<const Quantization>(std::move(quant));
  product.quantization_source = operands.data(3);
  return product;
}

ProductEnd::ProductEnd(const Context& context, NodeId id, Interval clamp, bool takes_residual, bool takes_followers)
    : x(context.node(id).inputs[0]), chain(context, id) {
  const Node& node = context.node(id);
  if (takes_residual && clamp.is_unbounded()) {
    if (const auto taken = chain.take_residual(context)) {
      residual = taken->value;
      clamp = taken->clamp;
    }
  }
  if (takes_followers) chain.take_followers(context);
  output = output_form(context.type(node.outputs[0]), clamp, node.arithmetic);
  if (is_bytes(context.type(x))) scales = output_scales(context, node);
}

Step ProductEnd::start_step(std::string_view name) const {
  Step step = chain.start_step(name);
  step.reads.push_back({.value = x, .strided = true});
  return step;
}

std::string decline_product(const Graph& graph, const Node& node) {
  const TensorType& x = graph.type(node.inputs[0]);
  const TensorType& w = graph.type(node.inputs[1]);
  const ValueId bias = node.input(2);
  const bool byte_weights = w.quant && is_8_bit_integer(w.dtype);
  const bool floats = x.is_float32() && (w.is_float32() || (byte_weights && graph.constant(node.inputs[1]) != nullptr));
  const bool bytes = is_bytes(x) && byte_weights && is_bytes(graph.type(node.outputs[0])) &&
                     (bias == kNoValue || graph.type(bias).dtype == DType::Int32);
  const TensorType& y = graph.type(node.outputs[0]);
  const bool words = x.dtype == DType::Int16 && x.quant && byte_weights && y.dtype == DType::Int16 &&
                     y.quant->scale() > 0 && node.arithmetic == Arithmetic::Tflite;
  return floats || bytes || words ? "" : no_kernel_for_types(graph, node);
}

std::string decline_integer_product(const Graph& graph, const Node& node) {
  if (std::string reason = decline_zero_points_of_x(graph, node); !reason.empty()) return reason;
  const ValueId of_weights = node.input(3);
  if (of_weights != kNoValue && (graph.constant(of_weights) == nullptr || graph.type(of_weights).rank() > 1)) {
    return "it takes constant zero points for the weights, at most one for each output channel";
  }
  return {};
}

RowStager RowStager::for_tiles(const GemmFamily& family, ByteForm form) {
  // Staged bytes keep their zero point, so that is their padding.
  const int as_unsigned = form.zero_point + (form.is_signed ? 128 : 0);
  const int fill = family.factors == Factors::Bytes         ? as_unsigned
                   : family.factors == Factors::SignedBytes ? as_unsigned - 128
                                                            : 0;
  return {family.stage, form, are_integers(family.factors) ? 1 : 4, factor_width(family.factors), fill};
}

void RowStager::stage(const Row& row, std::byte* to, Index to_stride) const {
  const Index pixel_bytes = to_stride * to_width;
  const auto count_below = [&](Index bound) {
    const Index distance = std::max<Index>(0, bound - row.first);
    return std::min(row.count, row.step == 1 ? distance : ceil_div(distance, row.step));
  };
  const Index begin = row.pixels != nullptr ? count_below(0) : row.count;
  const Index end = std::max(begin, count_below(row.width));
  if (begin > 0) std::memset(to, fill, begin * pixel_bytes);
  if (end < row.count) std::memset(to + end * pixel_bytes, fill, (row.count - end) * pixel_bytes);
  if (begin == end) return;
  MapArgs args{.rows = end - begin,
               .columns = row.channels,
               .a = {.data = row.pixels + (row.first + begin * row.step) * row.pixel_stride * from_width,
                     .stride = row.step * row.pixel_stride,
                     .form = form},
               .y = to + begin * pixel_bytes,
               .y_stride = to_stride};
  if (args.a.stride == row.channels && to_stride == row.channels) args.columns *= std::exchange(args.rows, 1);
  convert(args);
}

}  // namespace ulna::cpu
