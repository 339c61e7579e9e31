// LSTMs. An integer one is a core operator, and so is a plain float one. One with a projection, layer norms or
// another rarity is a Loop over its steps.
#include "formats/tflite/body.hpp"
#include "formats/tflite/operators.hpp"
#include "formats/tflite/ops/sequence.hpp"
#include "graph/ops/control.hpp"
#include "graph/ops/fixed_point.hpp"
#include "graph/ops/indexing.hpp"
#include "graph/ops/matmul.hpp"
#include "graph/ops/norm.hpp"
#include "graph/ops/recurrent.hpp"

namespace ulna::tflite {
namespace {

using B = Binary::Kind;
using U = Unary::Kind;
using Activation = schema::ActivationFunctionType;
/// The file's operators number their inputs as this does.
using L = QuantizedLstm;

constexpr int kInputCount = L::kNormFactors + L::kGates;

/// One direction.
struct Lstm {
  Activation activation = Activation::TANH;
  float cell_clip = 0;
  float projection_clip = 0;
  /// The recurrent weights are vectors: the diagonals of the matrices.
  bool diagonal = false;
  /// Numbered as L's, with x as a sequence and the states as matrices.
  Values inputs = Values(kInputCount, kNoValue);

  bool has(int input) const { return inputs[input] != kNoValue; }
  int first_gate() const { return has(L::kWeights + L::kInputGate) ? L::kInputGate : L::kForgetGate; }
};

Interval clip_range(float clip) { return clip > 0 ? Interval{-clip, clip} : Interval{}; }

Values integer_lstm(const Context& c, const Lstm& lstm) {
  constexpr Index kIntermediates = L::kGates + 1;
  const auto* intermediates = c.op().intermediates();
  if (c.dtype(lstm.inputs[0]) != DType::Int8 || length_of(intermediates) != kIntermediates || lstm.diagonal ||
      lstm.activation != Activation::TANH) {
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

/// One operand of several gates, joined in Recurrent's order. 1 - sigmoid(z) is sigmoid(-z), so an input gate that is
/// coupled to the forget gate has the negatives of that gate's operands.
ValueId stack_gates(const Context& c, const Lstm& lstm, std::initializer_list<int> gates, FunctionRef<int(int)> input) {
  Values parts;
  for (const int gate : gates) {
    const bool is_coupled = gate < lstm.first_gate();
    parts.push_back(is_coupled ? c.unary(U::Neg, lstm.inputs[input(L::kForgetGate)]) : lstm.inputs[input(gate)]);
  }
  return c.unsqueeze(c.concat(parts, 0), {0});
}

Values fused_lstm(const Context& c, const Lstm& lstm) {
  const auto stack = [&](int first) {
    return stack_gates(c, lstm, {L::kInputGate, L::kOutputGate, L::kForgetGate, L::kCandidate},
                       [first](int gate) { return first + gate; });
  };
  const ValueId bias = stack(L::kBiases);
  Values inputs = {lstm.inputs[0],
                   stack(L::kWeights),
                   stack(L::kRecurrentWeights),
                   c.concat({bias, c.filled(c.shape(bias), DType::Float32, 0)}, 1),
                   kNoValue,
                   c.unsqueeze(lstm.inputs[L::kOutputState], {0}),
                   c.unsqueeze(lstm.inputs[L::kCellState], {0})};
  if (lstm.has(L::peephole(L::kForgetGate))) {
    inputs.push_back(stack_gates(c, lstm, {L::kInputGate, L::kOutputGate, L::kForgetGate},
                                 [](int gate) { return L::peephole(gate); }));
  }
  Values outputs = c.builder().add_many(Recurrent{.cell_clip = clip_range(lstm.cell_clip)}, inputs, 3);
  outputs[0] = c.squeeze(outputs[0], {1});
  return outputs;
}

ValueId clamp(const Composer& c, ValueId x, Interval range) {
  return range.is_unbounded() ? x : c.add(Clamp{range}, {x});
}

ValueId squash(const Composer& c, const Lstm& lstm, ValueId x) {
  const std::optional<Interval> range = range_of(lstm.activation);
  return range ? clamp(c, x, *range) : c.unary(U::Tanh, x);
}

/// What goes into a gate's activation, for an `lstm` whose x is one step.
ValueId gate_sum(const Composer& c, const Lstm& lstm, int gate, ValueId cell) {
  constexpr float kEpsilon = 1e-8F;
  const MatMul product{.transpose_b = true};
  const Values& in = lstm.inputs;
  const Op recurrence = lstm.diagonal ? Op(Binary{B::Mul}) : Op(product);
  ValueId sum = c.add(product, {in[0], in[L::kWeights + gate]});
  sum = c.binary(B::Add, sum, c.add(recurrence, {in[L::kOutputState], in[L::kRecurrentWeights + gate]}));
  if (gate != L::kCandidate && lstm.has(L::peephole(gate))) {
    sum = c.binary(B::Add, sum, c.binary(B::Mul, cell, in[L::peephole(gate)]));
  }
  if (lstm.has(L::kNormFactors + gate)) sum = c.add(Norm{.epsilon = kEpsilon}, {sum, in[L::kNormFactors + gate]});
  return c.binary(B::Add, sum, in[L::kBiases + gate]);
}

/// Gives the next output and cell state.
std::pair<ValueId, ValueId> step(const Composer& c, const Lstm& lstm) {
  const Values& in = lstm.inputs;
  const auto gate = [&](int which, ValueId cell) { return c.unary(U::Sigmoid, gate_sum(c, lstm, which, cell)); };
  ValueId cell = in[L::kCellState];
  const ValueId forget = gate(L::kForgetGate, cell);
  const ValueId admit = lstm.first_gate() == L::kInputGate ? gate(L::kInputGate, cell)
                                                           : c.binary(B::Sub, c.scalar(DType::Float32, 1), forget);
  const ValueId admitted = c.binary(B::Mul, admit, squash(c, lstm, gate_sum(c, lstm, L::kCandidate, cell)));
  cell = clamp(c, c.binary(B::Add, c.binary(B::Mul, forget, cell), admitted), clip_range(lstm.cell_clip));
  const ValueId show = gate(L::kOutputGate, cell);
  const ValueId hidden = c.binary(B::Mul, show, squash(c, lstm, cell));
  if (!lstm.has(L::kProjection)) return {hidden, cell};
  const ValueId projected = c.add(MatMul{.transpose_b = true}, {hidden, in[L::kProjection], in[L::kProjectionBias]});
  return {clamp(c, projected, clip_range(lstm.projection_clip)), cell};
}

Values looped_lstm(const Context& c, const Lstm& lstm) {
  Body body(c);
  const Composer& in = body.composer();
  const ValueId trip = body.loop_inputs();
  Values inputs = {c.reshape(c.size(lstm.inputs[0], 0), {}), kNoValue};
  Lstm inner = lstm;
  for (const int state : {L::kOutputState, L::kCellState}) {
    inner.inputs[state] = body.input_like(inputs.emplace_back(lstm.inputs[state]));
  }
  for (int i = 0; i < kInputCount; ++i) {
    if (!lstm.has(i) || i == L::kOutputState || i == L::kCellState) continue;
    inner.inputs[i] = body.argument(inputs.emplace_back(lstm.inputs[i]));
  }
  inner.inputs[0] = in.add(Gather{}, {inner.inputs[0], trip});
  const auto [output, cell] = step(in, inner);
  const Values last = c.builder().add_many(Loop{.carried = 2}, inputs, std::vector<Element>(3),
                                           {body.finish({in.scalar(DType::Bool, 1), output, cell, output})});
  return {last[2], last[0], last[1]};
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
  const bool is_plain = !lstm.has(L::kProjection) && !lstm.has(L::kNormFactors + L::kForgetGate) && !lstm.diagonal &&
                        lstm.activation == Activation::TANH;
  const Values outputs = is_integer ? integer_lstm(c, lstm) : is_plain ? fused_lstm(c, lstm) : looped_lstm(c, lstm);
  c.write_state(places.output_state, outputs[1]);
  c.write_state(places.output_state + 1, outputs[2]);
  return from_sequence(c, outputs[0], layout, places.backwards);
}

template <class Options>
Lstm attributes_of(const Options& options) {
  return {options.fused_activation_function(), options.cell_clip(), options.proj_clip()};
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
  if (options.kernel_type() == schema::LSTMKernelType::BASIC) return basic_lstm(c);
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
