// Folds the Converts around a float node into the node: Quantize(f(Dequantize(x))) -> f(x) on quantised types.
#include <cmath>

#include "graph/ops/conv.hpp"
#include "graph/ops/elementwise.hpp"
#include "graph/ops/matmul.hpp"
#include "graph/ops/movement.hpp"
#include "graph/ops/reduce.hpp"
#include "graph/ops/resize.hpp"
#include "passes/rules.hpp"

namespace ulna::rules {
namespace {

/// The quantised value that `id` is the float32 form of, or kNoValue.
ValueId quantized_source(const Graph& graph, ValueId id) {
  if (graph.producer_as<Convert>(id) == nullptr || !graph.type(id).is_float32()) return kNoValue;
  const ValueId source = graph.producer(id)->inputs[0];
  return graph.type(source).quant ? source : kNoValue;
}

ValueId quantized_activation(const Graph& graph, ValueId id) {
  const ValueId source = quantized_source(graph, id);
  return source != kNoValue && graph.type(source).is_quantized_8_bit() ? source : kNoValue;
}

/// A constant bias in steps of x's scale times the weights'. kNoValue if it is not constant, or does not fit.
ValueId integer_bias(Rewriter& r, ValueId bias, const Quantization& x, const Quantization& w) {
  const ValueId quantized = quantized_source(r.graph(), bias);
  const ValueId stored = quantized != kNoValue ? quantized : bias;
  if (r.graph().constant(stored) == nullptr) return kNoValue;
  std::vector<double> values = to_reals(r.type(stored), r.graph().constant(stored)->data());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = std::nearbyint(values[i] / (double{x.scale()} * w.scales[i % w.scales.size()]));
    if (!(std::abs(values[i]) < 0x1p30)) return kNoValue;
  }
  return r.constant(tensor_of_reals(DType::Int32, {std::ssize(values)}, values));
}

/// Weights whose scales run along another axis than the output channels make `infer` throw, which leaves the node be.
bool quantize_product_inputs(Rewriter& r, Builder::Inputs& inputs) {
  // A network's first layer has its change of layout after the Convert, with none before it to cancel against.
  const auto* transpose = r.graph().producer_as<Transpose>(inputs[0]);
  inputs[0] =
      quantized_activation(r.graph(), transpose != nullptr ? r.graph().producer(inputs[0])->inputs[0] : inputs[0]);
  if (transpose != nullptr && inputs[0] != kNoValue) inputs[0] = r.add(*transpose, {inputs[0]});
  inputs[1] = quantized_source(r.graph(), inputs[1]);
  if (inputs[0] == kNoValue || inputs[1] == kNoValue || !is_8_bit_integer(r.type(inputs[1]).dtype)) return false;
  if (inputs.size() < 3 || inputs[2] == kNoValue) return true;
  inputs[2] = integer_bias(r, inputs[2], *r.type(inputs[0]).quant, *r.type(inputs[1]).quant);
  return inputs[2] != kNoValue;
}

/// How many leading inputs carry the data of an operator that runs as well on quantised types; 0 for any other.
int computed_inputs(const Op& op) {
  using enum Binary::Kind;
  if (const auto* binary = op.as<Binary>())
    return binary->kind == Add || binary->kind == Sub || binary->kind == Mul ? 2 : 0;
  if (const auto* reduce = op.as<Reduce>()) return reduce->kind == Reduce::Kind::Mean ? 1 : 0;
  if (const auto* pool = op.as<Pool>()) return pool->kind == Pool::Kind::Average ? 1 : 0;
  return op.is<Unary>() || op.is<Softmax>() ? 1 : 0;
}

/// The same for operators that only choose among their inputs' elements, and so commute with quantising.
int moved_inputs(const Node& node) {
  const Op& op = node.op;
  if (op.is<Concat>()) return static_cast<int>(node.inputs.size());
  if (const auto* pool = op.as<Pool>()) return pool->kind == Pool::Kind::Max ? 1 : 0;
  if (const auto* resize = op.as<Resize>()) {
    return resize->mode == Resize::Mode::Nearest && resize->coordinates != Resize::Coordinates::CropAndResize ? 1 : 0;
  }
  const bool pads_with_zero = op.is<Pad>() && node.input(Pad::kValue) == kNoValue;
  return op.traits().view || op.is<Slice>() || op.is<DepthToSpace>() || op.is<Clamp>() || pads_with_zero ? 1 : 0;
}

}  // namespace

bool merge_converts(Rewriter& r, const Node& node) {
  if (!node.op.is<Convert>() || r.graph().producer_as<Convert>(node.inputs[0]) == nullptr) return false;
  const ValueId x = r.graph().producer(node.inputs[0])->inputs[0];
  const TensorType& first = r.type(x);
  const TensorType& middle = r.type(node.inputs[0]);
  const TensorType& last = r.type(node.outputs[0]);
  if (middle.quant) return false;
  // Through 16-bit floats it is a round trip that `widen_half_floats` made. Requantising with TFLite's arithmetic is
  // fixed point, and does not round as the trip through floats does.
  const bool is_round_trip =
      first.element() == last.element() && (middle.is_float32() ? width_of(first.dtype) <= 2 : !first.quant);
  if (is_round_trip) return r.replace(node.outputs[0], x);
  const bool requantizes = first.quant && last.quant && middle.is_float32() && node.arithmetic == Arithmetic::Onnx;
  return requantizes && r.replace(node.outputs[0], r.rebuild(node, Convert{}, {x}));
}

bool fold_qdq(Rewriter& r, const Node& node) {
  const Graph& graph = r.graph();
  if (!node.op.is<Convert>() || node.arithmetic != Arithmetic::Onnx) return false;
  const Element result = graph.type(node.outputs[0]).element();
  const Node* inner = graph.producer(node.inputs[0]);
  if (!result.quant || !graph.type(node.inputs[0]).is_float32() || inner == nullptr || inner->outputs.size() != 1)
    return false;
  const auto declined = [&](std::string_view reason) {
    return r.decline(*inner, "with the quantisation around it, as an integer kernel", reason);
  };
  if (!result.is_quantized_8_bit() || result.quant->scale() <= 0)
    return declined("its result does not become bytes with one positive scale");
  if (!graph.is_only_use(node.inputs[0])) return declined("its float result is needed too");
  Builder::Inputs inputs = inner->inputs;
  if (inner->op.is<Conv>() || inner->op.is<ConvTranspose>() || inner->op.is<MatMul>()) {
    if (!quantize_product_inputs(r, inputs))
      return declined("its input or weights are not quantised to bytes, or its bias does not fit 32 bits");
  } else {
    const int moved = moved_inputs(*inner);
    const int count = std::max(moved, computed_inputs(inner->op));
    if (count == 0) return declined("this operator has no integer form");
    for (int i = 0; i < count; ++i) {
      inputs[i] = quantized_activation(graph, inputs[i]);
      if (inputs[i] == kNoValue) return declined("an input is not quantised to bytes with one scale");
      if (moved > 0) inputs[i] = r.add(Convert{}, {inputs[i]}, result);
    }
  }
  r.stand_for(*inner);
  return r.replace(node.outputs[0], r.add(inner->op, inputs, result));
}

/// MatMul(x, Dequantize(weights)) -> MatMul(x, weights): a language model's weights are never held as floats twice.
bool keep_weights_quantized(Rewriter& r, const Node& node) {
  const Graph& graph = r.graph();
  if (!node.op.is<Convert>() || quantized_source(graph, node.outputs[0]) == kNoValue) return false;
  if (graph.constant(node.inputs[0]) == nullptr || !graph.is_only_use(node.outputs[0])) return false;
  const Use use = graph.value(node.outputs[0]).uses[0];
  const Node& product = graph.node(use.node);
  if (!product.op.is<MatMul>() || use.input != 1 || graph.type(node.inputs[0]).rank() != 2 ||
      !is_8_bit_integer(graph.type(node.inputs[0]).dtype))
    return false;
  Builder::Inputs inputs = product.inputs;
  inputs[1] = node.inputs[0];
  return r.replace(product.outputs[0], r.rebuild(product, product.op, inputs));
}

}  // namespace ulna::rules
