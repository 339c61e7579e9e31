// Plain recurrent layers, and SVDF.
#include "formats/tflite/operators.hpp"
#include "formats/tflite/ops/sequence.hpp"
#include "graph/ops/conv.hpp"
#include "graph/ops/matmul.hpp"
#include "graph/ops/recurrent.hpp"

namespace ulna::tflite {
namespace {

struct Layer {
  ValueId x;
  /// Where its four inputs start: weights, recurrent weights, bias and state.
  int first = 1;
  /// The input with more columns of weights, or -1.
  int auxiliary_weights = -1;
  bool backwards = false;
};

ValueId run_layer(const Context& c, const Layer& layer, Layout layout, schema::ActivationFunctionType activation) {
  using Activation = Recurrent::Activation;
  const std::optional<Interval> range = range_of(activation);
  const Recurrent op{.kind = Recurrent::Kind::Rnn,
                     .activations = {range ? Activation{Activation::Kind::Affine, 1, 0} : Activation{}},
                     .clip = range.value_or(Interval{})};
  const ValueId x = to_sequence(c, layer.x, layout, layer.backwards);
  ValueId weights = float_weights(c, layer.first);
  if (layer.auxiliary_weights >= 0) weights = c.concat({weights, float_weights(c, layer.auxiliary_weights)}, 1);
  const ValueId bias = c.input(layer.first + 2);
  const ValueId biases = c.concat({bias, c.filled(c.shape(bias), DType::Float32, 0)}, 0);
  Values inputs = {x, weights, float_weights(c, layer.first + 1), biases, kNoValue, state_for(c, layer.first + 3, x)};
  for (const int input : {1, 2, Recurrent::kBias, Recurrent::kHidden}) inputs[input] = c.unsqueeze(inputs[input], {0});
  const Values outputs = c.builder().add_many(op, inputs, 2);
  c.write_state(layer.first + 3, outputs[1]);
  return from_sequence(c, c.squeeze(outputs[0], {1}), layout, layer.backwards);
}

Values rnn(Context& c) {
  return {run_layer(c, {c.input(0)}, Layout::OneStep, c.options<schema::RNNOptions>().fused_activation_function())};
}

Values sequence_rnn(Context& c) {
  const auto& options = c.options<schema::SequenceRNNOptions>();
  return {run_layer(c, {c.input(0)}, layout_of(options.time_major()), options.fused_activation_function())};
}

Values bidirectional_rnn(Context& c) {
  constexpr int kAuxiliary = 9;
  const auto& options = c.options<schema::BidirectionalSequenceRNNOptions>();
  Values outputs;
  for (const int direction : {0, 1}) {
    const int more_weights = kAuxiliary + 1 + direction;
    const Layer layer{.x = input_for(c, direction == 1, kAuxiliary, more_weights),
                      .first = 1 + 4 * direction,
                      .auxiliary_weights = is_given(c, more_weights) ? more_weights : -1,
                      .backwards = direction == 1};
    outputs.push_back(run_layer(c, layer, layout_of(options.time_major()), options.fused_activation_function()));
  }
  return options.merge_outputs() ? Values{c.concat(outputs, -1)} : outputs;
}

/// x times weights, in the declared element `y`. An integer SVDF finds its factor in float32, so the product is given
/// that factor alone, as the scale of x.
ValueId scaled_product(const Context& c, const Op& op, Values inputs, const Element& y) {
  const TensorType x = c.type(inputs[0]);
  const TensorType w = c.type(inputs[1]);
  if (!x.quant) return c.add(op, inputs, y);
  require(w.quant && w.quant->is_per_tensor() && y.quant, "a quantised input needs one scale on every other operand");
  const float factor = x.quant->scale() * w.quant->scale() / y.quant->scale();
  inputs[0] = c.relabel(inputs[0], {x.dtype, per_tensor(factor, x.quant->zero_point())});
  inputs[1] = c.relabel(inputs[1], {w.dtype, per_tensor(1, w.quant->zero_point())});
  return c.relabel(c.add(op, inputs, {y.dtype, per_tensor(1, y.quant->zero_point())}), y);
}

/// Inputs: x [B, I], feature weights [F, I], time weights [F, M], optional bias, and the state: the last M features
/// of each filter. An output sums `rank` filters.
Values svdf(Context& c) {
  const auto& options = c.options<schema::SVDFOptions>();
  const ValueId x = c.input(0);
  const bool is_quantized = c.type(x).quant != nullptr;
  const ValueId time_weights = is_quantized ? c.input(2) : float_weights(c, 2);
  const TensorType filters = c.type(time_weights);
  require(filters.is_static() && filters.rank() == 2 && options.rank() > 0 && filters.shape[0] % options.rank() == 0,
          "the time weights {} do not fit the rank {}", filters.shape, options.rank());
  const Index units = filters.shape[0] / options.rank();
  const ValueId features =
      scaled_product(c, MatMul{.transpose_b = true}, {x, c.weights(1, c.dtype(x))}, c.type(c.input(4)).element());
  const ValueId history = c.reshape(c.input(4), {-1, filters.shape[0], filters.shape[1]});
  const ValueId state = c.concat({c.slice(history, 2, 1, kToTheEnd), c.unsqueeze(features, {2})}, 2);
  c.write_state(4, state);
  // A bias of int32 also says that the sums have 32 bits.
  const ValueId bias =
      is_given(c, 3) ? c.input(3) : c.filled(c.list({units}), is_quantized ? DType::Int32 : DType::Float32, 0);
  const Values inputs = {c.reshape(state, {-1, 1, filters.size()}), c.reshape(time_weights, {units, 1, -1}), bias};
  const ValueId y = c.squeeze(scaled_product(c, Conv{.groups = units}, inputs, c.declared()), {1});
  // The integer form always names a ReLU, and leaves it to the output's range.
  return {is_quantized ? y : c.activate(y, options.fused_activation_function())};
}

}  // namespace

std::vector<Importer> rnn_importers() {
  return {
      {"BIDIRECTIONAL_SEQUENCE_RNN", bidirectional_rnn},
      {"RNN", rnn},
      {"SVDF", svdf},
      {"UNIDIRECTIONAL_SEQUENCE_RNN", sequence_rnn},
  };
}

}  // namespace ulna::tflite
