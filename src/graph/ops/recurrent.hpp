#pragma once

#include <vector>

#include "graph/op.hpp"

namespace ulna {

struct RecurrentGeometry {
  Index steps = 0;
  Index batch = 0;
  Index features = 0;
  Index directions = 1;
  Index hidden = 0;
};

/// A plain recurrent layer, a GRU or an LSTM on floats, with ONNX's equations and operands.
///
/// With T steps, D directions, H hidden units and G gates, the inputs are x [T, B, I], weights [D, G * H, I] and
/// recurrent weights [D, G * H, H]; then, all optional, the biases of those two [D, 2 * G * H], each sequence's length
/// [B], the first hidden state [D, B, H], and for an LSTM the first cell state and peepholes [D, 3 * H]. The gates are
/// (update, reset, candidate) in a GRU, and (input, output, forget, candidate) in an LSTM. Weights may be quantised.
/// Outputs: y [T, D, B, H], which is 0 past a sequence's end; the last hidden state; an LSTM's last cell state.
/// The last states of an empty sequence are 0.
struct Recurrent {
  static constexpr std::string_view kName = "Recurrent";
  static constexpr Traits kTraits = {.max_outputs = 3};
  static constexpr int kBias = 3;
  static constexpr int kLengths = 4;
  static constexpr int kHidden = 5;
  static constexpr int kCell = 6;
  static constexpr int kPeepholes = 7;
  enum class Kind : std::uint8_t { Rnn, Gru, Lstm };
  enum class Direction : std::uint8_t { Forward, Reverse, Both };
  struct Activation {
    enum class Kind : std::uint8_t {
      Sigmoid,
      Tanh,
      Relu,
      /// alpha * x + beta.
      Affine,
      LeakyRelu,
      /// x > alpha ? x : 0.
      ThresholdedRelu,
      /// alpha * tanh(beta * x).
      ScaledTanh,
      HardSigmoid,
      Elu,
      Softsign,
      Softplus,
    };
    Kind kind = Kind::Tanh;
    float alpha = 0;
    float beta = 0;
  };
  Kind kind = Kind::Lstm;
  Direction direction = Direction::Forward;
  /// For each direction, that of the gates (but in a plain layer), of the candidate, and of an LSTM's output. Empty
  /// means sigmoid for the gates and tanh for the rest.
  std::vector<Activation> activations = {};
  /// Bounds what goes into the gates' and the candidate's activations.
  Interval clip = {};
  /// Bounds an LSTM's cell state.
  Interval cell_clip = {};
  /// An LSTM's forget gate is 1 less its input gate.
  bool coupled_gates = false;
  /// A GRU's reset gate applies after the recurrent product and its bias, not before.
  bool linear_before_reset = false;

  int gates() const { return kind == Kind::Rnn ? 1 : kind == Kind::Gru ? 3 : 4; }
  int activations_per_direction() const { return static_cast<int>(kind) + 1; }
  Activation activation(Index which_direction, int which) const;
  RecurrentGeometry geometry(const Operands& inputs) const;
  void infer(Inference& io) const;
};

}  // namespace ulna
