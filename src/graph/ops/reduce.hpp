// Operators that combine the elements along some axes.
#pragma once

#include "graph/op.hpp"

namespace ulna {

/// Inputs: x, optional axes, which may repeat. Without them it reduces every axis. On bool, Max is "any" and Min is
/// "all". Over no elements it gives the operation's identity.
struct Reduce {
  static constexpr std::string_view kName = "Reduce";
  static constexpr Traits kTraits = {.shape_operands = operand_bits(1), .converts = true};
  static constexpr int kAxes = 1;
  enum class Kind : std::uint8_t { Sum, Mean, Max, Min, Product, LogSumExp };
  Kind kind = Kind::Sum;
  bool keep_dims = true;
  /// Whether an empty list of axes means every axis too, or none.
  bool empty_means_all = false;
  /// The reduced axes, ascending. Absent until they are known.
  std::optional<Ints> axes(const Operands& inputs) const;
  void infer(Inference& io) const;
};

/// The int64 position of the largest or smallest element along an axis.
struct ArgReduce {
  static constexpr std::string_view kName = "ArgReduce";
  bool largest = true;
  Index axis = 0;
  bool keep_dims = false;
  /// Whether the last of equal elements wins, or the first.
  bool last = false;
  Element element(const Operands& /*inputs*/, int /*output*/) const { return {DType::Int64}; }
  void infer(Inference& io) const;
};

/// exp(beta * x), divided by its sum along an axis; or the logarithm of that.
struct Softmax {
  static constexpr std::string_view kName = "Softmax";
  static constexpr Traits kTraits = {.converts = true};
  Index axis = -1;
  float beta = 1;
  bool log = false;
  void infer(Inference& io) const;
};

/// A tensor seen as three axes: those before one axis, that axis, and those after it.
struct AxisSplit {
  Index outer;
  Index length;
  Index inner;
};
AxisSplit split_at(const Shape& shape, Index axis);

}  // namespace ulna
