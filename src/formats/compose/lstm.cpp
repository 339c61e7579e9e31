#include "formats/compose/lstm.hpp"

#include "formats/compose/body.hpp"
#include "graph/ops/control.hpp"
#include "graph/ops/indexing.hpp"
#include "graph/ops/matmul.hpp"
#include "graph/ops/norm.hpp"
#include "graph/ops/recurrent.hpp"

namespace ulna::compose {
namespace {

using B = Binary::Kind;
using U = Unary::Kind;
using L = QuantizedLstm;

Interval clip_range(float clip) { return clip > 0 ? Interval{-clip, clip} : Interval{}; }

/// One operand of several gates, joined in Recurrent's order. 1 - sigmoid(z) is sigmoid(-z), so an input gate that is
/// coupled to the forget gate has the negatives of that gate's operands.
ValueId stack_gates(const Composer& c, const Lstm& lstm, std::initializer_list<int> gates,
                    FunctionRef<int(int)> input) {
  Values parts;
  for (const int gate : gates) {
    const bool is_coupled = gate < lstm.first_gate();
    parts.push_back(is_coupled ? c.unary(U::Neg, lstm.inputs[input(L::kForgetGate)]) : lstm.inputs[input(gate)]);
  }
  return c.unsqueeze(c.concat(parts, 0), {0});
}

Values fused_lstm(const Composer& c, const Lstm& lstm) {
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
  if (lstm.squash == Lstm::Squash::Clamp) return clamp(c, x, lstm.range);
  return c.unary(lstm.squash == Lstm::Squash::Tanh ? U::Tanh : U::Sigmoid, x);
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

Values looped_lstm(const Composer& c, const Lstm& lstm) {
  Body body(c);
  const Composer& in = body.composer();
  const ValueId trip = body.loop_inputs();
  Values inputs = {c.reshape(c.size(lstm.inputs[0], 0), {}), kNoValue};
  Lstm inner = lstm;
  for (const int state : {L::kOutputState, L::kCellState}) {
    inner.inputs[state] = body.input_like(inputs.emplace_back(lstm.inputs[state]));
  }
  for (int i = 0; i < Lstm::kInputCount; ++i) {
    if (!lstm.has(i) || i == L::kOutputState || i == L::kCellState) continue;
    inner.inputs[i] = body.argument(inputs.emplace_back(lstm.inputs[i]));
  }
  inner.inputs[0] = in.add(Gather{}, {inner.inputs[0], trip});
  const auto [output, cell] = lstm_step(in, inner);
  const Values last = c.builder().add_many(Loop{.carried = 2}, inputs, std::vector<Element>(3),
                                           {body.finish({in.scalar(DType::Bool, 1), output, cell, output})});
  return {last[2], last[0], last[1]};
}

}  // namespace

std::pair<ValueId, ValueId> lstm_step(const Composer& c, const Lstm& lstm) {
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

Values float_lstm(const Composer& c, const Lstm& lstm) {
  const bool is_plain = !lstm.has(L::kProjection) && !lstm.has(L::kNormFactors + L::kForgetGate) && !lstm.diagonal &&
                        lstm.squash == Lstm::Squash::Tanh;
  return is_plain ? fused_lstm(c, lstm) : looped_lstm(c, lstm);
}

}  // namespace ulna::compose
