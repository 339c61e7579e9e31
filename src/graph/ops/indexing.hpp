// Operators that take or give positions as data. A negative index counts from the end; one that is out of range is an
// error when the node runs.
#pragma once

#include "graph/op.hpp"

namespace ulna {

/// Inputs: x, indices. The indices' axes take the place of x's `axis`. The first `batch_dims` axes of both run
/// together, and appear once.
struct Gather {
  static constexpr std::string_view kName = "Gather";
  Index axis = 0;
  Index batch_dims = 0;
  void infer(Inference& io) const;
};

/// Inputs: x, indices of the same rank. y[p] is x at p, with indices[p] as the position along `axis`.
struct GatherElements {
  static constexpr std::string_view kName = "GatherElements";
  Index axis = 0;
  void infer(Inference& io) const;
};

/// Inputs: x, indices. Each row of the indices' last axis is a position in x's axes after the first `batch_dims`.
struct GatherND {
  static constexpr std::string_view kName = "GatherND";
  Index batch_dims = 0;
  void infer(Inference& io) const;
};

/// How a scatter joins an update to the element that is there. Repeated indices take effect in order.
enum class Combine : std::uint8_t { Update, Add, Sub, Mul, Max, Min };

/// Inputs: x, indices, updates. A copy of x with the updates at the places that GatherElements would read.
struct ScatterElements {
  static constexpr std::string_view kName = "ScatterElements";
  Index axis = 0;
  Combine combine = Combine::Update;
  void infer(Inference& io) const;
};

/// Inputs: x, indices, updates. A copy of x with the updates at the places that GatherND would read.
struct ScatterND {
  static constexpr std::string_view kName = "ScatterND";
  Combine combine = Combine::Update;
  void infer(Inference& io) const;
};

/// Inputs: start, limit and step, of one element each. y[i] = start + i * step, stopping short of the limit.
struct Range {
  static constexpr std::string_view kName = "Range";
  static constexpr Traits kTraits = {.shape_operands = operand_bits(0, 1, 2)};
  void infer(Inference& io) const;
};

/// Outputs, both int64: the positions of the elements that are not 0, as [x's size, x's rank], of which only the first
/// rows count and the rest are 0; and how many count, as [1].
struct NonZero {
  static constexpr std::string_view kName = "NonZero";
  static constexpr Traits kTraits = {.min_outputs = 2, .max_outputs = 2};
  Element element(const Operands& /*inputs*/, int /*output*/) const { return {DType::Int64}; }
  void infer(Inference& io) const;
};

/// An index from data, counted from the start of an axis of that size. Throws if it is out of range.
inline Index checked_index(Index index, Index size) {
  require(index >= -size && index < size, "the index {} is out of range for an axis of size {}", index, size);
  return index < 0 ? index + size : index;
}

}  // namespace ulna
