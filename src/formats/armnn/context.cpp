#include "formats/armnn/context.hpp"

#include "graph/ops/quantize.hpp"

namespace ulna::armnn {

Context::Context(File& file, const Layer& layer, Builder& builder, std::vector<Slot> inputs,
                 const CustomOperators& operators)
    : Composer(builder), file_(file), layer_(layer), inputs_(std::move(inputs)), custom_operators_(operators) {
  for (int i = 0; i < input_count(); ++i) {
    const schema::TensorInfo* info = layer.inputs[i].overridden;
    if (info == nullptr) continue;
    Slot& x = inputs_[i];
    const std::optional<Shape> shape = shape_of(info);
    if (shape && is_known(*shape) && *shape != type(x.value).shape) x.value = reshape(bytes(i), *shape);
    const bool keeps_scales = has_several_scales(info) && constant(x.value);
    x = {relabel(x.value, {dtype_of(*info), keeps_scales ? constant_scales(file, *info) : element_of(*info).quant}),
         info};
  }
}

Slot Context::slot(int index) const {
  require(index < input_count() && inputs_[index].value != kNoValue, "input {} is not connected", index);
  return inputs_[index];
}

ValueId Context::input(int index) const {
  const Slot x = slot(index);
  const QuantizationPtr quant = type(x.value).quant;
  return (quant ? !quant->is_per_tensor() : has_several_scales(x.info)) ? real(x) : x.value;
}

Slot Context::stored(const schema::ConstTensor* tensor, std::string_view name) const {
  require(tensor != nullptr, "it lacks its {}", name);
  const Tensor data = data_of(file_, *tensor);
  return {builder().constant(data, constant_scales(file_, *tensor->info())), tensor->info()};
}

int Context::rank(ValueId x) const {
  require(type(x).ranked, "the rank of its input is unknown. Give the network's inputs a rank");
  return type(x).rank();
}

ValueId Context::dequantized(ValueId x, const Quantization& quant) const {
  return add(Dequantize{{.axis = quant.axis}}, {x, builder().constant(vector_of(quant.scales))});
}

ValueId Context::real(const Slot& x) const {
  if (is_real(type(x.value))) return to_float32(x.value);
  return has_several_scales(x.info) ? dequantized(x.value, scales_of(file_, *x.info)) : cast(x.value, DType::Float32);
}

ValueId Context::real_bias(const Slot& bias) const {
  if (is_real(type(bias.value)) || bias.info == nullptr) return real(bias);
  const ValueId scales = builder().constant(vector_of(scales_of(file_, *bias.info).scales));
  return binary(Binary::Kind::Mul, cast(bias.value, DType::Float32), scales);
}

ValueId Context::number(int index) const {
  const ValueId x = input(index);
  return is_real(type(x)) ? to_float32(x) : x;
}

ValueId Context::converted(ValueId x, const Element& element) const {
  const TensorType from = type(x);
  if (from.element() == element) return x;
  if (!is_real(element)) return cast(is_real(from) ? to_float32(x) : x, element.dtype);
  const ValueId numbers = from.is_quantized_8_bit() ? x : real(Slot{x});
  return type(numbers).element() == element ? numbers : add(Convert{}, {numbers}, element);
}

ValueId Context::bytes(int index) const {
  const ValueId x = slot(index).value;
  const QuantizationPtr quant = type(x).quant;
  return quant && !quant->is_per_tensor() ? plain(x) : x;
}

Element Context::declared(int index) const {
  require(index < output_count(), "output {} is missing", index);
  Element element = layer_.outputs[index] != nullptr ? element_of(*layer_.outputs[index]) : type(input(0)).element();
  // Arm NN's optimiser overrules the file here, and callers read the bytes accordingly.
  if (layer_.kind == schema::Layer::SoftmaxLayer && element.dtype == DType::UInt8)
    element.quant = per_tensor(0x1p-8F, 0);
  return element;
}

std::optional<Shape> Context::declared_shape(int index) const {
  return index < output_count() ? shape_of(layer_.outputs[index]) : std::nullopt;
}

ValueId Context::with_channels_last(ValueId x, schema::DataLayout layout, FunctionRef<ValueId(ValueId)> compute) const {
  if (!is_channels_first(layout)) return compute(x);
  return add(to_channels_first(rank(x)), {compute(add(to_channels_last(rank(x)), {x}))});
}

ValueId Context::add_as_tflite(const Op& op, const Values& inputs, const Element& element) const {
  // Only the network's own builder knows which types are guesses, and those have no rank.
  if (!type(inputs[0]).ranked) return add(op, inputs, element);
  Builder other(builder().graph());
  other.stand_for({.op = {},
                   .inputs = {},
                   .arithmetic = Arithmetic::Tflite,
                   .sources = {std::make_shared<const Source>(layer_.source)},
                   .order = builder().graph().node_count()});
  return other.add(op, inputs, element);
}

bool is_channels_first(schema::DataLayout layout) {
  return meaning_of(layout, "data layout", {false, true, false, true});
}

Tensor vector_of(std::span<const float> values) {
  Tensor tensor = uninitialized_tensor(DType::Float32, {std::ssize(values)});
  std::ranges::copy(values, static_cast<float*>(tensor.data()));
  return tensor;
}

void refuse_number(std::string_view what, int number) {
  unsupported("its {} is number {}, which Ulna does not know. Run the model that the file was made from", what, number);
}

}  // namespace ulna::armnn
