#pragma once

#include <limits>
#include <optional>
#include <vector>

#include "graph/builder.hpp"
#include "graph/ops/elementwise.hpp"
#include "graph/ops/movement.hpp"
#include "graph/ops/reduce.hpp"
#include "graph/ops/views.hpp"

namespace ulna::compose {

using Values = std::vector<ValueId>;

/// A bound of a Slice that lies past any axis.
inline constexpr Index kToTheEnd = std::numeric_limits<Index>::max();
inline constexpr Index kToTheStart = std::numeric_limits<Index>::min();

/// Short words for the steps that operators are composed from.
///
/// A "list" is an int64 vector, such as a shape. The functions on lists give a constant where their operands are
/// constants, so that the usual file imports with all its shapes known and nothing left to fold.
class Composer {
 public:
  explicit Composer(Builder& builder) : builder_(builder) {}

  Builder& builder() const { return builder_; }
  TensorType type(ValueId x) const { return builder_.type(x); }
  DType dtype(ValueId x) const { return type(x).dtype; }
  /// No tensor unless the value is a constant.
  Tensor constant(ValueId x) const;
  /// Absent unless the value is a constant. Throws if it is not a short list of integers.
  std::optional<Ints> constant_ints(ValueId x) const;

  ValueId add(Op op, Values inputs) const { return builder_.add(std::move(op), std::move(inputs)); }
  ValueId add(Op op, Values inputs, Element element) const {
    return builder_.add(std::move(op), std::move(inputs), std::move(element));
  }
  ValueId unary(Unary::Kind kind, ValueId x) const { return add(Unary{kind}, {x}); }
  ValueId binary(Binary::Kind kind, ValueId a, ValueId b) const { return add(Binary{kind}, {a, b}); }
  /// With a scalar of a's dtype.
  ValueId with_scalar(Binary::Kind kind, ValueId a, double b) const { return binary(kind, a, scalar(dtype(a), b)); }
  ValueId scalar(DType dtype, double value) const { return builder_.scalar(dtype, value); }
  ValueId reduce(Reduce::Kind kind, ValueId x, const Ints& axes, bool keep_dims = false) const;
  ValueId cast(ValueId x, DType to) const;
  /// The same bytes under another scale, or another dtype of that width.
  ValueId relabel(ValueId x, const Element& element) const;
  /// The stored integers, without their scale.
  ValueId plain(ValueId x) const { return relabel(x, {dtype(x)}); }
  /// The real numbers that x stands for.
  ValueId to_float32(ValueId x) const;

  ValueId reshape(ValueId x, const Ints& shape) const { return add(Reshape{}, {x, list(shape)}); }
  ValueId reshape_to(ValueId x, ValueId shape) const { return add(Reshape{}, {x, shape}); }
  ValueId squeeze(ValueId x, const Ints& axes) const;
  ValueId unsqueeze(ValueId x, const Ints& axes) const;
  ValueId transpose(ValueId x, const Ints& permutation) const;
  ValueId slice(ValueId x, Index axis, Index start, Index end) const;
  /// The first `count` along axis 0, for a list of one entry.
  ValueId first(ValueId x, ValueId count) const { return add(Slice{}, {x, list({0}), count}); }
  ValueId concat(const Values& parts, Index axis) const;
  /// A tensor of that shape, full of one stored number.
  ValueId filled(ValueId shape, DType dtype, double value) const {
    return add(Expand{}, {scalar(dtype, value), shape});
  }
  /// 0, 1, ..., count - 1 as int64, followed by so many axes of size 1.
  ValueId iota(ValueId count, Index trailing_axes = 0) const;

  ValueId list(const Ints& values) const { return builder_.ints(std::span(values.begin(), values.size())); }
  /// Of integers of any dtype and shape.
  ValueId to_list(ValueId x) const;
  ValueId shape(ValueId x, Index first = 0, Index last = kMaxRank) const { return add(ShapeOf{first, last}, {x}); }
  /// x's size on one axis, as a list.
  ValueId size(ValueId x, Index axis) const { return shape(x, axis, axis == -1 ? Index{kMaxRank} : axis + 1); }
  ValueId part(ValueId values, Index first, Index last) const;
  ValueId entry(ValueId values, Index index) const { return part(values, index, index + 1); }
  ValueId join(const Values& lists) const;
  /// These take lists of one entry.
  ValueId plus(ValueId a, ValueId b) const;
  ValueId if_negative(ValueId test, ValueId then, ValueId otherwise) const;
  /// Column 0 or 1 of a matrix with a pair of integers in each row, as a list.
  ValueId column(ValueId pairs, Index which) const;

 private:
  Builder& builder_;
};

}  // namespace ulna::compose
