// Operators that give the same bytes another type, and the one that reads a shape.
#pragma once

#include "graph/op.hpp"

namespace ulna {

/// y = x, byte for byte. The output may be declared with another quantisation, or another dtype of the same width.
struct Identity {
  static constexpr std::string_view kName = "Identity";
  static constexpr Traits kTraits = {.view = true, .converts = true};
  void infer(Inference& io) const;
};

/// Inputs: x, shape. One size may be -1, which takes what is left.
struct Reshape {
  static constexpr std::string_view kName = "Reshape";
  static constexpr Traits kTraits = {.shape_operands = operand_bits(1), .view = true, .takes_unranked = true};
  /// Whether a size of 0 means x's size on that axis, not an empty tensor.
  bool zero_copies = false;
  void infer(Inference& io) const;
};

/// Inputs: x, optional axes. Without them, every axis of size 1 goes.
struct Squeeze {
  static constexpr std::string_view kName = "Squeeze";
  static constexpr Traits kTraits = {.shape_operands = operand_bits(1), .view = true};
  void infer(Inference& io) const;
};

/// Inputs: x, axes. The axes count in the output.
struct Unsqueeze {
  static constexpr std::string_view kName = "Unsqueeze";
  static constexpr Traits kTraits = {.shape_operands = operand_bits(1), .view = true};
  void infer(Inference& io) const;
};

/// Makes a matrix: the axes before `axis`, by the rest.
struct Flatten {
  static constexpr std::string_view kName = "Flatten";
  static constexpr Traits kTraits = {.view = true, .takes_unranked = true};
  Index axis = 1;
  void infer(Inference& io) const;
};

/// x's sizes from axis `first` up to `last`, as an int64 vector. Negative bounds count from the end.
struct ShapeOf {
  static constexpr std::string_view kName = "ShapeOf";
  static constexpr Traits kTraits = {.takes_unranked = true};
  Index first = 0;
  Index last = kMaxRank;
  Ints select(const Shape& shape) const;
  Element element(const Operands& /*inputs*/, int /*output*/) const { return {DType::Int64}; }
  void infer(Inference& io) const;
};

}  // namespace ulna
