// The LSTM of TFLite and Arm NN, on floats.
#pragma once

#include <utility>

#include "formats/compose/composer.hpp"
#include "graph/ops/fixed_point.hpp"

namespace ulna::compose {

/// One direction.
struct Lstm {
  static constexpr int kInputCount = QuantizedLstm::kNormFactors + QuantizedLstm::kGates;
  /// The activation of the candidate, and of the cell state on its way out. Clamp is to `range`.
  enum class Squash : std::uint8_t { Tanh, Sigmoid, Clamp };

  Squash squash = Squash::Tanh;
  Interval range = {};
  float cell_clip = 0;
  float projection_clip = 0;
  /// The recurrent weights are vectors: the diagonals of the matrices.
  bool diagonal = false;
  /// Numbered as QuantizedLstm's, with the states as matrices.
  Values inputs = Values(kInputCount, kNoValue);

  bool has(int input) const { return inputs[input] != kNoValue; }
  int first_gate() const {
    return has(QuantizedLstm::kWeights + QuantizedLstm::kInputGate) ? QuantizedLstm::kInputGate
                                                                    : QuantizedLstm::kForgetGate;
  }
};

/// For an x of one step, [B, I]. Gives the next output and cell state.
std::pair<ValueId, ValueId> lstm_step(const Composer& c, const Lstm& lstm);

/// For an x [T, B, I]. Gives every step's output, the last output and the last cell state. A plain LSTM is a core
/// operator. One with a projection, layer norms or another rarity is a Loop over its steps.
Values float_lstm(const Composer& c, const Lstm& lstm);

}  // namespace ulna::compose
