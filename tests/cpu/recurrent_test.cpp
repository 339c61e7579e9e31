#include "graph/ops/recurrent.hpp"

#include <cmath>

#include "graph/ops/fixed_point.hpp"
#include "support/harness.hpp"

namespace ulna::test {
namespace {

using enum DType;

struct Sizes {
  Index steps;
  Index batch;
  Index features;
  Index hidden;
};

std::vector<ValueId> add_layer(Net& net, const Recurrent& op, const Sizes& n) {
  Random& random = net.random;
  const Index directions = op.direction == Recurrent::Direction::Both ? 2 : 1;
  const Index rows = op.gates() * n.hidden;
  const auto weights = [&](Index depth) {
    const double range = 1 / std::sqrt(static_cast<double>(depth));
    if (random.chance(0.2)) return net.weights({directions, rows, depth}, random.bytes(Int8, range / 2));
    const Tensor values = random.reals({directions, rows, depth}, -range, range);
    return random.chance(0.3) ? net.input(values) : net.constant(values);
  };
  const auto perhaps = [&](const Shape& shape) { return random.chance(0.6) ? net.input(shape) : kNoValue; };
  std::vector<Index> lengths(n.batch);
  for (Index& length : lengths) length = random.between(0, n.steps);
  Net::Inputs inputs = {net.input({n.steps, n.batch, n.features}),
                        weights(n.features),
                        weights(n.hidden),
                        perhaps({directions, 2 * rows}),
                        random.chance(0.4) ? net.input(tensor_of_ints(Int32, {n.batch}, lengths)) : kNoValue,
                        perhaps({directions, n.batch, n.hidden})};
  const bool is_lstm = op.kind == Recurrent::Kind::Lstm;
  if (is_lstm)
    inputs.insert(inputs.end(), {perhaps({directions, n.batch, n.hidden}), perhaps({directions, 3 * n.hidden})});
  return net.add_many(op, inputs, static_cast<int>(random.between(1, is_lstm ? 3 : 2)));
}

TEST(Recurrent, MatchesReference) {
  for (int seed = 0; seed < 90; ++seed) {
    Net net(seed);
    Random& random = net.random;
    const Recurrent op = {.kind = static_cast<Recurrent::Kind>(seed % 3),
                          .direction = static_cast<Recurrent::Direction>(seed / 3 % 3),
                          .clip = random.chance(0.2) ? Interval{-0.5, 0.5} : Interval{},
                          .cell_clip = random.chance(0.2) ? Interval{-0.3F, 0.3F} : Interval{},
                          .coupled_gates = random.chance(0.3),
                          .linear_before_reset = random.chance(0.5)};
    // The first are wide enough for threads to share a step.
    const Sizes sizes = seed < 9 ? Sizes{3, 5, 70, 170}
                                 : Sizes{random.between(1, 6), random.pick({1, 2, 7, 53}), random.between(1, 20),
                                         random.pick({1, 5, 16, 37})};
    EXPECT_TRUE(matches_reference(net, add_layer(net, op, sizes))) << seed;
  }
}

TEST(Recurrent, HasEveryActivation) {
  using Activation = Recurrent::Activation;
  for (int kind = 0; kind <= static_cast<int>(Activation::Kind::Softplus); ++kind) {
    Net net(kind);
    const Activation f = {static_cast<Activation::Kind>(kind), 0.3F, 0.6F};
    const Recurrent op = {.direction = Recurrent::Direction::Both, .activations = {f, {}, {}, {}, f, f}};
    EXPECT_TRUE(matches_reference(net, add_layer(net, op, {3, 4, 5, 19}))) << kind;
  }
}

TEST(Recurrent, ChecksTheLengths) {
  for (const Index length : {-1, 4}) {
    Net net;
    const ValueId y = net.add(Recurrent{.kind = Recurrent::Kind::Rnn},
                              {net.input({3, 1, 2}), net.weights({1, 2, 2}), net.weights({1, 2, 2}), kNoValue,
                               net.input(tensor_of_ints(Int32, {1}, std::array{length}))});
    const std::string message = error_of([&] { Runner(compile(net.model({y}), {.fallback = false})).run(net.inputs); });
    EXPECT_NE(message.find("but there are 3 steps"), std::string::npos) << message;
  }
}

TEST(QuantizedLstm, GivesTheReferencesBytes) {
  using L = QuantizedLstm;
  for (int seed = 0; seed < 16; ++seed) {
    Net net(seed, Arithmetic::Tflite);
    Random& random = net.random;
    const bool is_coupled = (seed & 1) != 0;
    const bool peeps = (seed & 2) != 0;
    const bool has_norm = (seed & 4) != 0;
    const bool projects = (seed & 8) != 0;
    const Sizes n = {random.between(1, 8), random.between(1, 4), random.pick({3, 32, 77}), random.pick({5, 16, 67})};
    const Index outputs = projects ? random.pick({4, 80}) : n.hidden;
    const auto scaled = [&](DType dtype, double scale) {
      return Element{dtype, per_tensor(static_cast<float>(scale * random.real(0.5, 2)), 0)};
    };
    const auto bias = [&](Index size) { return net.constant(random.tensor(scaled(Int32, 1), {size})); };
    Net::Inputs inputs(L::kNormFactors + L::kGates, kNoValue);
    inputs[0] = net.input({n.steps, n.batch, n.features}, random.bytes(Int8));
    for (int gate = is_coupled ? L::kForgetGate : L::kInputGate; gate < L::kGates; ++gate) {
      inputs[L::kWeights + gate] = net.weights({n.hidden, n.features}, scaled(Int8, 3e-3));
      inputs[L::kRecurrentWeights + gate] = net.weights({n.hidden, outputs}, scaled(Int8, 3e-3));
      inputs[L::kBiases + gate] = bias(n.hidden);
      if (peeps && gate != L::kCandidate) inputs[L::peephole(gate)] = net.weights({n.hidden}, scaled(Int16, 1e-5));
      if (has_norm) inputs[L::kNormFactors + gate] = net.weights({n.hidden}, scaled(Int16, 5e-5));
    }
    if (projects) inputs[L::kProjection] = net.weights({outputs, n.hidden}, scaled(Int8, 3e-3));
    if (projects && peeps) inputs[L::kProjectionBias] = bias(outputs);
    inputs[L::kOutputState] = net.input({n.batch, outputs}, random.bytes(Int8));
    inputs[L::kCellState] =
        net.input({n.batch, n.hidden}, {Int16, per_tensor(random.pick({0x1p-11F, 0x1p-12F, 0x1p-15F}), 0)});
    const L op = {.gate_scales = {3e-4F, 2e-4F, 1e-4F, 4e-4F},
                  .hidden_scale = 0.008F,
                  .hidden_zero_point = static_cast<std::int32_t>(random.between(-20, 20)),
                  .cell_clip = random.pick({0.0F, 0.7F}),
                  .projection_clip = random.pick({0.0F, 0.6F})};
    EXPECT_TRUE(matches_reference(net, net.add_many(op, inputs, 3), {.steps = 0})) << seed;
  }
}

}  // namespace
}  // namespace ulna::test
