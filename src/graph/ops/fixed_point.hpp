// Quantised operators that TFLite defines by their integer arithmetic, which no composition rounds alike.
#pragma once

#include <array>

#include "graph/op.hpp"

namespace ulna {

/// Divides each row of an 8-bit tensor by its length. The output counts in steps of 1 / 128 from the middle of its
/// type, whatever it declares.
struct QuantizedL2Norm {
  static constexpr std::string_view kName = "QuantizedL2Norm";
  void infer(Inference& io) const;
};

/// An LSTM with int8 activations and weights, and an int16 cell state whose scale is a power of two.
///
/// With T steps, H cells and O outputs, input 0 is x [T, B, I], and the rest are as the constants below say. Gates come
/// in the order input, forget, candidate, output. Without the input gate's operands, it is 1 less the forget gate.
/// Outputs: y [T, B, O], the last output [B, O] and the last cell state [B, H].
struct QuantizedLstm {
  static constexpr std::string_view kName = "QuantizedLstm";
  static constexpr Traits kTraits = {.min_outputs = 3, .max_outputs = 3};
  enum Gate : std::uint8_t { kInputGate, kForgetGate, kCandidate, kOutputGate, kGates };
  /// One for each gate: int8 [H, I], int8 [H, O], int32 [H] and, optionally, a layer norm's int16 factors [H].
  static constexpr int kWeights = 1;
  static constexpr int kRecurrentWeights = 5;
  static constexpr int kBiases = 12;
  static constexpr int kNormFactors = 20;
  /// Optional: int8 [O, H] and int32 [O].
  static constexpr int kProjection = 16;
  static constexpr int kProjectionBias = 17;
  static constexpr int kOutputState = 18;
  static constexpr int kCellState = 19;
  /// The optional int16 [H] by which a gate sees the cell state. The candidate has none.
  static constexpr int peephole(int gate) { return gate == kOutputGate ? 11 : 9 + gate; }

  /// The scale of each gate's sum in front of its layer norm. Without one it is 2^-12.
  std::array<float, kGates> gate_scales = {};
  /// Of the int8 product of the output gate and the squashed cell, in front of the projection.
  float hidden_scale = 1;
  std::int32_t hidden_zero_point = 0;
  /// Bounds on magnitudes, or 0 for none.
  float cell_clip = 0;
  float projection_clip = 0;

  Element element(const Operands& inputs, int output) const {
    return inputs.type(output == 2 ? kCellState : kOutputState).element();
  }
  void infer(Inference& io) const;
};

}  // namespace ulna
