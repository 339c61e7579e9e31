#include "graph/ops/recurrent.hpp"

#include "opencl/support.hpp"

namespace ulna::test {
namespace {

using enum Recurrent::Kind;
using enum Recurrent::Direction;
using Function = Recurrent::Activation::Kind;
using OpenClRecurrent = OpenCl;

enum class Weights : std::uint8_t { Constant, Quantised, Input };

struct Layer {
  const char* why;
  Recurrent op;
  Index steps, batch, features, hidden;
  Weights weights = Weights::Constant;
  /// With these, it has every optional input.
  std::vector<Index> lengths = {};
};

std::vector<ValueId> add_layer(Net& net, const Layer& c) {
  const Index directions = c.op.direction == Both ? 2 : 1;
  const Index rows = c.op.gates() * c.hidden;
  const auto weights = [&](Index depth) {
    const double range = 1 / std::sqrt(static_cast<double>(depth));
    const Shape shape = {directions, rows, depth};
    if (c.weights == Weights::Quantised) return net.weights(shape, net.random.bytes(DType::Int8, range / 2));
    const Tensor values = net.random.reals(shape, -range, range);
    return c.weights == Weights::Input ? net.input(values) : net.constant(values);
  };
  Net::Inputs inputs = {net.input({c.steps, c.batch, c.features}), weights(c.features), weights(c.hidden)};
  if (c.lengths.empty()) return net.add_many(c.op, inputs, 1);
  const Shape state = {directions, c.batch, c.hidden};
  inputs.insert(inputs.end(), {net.input({directions, 2 * rows}),
                               net.input(tensor_of_ints(DType::Int32, {c.batch}, c.lengths)), net.input(state)});
  if (c.op.kind == Lstm) inputs.insert(inputs.end(), {net.input(state), net.input({directions, 3 * c.hidden})});
  return net.add_many(c.op, inputs, c.op.kind == Lstm ? 3 : 2);
}

TEST_F(OpenClRecurrent, MatchesReference) {
  const auto f = [](Function kind) { return Recurrent::Activation{kind, 0.3F, 0.6F}; };
  using enum Function;
  const Layer cases[] = {
      {"a wide LSTM", {.direction = Both, .clip = {-1, 1}}, 5, 3, 21, 300, Weights::Constant, {5, 0, 2}},
      {"one step of a coupled LSTM",
       {.direction = Both,
        .activations = {f(HardSigmoid), f(Elu), f(Softsign), f(Affine), f(ScaledTanh), f(Softplus)},
        .cell_clip = {-0.3F, 0.3F},
        .coupled_gates = true},
       1,
       2,
       9,
       7,
       Weights::Quantised},
      {"a GRU", {Gru, Reverse}, 4, 2, 5, 12, Weights::Input, {3, 4}},
      {"a GRU that resets late",
       {.kind = Gru, .activations = {f(Sigmoid), f(LeakyRelu)}, .linear_before_reset = true},
       3,
       2,
       5,
       9,
       Weights::Constant,
       {3, 1}},
      {"a plain layer", {Rnn, Both, {f(Relu), f(ThresholdedRelu)}}, 6, 1, 8, 16},
  };
  for (const Layer& c : cases) {
    Net net;
    EXPECT_TRUE(opencl_matches(net, add_layer(net, c))) << c.why;
  }
}

TEST_F(OpenClRecurrent, ALengthOutOfRangeIsAnErrorThatTheRunnerSurvives) {
  Net net;
  const Model model = net.model(add_layer(net, {"", {Gru, Reverse}, 4, 2, 5, 12, Weights::Input, {3, 4}}));
  Runner runner(compile(model, opencl_options()));
  for (const Index bad : {5, -1, INT32_MAX, INT32_MIN}) {
    std::vector<Tensor> inputs = net.inputs;
    inputs[Recurrent::kLengths] = tensor_of_ints(DType::Int32, {2}, std::vector<Index>{3, bad});
    const std::string error = error_of([&] { runner.run(inputs); });
    EXPECT_NE(error.find("a sequence's length"), std::string::npos) << bad << ": " << error;
  }
  EXPECT_TRUE(is_close(runner.run(net.inputs)[0], run_reference(model, net.inputs)[0], {}));
}

}  // namespace
}  // namespace ulna::test
