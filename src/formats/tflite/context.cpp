#include "formats/tflite/context.hpp"

#include <functional>

#include "formats/tflite/tensors.hpp"

namespace ulna::tflite {

Context::Context(Scope& scope, const schema::Operator& op, Values inputs, Takes takes)
    : Composer(scope.builder()), scope_(scope), op_(op), inputs_(std::move(inputs)) {
  for (int i = 0; i < input_count(); ++i) {
    if (takes == Takes::Bytes && has(i) && has_several_scales(input_tensor(i))) inputs_[i] = plain(inputs_[i]);
  }
}

ValueId Context::input(int index) const {
  require(has(index), "input {} is missing", index);
  return inputs_[index];
}

Values Context::inputs() const {
  for (int i = 0; i < input_count(); ++i) input(i);
  return inputs_;
}

const schema::Tensor& Context::input_tensor(int index) const {
  input(index);
  return scope_.tensor(op_.inputs()->Get(index));
}

int Context::rank(int index) const {
  const TensorType inferred = type(input(index));
  return inferred.ranked ? inferred.rank() : ints_of(input_tensor(index).shape()).size();
}

Index Context::length(int index) const {
  const TensorType inferred = type(input(index));
  const Index entries = inferred.is_static() ? inferred.size() : element_count(shape_of(input_tensor(index)));
  require(entries <= Index{kMaxRank}, "input {} has {} entries, which is too many for a list of axes", index, entries);
  return entries;
}

Ints Context::fixed_ints(int index, std::string_view name) const {
  const std::optional<Ints> values = constant_ints(input(index));
  if (!values) unsupported("its {} is computed while the model runs. Export the model with a constant one", name);
  return *values;
}

Index Context::fixed_int(int index, std::string_view name) const {
  const Ints values = fixed_ints(index, name);
  require(values.size() == 1, "its {} is {}, but must be one number", name, values);
  return values[0];
}

ValueId Context::weights(int index, DType activations) const {
  const ValueId w = input(index);
  const TensorType stored = type(w);
  if (!is_float(activations) || stored.dtype == activations) return w;
  if (is_float(stored.dtype)) return add(Convert{}, {w}, {activations});
  // Before the format had int8, converters stored symmetric weights for float activations as uint8.
  const bool is_mislabelled = stored.dtype == DType::UInt8 && stored.quant && stored.quant->bits == 0 &&
                              stored.quant->block == 0 &&
                              std::ranges::all_of(stored.quant->zero_points, std::logical_not());
  return is_mislabelled ? relabel(w, {DType::Int8, stored.quant}) : w;
}

const schema::Tensor& Context::output_tensor(int index) const {
  require(index < output_count(), "output {} is missing", index);
  return scope_.tensor(op_.outputs()->Get(index));
}

Element Context::declared(int index) const { return element_of(output_tensor(index)); }

std::optional<Interval> range_of(schema::ActivationFunctionType activation) {
  using enum schema::ActivationFunctionType;
  switch (activation) {
    case NONE: return Interval{};
    case RELU: return Interval{.lo = 0};
    case RELU_N1_TO_1: return Interval{-1, 1};
    case RELU6: return Interval{0, 6};
    case TANH: return std::nullopt;
    default:
      unsupported("its fused activation is number {}, not a ReLU or tanh. Export that step as an operator of its own",
                  static_cast<int>(activation));
  }
}

ValueId Context::activate(ValueId x, schema::ActivationFunctionType activation) const {
  const std::optional<Interval> range = range_of(activation);
  if (!range) return unary(Unary::Kind::Tanh, x);
  return range->is_unbounded() ? x : add(Clamp{*range}, {x});
}

void Context::write_state(int index, ValueId value) const {
  const ValueId state = relabel(reshape_to(value, shape(input(index))), type(input(index)).element());
  scope_.write_state(op_.inputs()->Get(index), state);
}

}  // namespace ulna::tflite
