#include "graph/ops/recurrent.hpp"

#include <cctype>

#include "formats/onnx/operators.hpp"

namespace ulna::onnx {
namespace {

using Activation = Recurrent::Activation;

struct ActivationForm {
  std::string_view name;
  /// With the defaults of alpha and beta.
  Activation activation;
  /// How many of alpha and beta it takes.
  int parameters = 0;
};

constexpr std::array<ActivationForm, 11> kActivations = {{
    {"sigmoid", {Activation::Kind::Sigmoid}},
    {"tanh", {Activation::Kind::Tanh}},
    {"relu", {Activation::Kind::Relu}},
    {"affine", {Activation::Kind::Affine, 1, 0}, 2},
    {"leakyrelu", {Activation::Kind::LeakyRelu, 0.01F}, 1},
    {"thresholdedrelu", {Activation::Kind::ThresholdedRelu, 1}, 1},
    {"scaledtanh", {Activation::Kind::ScaledTanh, 1, 1}, 2},
    {"hardsigmoid", {Activation::Kind::HardSigmoid, 0.2F, 0.5F}, 2},
    {"elu", {Activation::Kind::Elu, 1}, 1},
    {"softsign", {Activation::Kind::Softsign}},
    {"softplus", {Activation::Kind::Softplus}},
}};

/// The lists of alphas and betas have entries only for the activations that take them.
std::vector<Activation> read_activations(NodeReader& node) {
  const std::vector<float> alphas = node.reals("activation_alpha");
  const std::vector<float> betas = node.reals("activation_beta");
  auto alpha = alphas.begin();
  auto beta = betas.begin();
  std::vector<Activation> activations;
  for (const std::string_view name : node.texts("activations")) {
    const auto* form = std::ranges::find_if(kActivations, [&](const ActivationForm& candidate) {
      return std::ranges::equal(name, candidate.name, {}, [](unsigned char c) { return std::tolower(c); });
    });
    if (form == kActivations.end()) {
      unsupported("the activation {} is not supported. Export the model with another", quote(name));
    }
    Activation& activation = activations.emplace_back(form->activation);
    if (form->parameters >= 1 && alpha != alphas.end()) activation.alpha = *alpha++;
    if (form->parameters >= 2 && beta != betas.end()) activation.beta = *beta++;
  }
  return activations;
}

Outputs recurrent_layer(NodeReader& node, Recurrent::Kind kind, Exprs inputs) {
  using enum Recurrent::Direction;
  node.ignore({"output_sequence"});  // The outputs say the same.
  if (node.has("hidden_size") && inputs[2].has_rank(3)) {
    const Index hidden = node.count("hidden_size");
    const Shape weights = inputs[2].type().shape;
    require(may_equal(hidden, weights[2]),
            "its hidden_size is {}, but its recurrent weights are {}. Export the model again", hidden, weights);
  }
  Recurrent op = {
      .kind = kind,
      .direction = node.choice<Recurrent::Direction>(
          "direction", {{"forward", Forward}, {"reverse", Reverse}, {"bidirectional", Both}}),
      .activations = read_activations(node),
      .coupled_gates = kind == Recurrent::Kind::Lstm && node.flag("input_forget"),
      .linear_before_reset = kind == Recurrent::Kind::Gru && node.flag("linear_before_reset"),
  };
  // The schema's default for a plain layer lists two, whatever the direction.
  if (kind == Recurrent::Kind::Rnn && op.direction != Both && op.activations.size() == 2) op.activations.pop_back();
  if (node.has("clip")) op.clip = {-node.real("clip"), node.real("clip")};

  const int output_count = kind == Recurrent::Kind::Lstm ? 3 : 2;
  if (!node.flag("layout")) return emit_many(op, inputs, output_count);
  const auto swap_batch = [](Expr x) { return x ? transpose(x, {1, 0, 2}) : x; };
  inputs.resize(Recurrent::kPeepholes + 1);
  for (const int input : {0, Recurrent::kHidden, Recurrent::kCell}) inputs[input] = swap_batch(inputs[input]);
  Exprs outputs = emit_many(op, inputs, output_count);
  outputs[0] = transpose(outputs[0], {2, 0, 1, 3});
  std::transform(outputs.begin() + 1, outputs.end(), outputs.begin() + 1, swap_batch);
  return outputs;
}

template <Recurrent::Kind kKind>
Outputs plain_layer(NodeReader& node) {
  return recurrent_layer(node, kKind, node.inputs());
}

/// Only the weights are quantised here: the activations stay floats, which is closer to the trained model.
Outputs dynamic_quantize_lstm(NodeReader& node) {
  // Weights are [D, I, 4 * H], with a scale for each direction or for each of its columns.
  const auto weights = [&](int stored, int scale) {
    const auto spread = [&](int input) { return regroup(cast(node[input], DType::Float32), {0, 1, -1}); };
    return transpose((cast(node[stored], DType::Float32) - spread(scale + 1)) * spread(scale), {0, 2, 1});
  };
  return recurrent_layer(node, Recurrent::Kind::Lstm,
                         {node[0], weights(1, 8), weights(2, 10), node[3], node[4], node[5], node[6], node[7]});
}

}  // namespace

Operators recurrent_operators() {
  return {
      {"GRU", {3, 6}, plain_layer<Recurrent::Kind::Gru>},
      {"LSTM", {3, 8}, plain_layer<Recurrent::Kind::Lstm>},
      {"RNN", {3, 6}, plain_layer<Recurrent::Kind::Rnn>},
      {"DynamicQuantizeLSTM", {3, 12}, dynamic_quantize_lstm, Precision::AsGiven, kMicrosoft},
  };
}

}  // namespace ulna::onnx
