// LSTMs. An integer one is a core operator, and a float one is composed.
#include "formats/compose/lstm.hpp"

#include "formats/tflite/operators.hpp"
#include "formats/tflite/ops/sequence.hpp"
#include "graph/ops/fixed_point.hpp"
#include "graph/ops/matmul.hpp"

namespace ulna::tflite {
namespace {

using B = Binary::Kind;
using U = Unary::Kind;
using compose::Lstm;
/// The file's operators number their inputs as this does.
using L = QuantizedLstm;

Values integer_lstm(const Context& c, const Lstm& lstm) {
  constexpr Index kIntermediates = L::kGates + 1;
  const auto* intermediates = c.op().intermediates();
  if (c.dtype(lstm.inputs[0]) != DType::Int8 || length_of(intermediates) != kIntermediates || lstm.diagonal ||
      lstm.squash != Lstm::Squash::Tanh) {
    unsupported(
        "an integer LSTM must have int8 activations, 16-bit gates and tanh. Convert the model with the default "
        "integer quantisation, or unroll the LSTM");
  }
  const auto scale_of = [&](int which) {
    const QuantizationPtr quant = c.scope().element(intermediates->Get(which)).quant;
    require(quant != nullptr, "its intermediate tensor {} has no scale", which);
    return quant;
  };
  L op{.hidden_scale = scale_of(L::kGates)->scale(),
       .hidden_zero_point = scale_of(L::kGates)->zero_point(),
       .cell_clip = lstm.cell_clip,
       .projection_clip = lstm.projection_clip};
  for (int gate = lstm.first_gate(); gate < L::kGates; ++gate) {
    if (lstm.has(L::kNormFactors + gate)) op.gate_scales[gate] = scale_of(gate)->scale();
  }
  return c.builder().add_many(op, lstm.inputs, 3);
}

/// Where one direction's operands are among the operator's inputs.
struct Places {
  /// Added to the numbers of the weights and biases.
  int shift = 0;
  int output_state = L::kOutputState;
  bool has_norms = true;
  /// The first of four inputs with more columns of weights, or -1.
  int auxiliary_weights = -1;
  bool backwards = false;
};

ValueId run_lstm(const Context& c, Lstm lstm, ValueId x, Layout layout, const Places& places) {
  const bool is_integer = c.type(x).quant != nullptr;
  const auto operand = [&](int input) {
    return !is_given(c, input) ? kNoValue : is_integer ? c.input(input) : float_weights(c, input);
  };
  Values& in = lstm.inputs;
  in[0] = to_sequence(c, x, layout, places.backwards);
  for (int i = L::kWeights; i <= L::kProjectionBias; ++i) in[i] = operand(places.shift + i);
  in[L::kOutputState] = state_for(c, places.output_state, in[0]);
  in[L::kCellState] = state_for(c, places.output_state + 1, in[0]);
  for (int gate = lstm.first_gate(); gate < L::kGates; ++gate) {
    if (places.has_norms) in[L::kNormFactors + gate] = operand(L::kNormFactors + gate);
    if (places.auxiliary_weights < 0) continue;
    in[L::kWeights + gate] = c.concat({in[L::kWeights + gate], operand(places.auxiliary_weights + gate)}, 1);
  }
  const Values outputs = is_integer ? integer_lstm(c, lstm) : compose::float_lstm(c, lstm);
  c.write_state(places.output_state, outputs[1]);
  c.write_state(places.output_state + 1, outputs[2]);
  return from_sequence(c, outputs[0], layout, places.backwards);
}

template <class Options>
Lstm attributes_of(const Options& options) {
  const std::optional<Interval> range = range_of(options.fused_activation_function());
  return {.squash = range ? Lstm::Squash::Clamp : Lstm::Squash::Tanh,
          .range = range.value_or(Interval{}),
          .cell_clip = options.cell_clip(),
          .projection_clip = options.proj_clip()};
}

/// The oldest form. Inputs: x, the last output, all weights as one matrix, the bias, the last cell state. Outputs: the
/// output, the cell state, and the product's input and output.
Values basic_lstm(Context& c) {
  if (!c.type(c.input(0)).is_float32()) {
    unsupported("the basic LSTM kernel is only run on floats. Convert the model with a current converter");
  }
  const ValueId joined = c.concat({c.input(0), c.input(1)}, -1);
  const ValueId sums = c.add(MatMul{.transpose_b = true}, {joined, c.input(2), c.input(3)});
  const Values gates = c.builder().add_many(Split{-1}, {sums}, L::kGates);
  const auto gated = [&](ValueId gate, ValueId x) { return c.binary(B::Mul, c.unary(U::Sigmoid, gate), x); };
  const ValueId admitted = gated(gates[0], c.unary(U::Tanh, gates[1]));
  const ValueId cell = c.binary(B::Add, admitted, gated(gates[2], c.input(4)));
  const ValueId output = gated(gates[3], c.unary(U::Tanh, cell));
  c.write_state(1, output);
  c.write_state(4, cell);
  return {output, cell, joined, sums};
}

Values lstm_cell(Context& c) {
  const auto& options = c.options<schema::LSTMOptions>();
  if (known(options.kernel_type(), "kernel type") == schema::LSTMKernelType::BASIC) return basic_lstm(c);
  return {run_lstm(c, attributes_of(options), c.input(0), Layout::OneStep, {})};
}

Values sequence_lstm(Context& c) {
  const auto& options = c.options<schema::UnidirectionalSequenceLSTMOptions>();
  Lstm lstm = attributes_of(options);
  lstm.diagonal = options.diagonal_recurrent_tensors();
  return {run_lstm(c, lstm, c.input(0), layout_of(options.time_major()), {})};
}

Values bidirectional_lstm(Context& c) {
  constexpr int kStates = 1 + 2 * L::kProjectionBias;
  constexpr int kAuxiliary = kStates + 4;
  const auto& options = c.options<schema::BidirectionalSequenceLSTMOptions>();
  Values outputs;
  for (const int direction : {0, 1}) {
    const int more_weights = kAuxiliary + 1 + direction * L::kGates;
    const Places places{.shift = direction * L::kProjectionBias,
                        .output_state = kStates + 2 * direction,
                        .has_norms = false,
                        .auxiliary_weights = is_given(c, more_weights + L::kForgetGate) ? more_weights : -1,
                        .backwards = direction == 1};
    const ValueId x = input_for(c, places.backwards, kAuxiliary, more_weights + L::kForgetGate);
    outputs.push_back(run_lstm(c, attributes_of(options), x, layout_of(options.time_major()), places));
  }
  return options.merge_outputs() ? Values{c.concat(outputs, -1)} : outputs;
}

}  // namespace

std::vector<Importer> lstm_importers() {
  return {
      {"BIDIRECTIONAL_SEQUENCE_LSTM", bidirectional_lstm},
      {"LSTM", lstm_cell},
      {"UNIDIRECTIONAL_SEQUENCE_LSTM", sequence_lstm},
  };
}

}  // namespace ulna::tflite
