#include "graph/ops/recurrent.hpp"

namespace ulna {

Recurrent::Activation Recurrent::activation(Index which_direction, int which) const {
  if (!activations.empty()) return activations[which_direction * activations_per_direction() + which];
  return {kind != Kind::Rnn && which == 0 ? Activation::Kind::Sigmoid : Activation::Kind::Tanh};
}

RecurrentGeometry Recurrent::geometry(const Operands& inputs) const {
  inputs.require_rank(0, "the input", 3);
  inputs.require_rank(2, "the recurrent weights", 3);
  const Shape& x = inputs.shape(0);
  return {.steps = x[0],
          .batch = x[1],
          .features = x[2],
          .directions = direction == Direction::Both ? 2 : 1,
          .hidden = inputs.shape(2)[2]};
}

void Recurrent::infer(Inference& io) const {
  const RecurrentGeometry g = geometry(io);
  require(is_float(io.dtype(0)), "it is not defined on {}", io.type(0));
  require(activations.empty() || std::ssize(activations) == g.directions * activations_per_direction(),
          "there are {} activations, but it needs {}", activations.size(), g.directions * activations_per_direction());
  require(kind == Kind::Lstm || (!io.has(kCell) && !io.has(kPeepholes) && io.output_count() < 3),
          "only an LSTM has a cell state");
  const auto units = [&](Index times) { return element_count({times, g.hidden}); };
  const auto check = [&](int input, std::string_view name, const Shape& wanted) {
    require(may_equal(io.shape(input), wanted), "the shape of {} is {}, but must be {}", name, io.shape(input), wanted);
    const bool is_weights = input == 1 || input == 2;
    if (input != kLengths && !(is_weights && io.type(input).quant)) io.require_same_dtype(0, input);
  };
  const Shape state = {g.directions, g.batch, g.hidden};
  check(1, "the weights", {g.directions, units(gates()), g.features});
  check(2, "the recurrent weights", {g.directions, units(gates()), g.hidden});
  if (io.has(kBias)) check(kBias, "the biases", {g.directions, units(Index{2} * gates())});
  if (io.has(kLengths)) check(kLengths, "the lengths", {g.batch});
  if (io.has(kHidden)) check(kHidden, "the first hidden state", state);
  if (io.has(kCell)) check(kCell, "the first cell state", state);
  if (io.has(kPeepholes)) check(kPeepholes, "the peepholes", {g.directions, units(3)});
  io.set_shape(0, {g.steps, g.directions, g.batch, g.hidden});
  io.set_shape(1, state);
  io.set_shape(2, state);
}

}  // namespace ulna
