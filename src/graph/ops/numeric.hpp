// Running totals, Fourier transforms, determinants and random numbers.
#pragma once

#include "graph/op.hpp"

namespace ulna {

/// Inputs: x, axis. The running sum or product along it.
struct Cumulative {
  static constexpr std::string_view kName = "Cumulative";
  enum class Kind : std::uint8_t { Sum, Product };
  Kind kind = Kind::Sum;
  /// Leaves each element out of its own total.
  bool exclusive = false;
  bool reverse = false;
  void infer(Inference& io) const;
};

/// The discrete Fourier transform along one axis.
///
/// Inputs: x, optional length, optional axis (by default -2). x's last axis has size 1 for real numbers or 2 for
/// complex ones; the output's has 2. The signal is cut or padded with zeros to the length.
struct Dft {
  static constexpr std::string_view kName = "Dft";
  static constexpr Traits kTraits = {.shape_operands = operand_bits(1, 2)};
  static constexpr int kLength = 1;
  static constexpr int kAxis = 2;
  /// The inverse divides by the length.
  bool inverse = false;
  /// The spectrum has only its first length / 2 + 1 entries. The inverse of one gives real numbers.
  bool onesided = false;
  /// For known operands.
  static int axis(const Operands& inputs);
  Index length(const Operands& inputs) const;
  void infer(Inference& io) const;
};

/// [..., N, N] to [...].
struct Determinant {
  static constexpr std::string_view kName = "Determinant";
  void infer(Inference& io) const;
};

/// Inputs: a shape, and a seed from NextSeed. Gives offset + scale * r, where r is uniform on [0, 1) or is standard
/// normal. The same operands give the same numbers.
struct Random {
  static constexpr std::string_view kName = "Random";
  static constexpr Traits kTraits = {.shape_operands = operand_bits(0)};
  enum class Kind : std::uint8_t { Uniform, Normal };
  Kind kind = Kind::Uniform;
  DType dtype = DType::Float32;
  double offset = 0;
  double scale = 1;
  /// The file's own seed, which is mixed with the operand.
  Index salt = 0;
  Element element(const Operands& /*inputs*/, int /*output*/) const { return {dtype}; }
  void infer(Inference& io) const;
};

}  // namespace ulna
