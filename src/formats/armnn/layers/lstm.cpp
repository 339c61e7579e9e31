// The four LSTM layers. Their states are inputs and outputs, so none keeps anything from run to run.
#include "formats/compose/lstm.hpp"

#include <cmath>

#include "formats/armnn/layers.hpp"

namespace ulna::armnn {
namespace {

using compose::Lstm;
using L = schema::Layer;
using Q = QuantizedLstm;

/// The tensors of a layer, numbered as Q's inputs.
using Parameters = std::array<Slot, Lstm::kInputCount>;
using Tensors = std::array<const schema::ConstTensor*, Q::kGates>;

void read_gates(const Context& c, Parameters& all, int input, int first_gate, const Tensors& tensors,
                std::string_view name) {
  for (int gate = first_gate; gate < Q::kGates; ++gate) all[input + gate] = c.stored(tensors[gate], name);
}

template <class Params>
Parameters basic_parameters(const Context& c, const Params& p, int first_gate) {
  Parameters all;
  read_gates(c, all, Q::kWeights, first_gate,
             {p.inputToInputWeights(), p.inputToForgetWeights(), p.inputToCellWeights(), p.inputToOutputWeights()},
             "input weights");
  read_gates(c, all, Q::kRecurrentWeights, first_gate,
             {p.recurrentToInputWeights(), p.recurrentToForgetWeights(), p.recurrentToCellWeights(),
              p.recurrentToOutputWeights()},
             "recurrent weights");
  read_gates(c, all, Q::kBiases, first_gate, {p.inputGateBias(), p.forgetGateBias(), p.cellBias(), p.outputGateBias()},
             "biases");
  all[0] = {c.input(0)};
  return all;
}

/// The descriptor says which tensors count.
template <class Table>
Parameters parameters_of(const Context& c) {
  const auto& d = c.descriptor<Table>();
  const auto& p = flat::or_defaults(c.table<Table>().inputParams());
  const int first_gate = d.cifgEnabled() ? Q::kForgetGate : Q::kInputGate;
  Parameters all = basic_parameters(c, p, first_gate);
  all[Q::kOutputState] = c.slot(1);
  all[Q::kCellState] = c.slot(2);
  const Tensors peepholes = {p.cellToInputWeights(), p.cellToForgetWeights(), nullptr, p.cellToOutputWeights()};
  for (int gate = first_gate; gate < Q::kGates && d.peepholeEnabled(); ++gate) {
    if (gate != Q::kCandidate) all[Q::peephole(gate)] = c.stored(peepholes[gate], "peephole weights");
  }
  if (d.projectionEnabled()) {
    all[Q::kProjection] = c.stored(p.projectionWeights(), "projection weights");
    if (p.projectionBias() != nullptr) all[Q::kProjectionBias] = c.stored(p.projectionBias(), "projection bias");
  }
  if (d.layerNormEnabled()) {
    read_gates(
        c, all, Q::kNormFactors, first_gate,
        {p.inputLayerNormWeights(), p.forgetLayerNormWeights(), p.cellLayerNormWeights(), p.outputLayerNormWeights()},
        "layer norm weights");
  }
  return all;
}

Lstm on_floats(const Context& c, const Parameters& all) {
  Lstm lstm;
  for (int i = 0; i < Lstm::kInputCount; ++i) {
    if (all[i].value != kNoValue) lstm.inputs[i] = c.real_bias(all[i]);
  }
  return lstm;
}

template <class Descriptor>
Lstm on_floats(const Context& c, const Parameters& all, const Descriptor& d) {
  Lstm lstm = on_floats(c, all);
  lstm.cell_clip = d.clippingThresCell();
  lstm.projection_clip = d.clippingThresProj();
  lstm.squash = Lstm::Squash::Clamp;
  // The numbers are those of Android's neural networks API.
  switch (d.activationFunc()) {
    case 0: break;
    case 1: lstm.range = {.lo = 0}; break;
    case 3: lstm.range = {0, 6}; break;
    case 4: lstm.squash = Lstm::Squash::Tanh; break;
    case 6: lstm.squash = Lstm::Squash::Sigmoid; break;
    default: refuse_number("activation", static_cast<int>(d.activationFunc()));
  }
  return lstm;
}

/// Gives every step's output, the last output and the last cell state, for a sequence [T, B, I].
template <class Descriptor>
Values on_integers(const Context& c, const Parameters& all, const Descriptor& d, float cell_clip,
                   float projection_clip) {
  const Q op{.gate_scales = {d.inputIntermediateScale(), d.forgetIntermediateScale(), d.cellIntermediateScale(),
                             d.outputIntermediateScale()},
             .hidden_scale = d.hiddenStateScale(),
             .hidden_zero_point = d.hiddenStateZeroPoint(),
             .cell_clip = cell_clip,
             .projection_clip = projection_clip};
  Values inputs;
  for (const Slot& slot : all) inputs.push_back(slot.value);
  Values outputs = c.builder().add_many(op, inputs, 3);
  // The operator checks its operands only once all their ranks are known.
  const QuantizationPtr cell = c.type(outputs[2]).quant;
  require(cell != nullptr, "its cell state is {}, but must be int16 with one scale", c.type(c.input(2)));
  const float exponent = std::log2(cell->scale());
  require(std::abs(exponent - std::round(exponent)) < 1e-3F, "the scale of its cell state must be a power of two");
  return outputs;
}

/// An output that declares no type has that of the state which it follows.
ValueId like_input(const Context& c, ValueId y, int output, int input) {
  const bool is_declared = output < c.output_count() && c.layer().outputs[output] != nullptr;
  return is_declared ? y : c.converted(y, c.type(c.input(input)).element());
}

/// Inputs: x, the output state, the cell state. Outputs: a scratch buffer, which Ulna leaves 0, the two states, and y.
Values lstm(Context& c) {
  const Lstm lstm = on_floats(c, parameters_of<schema::LstmLayer>(c), c.descriptor<schema::LstmLayer>());
  const auto [output, cell] = compose::lstm_step(c, lstm);
  const ValueId shape = c.binary(Binary::Kind::Mul, c.shape(cell), c.list({1, Q::kGates - lstm.first_gate()}));
  return {c.filled(shape, DType::Float32, 0), output, cell, output};
}

/// Inputs as an Lstm's. Outputs: the two states, and y.
Values q_lstm(Context& c) {
  const auto& d = c.descriptor<schema::QLstmLayer>();
  Parameters all = parameters_of<schema::QLstmLayer>(c);
  all[0].value = c.unsqueeze(all[0].value, {0});
  const Values outputs = on_integers(c, all, d, d.cellClip(), 0);
  ValueId y = outputs[1];
  // The operator's own clip is TFLite's, which bounds the stored number and so is off by the zero point.
  if (const float clip = d.projectionClip(); d.projectionEnabled() && clip > 0) {
    y = c.converted(c.add(Clamp{{-clip, clip}}, {c.real(Slot{y})}), c.type(y).element());
  }
  return {y, outputs[2], y};
}

/// Inputs: x, the cell state, the output state. Outputs: those two states.
Values quantized_lstm(Context& c) {
  const auto& params = flat::or_defaults(c.table<schema::QuantizedLstmLayer>().inputParams());
  Parameters all = basic_parameters(c, params, Q::kInputGate);
  all[Q::kCellState] = c.slot(1);
  all[Q::kOutputState] = c.slot(2);
  const auto [output, cell] = compose::lstm_step(c, on_floats(c, all));
  return {like_input(c, cell, 0, 1), like_input(c, output, 1, 2)};
}

/// Inputs and outputs as a QLstm's, but until 22.05 y was the only output. Arm NN's own files lack the scales that
/// integer arithmetic needs, and are computed on floats. So is a clipped projection that has a zero point.
Values sequence_lstm(Context& c) {
  using Table = schema::UnidirectionalSequenceLstmLayer;
  const auto& d = c.descriptor<Table>();
  const auto swap_time = [&](ValueId x) { return d.timeMajor() ? x : c.transpose(x, {1, 0, 2}); };
  Parameters all = parameters_of<Table>(c);
  all[0].value = swap_time(all[0].value);
  const QuantizationPtr state_scale = c.type(c.input(1)).quant;
  const bool clips_off_centre =
      d.projectionEnabled() && d.clippingThresProj() > 0 && state_scale && state_scale->zero_point() != 0;
  const bool is_integer = c.dtype(c.input(0)) == DType::Int8 && d.hiddenStateScale() != 0 && !clips_off_centre;
  const Values outputs = is_integer ? on_integers(c, all, d, d.clippingThresCell(), d.clippingThresProj())
                                    : compose::float_lstm(c, on_floats(c, all, d));
  if (c.output_count() == 1) return {like_input(c, swap_time(outputs[0]), 0, 1)};
  // The plain float LSTM gives its states a first axis of size 1.
  const auto state = [&](int which) {
    return like_input(c, c.reshape_to(outputs[which], c.shape(c.input(which))), which - 1, which);
  };
  return {state(1), state(2), like_input(c, swap_time(outputs[0]), 2, 1)};
}

}  // namespace

std::vector<Importer> lstm_importers() {
  return {
      {L::LstmLayer, lstm},
      {L::QLstmLayer, q_lstm, Gives::OwnType},
      {L::QuantizedLstmLayer, quantized_lstm, Gives::OwnType},
      {L::UnidirectionalSequenceLstmLayer, sequence_lstm, Gives::OwnType},
  };
}

}  // namespace ulna::armnn
