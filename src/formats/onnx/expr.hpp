// Writes compositions of core operators as formulas. Each function adds nodes to its operands' graph.
#pragma once

#include <variant>

#include "graph/builder.hpp"
#include "graph/ops/elementwise.hpp"
#include "graph/ops/movement.hpp"
#include "graph/ops/reduce.hpp"

namespace ulna::onnx {

inline constexpr Index kToEnd = std::numeric_limits<Index>::max();

/// A value of the graph that is being built, or an operand that is left out. Asking that one anything throws.
class Expr {
 public:
  Expr() = default;
  Expr(Builder& builder, ValueId id) : builder_(&builder), id_(id) {}

  explicit operator bool() const { return id_ != kNoValue; }
  ValueId id() const { return id_; }
  Builder& builder() const;
  /// Throws if it is left out. Inference would too, but it does not look at a node while a rank is unknown.
  Expr required() const { return {builder(), id_}; }
  TensorType type() const { return builder().type(id_); }
  DType dtype() const { return type().dtype; }
  /// Throws if it is not known before the model runs.
  int rank() const;
  /// The same for the size of a vector that decides a rank.
  Index known_length() const;
  bool has_rank(int wanted) const { return type().ranked && type().rank() == wanted; }

  /// No tensor unless it is there and is a constant.
  Tensor constant() const { return *this ? builder_->graph().value(id_).constant : Tensor(); }
  /// The number in a constant of one element.
  std::optional<double> constant_number() const;

  /// Constants in the same graph: a scalar of this value's dtype, an int64 scalar and an int64 vector.
  Expr like(double value) const { return {builder(), builder().scalar(dtype(), value)}; }
  Expr integer(Index value) const;
  Expr ints(std::span<const Index> values) const { return {builder(), builder().ints(values)}; }
  Expr ints(std::initializer_list<Index> values) const { return {builder(), builder().ints(values)}; }

 private:
  Builder* builder_ = nullptr;
  ValueId id_ = kNoValue;
};

using Exprs = std::vector<Expr>;

Builder::Inputs ids_of(const Exprs& values);
Exprs exprs_of(Builder& builder, const std::vector<ValueId>& ids);

/// Input 0 must be there.
Expr emit(Op op, const Exprs& inputs);
Expr emit(Op op, const Exprs& inputs, Element element);
Exprs emit_many(Op op, const Exprs& inputs, int output_count);

std::vector<double> reals_of(const Tensor& tensor);
std::vector<Index> ints_of(const Tensor& tensor);

/// An operand of a formula. A number takes the dtype of the other operand.
class Term {
 public:
  Term(Expr value) : value_(value) {}
  Term(double number) : number_(number) {}
  Expr beside(const Term& other) const { return number_ ? other.value_.like(*number_) : value_; }

 private:
  Expr value_;
  std::optional<double> number_;
};

Expr unary(Unary::Kind kind, Expr x);
Expr binary(Binary::Kind kind, Term a, Term b);
inline Expr operator+(Term a, Term b) { return binary(Binary::Kind::Add, a, b); }
inline Expr operator-(Term a, Term b) { return binary(Binary::Kind::Sub, a, b); }
inline Expr operator*(Term a, Term b) { return binary(Binary::Kind::Mul, a, b); }
inline Expr operator/(Term a, Term b) { return binary(Binary::Kind::Div, a, b); }
inline Expr less(Term a, Term b) { return binary(Binary::Kind::Less, a, b); }
inline Expr equal(Term a, Term b) { return binary(Binary::Kind::Equal, a, b); }
inline Expr maximum(Term a, Term b) { return binary(Binary::Kind::Max, a, b); }
inline Expr minimum(Term a, Term b) { return binary(Binary::Kind::Min, a, b); }
Expr select(Expr condition, Term where_true, Term where_false);

/// These add no node where there is nothing to do: for a factor of 1, a term that is left out, or the same dtype.
Expr scaled(Expr x, double factor);
Expr plus_optional(Expr x, Expr term);
/// Passes an operand that is left out on.
Expr cast(Expr x, DType dtype);
/// Casts 16-bit floats to float32, so that a formula rounds once.
Expr widened(Expr x);
/// Some files leave an operand out by giving an empty tensor.
Expr unless_empty(Expr x);

/// One entry or several of a shape: a number, or an int64 vector.
using Size = std::variant<Index, Expr>;

/// The sizes as one vector, in the graph of `near`.
Expr join(Expr near, const std::vector<Size>& sizes);
/// Sizes are int64 vectors, even single ones.
Expr shape_of(Expr x, Index first = 0, Index last = kMaxRank);
Expr size_along(Expr x, Index axis);
Expr as_scalar(Expr x);
Expr as_vector(Expr x);
/// 0, 1, ..., count - 1.
Expr count_up(Expr count);
/// Every combination of one entry from each vector: [the vectors' sizes..., their number].
Expr lattice(const Exprs& vectors);

/// A size of 0 is an empty axis.
Expr reshape(Expr x, const std::vector<Size>& sizes);
/// A size of 0 keeps x's size on that axis.
Expr regroup(Expr x, const Ints& sizes);
Expr squeeze(Expr x, const Ints& axes);
Expr unsqueeze(Expr x, const Ints& axes);
Expr transpose(Expr x, const Ints& permutation);
/// Takes one axis out and puts it back so that it becomes axis `to`.
Expr move_axis(Expr x, Index from, Index to);
Expr expand(Expr x, const std::vector<Size>& sizes);
Expr concat(const Exprs& parts, Index axis);
/// Into equal parts.
Exprs split(Expr x, Index axis, int parts);
Expr slice(Expr x, Index axis, const Size& start, const Size& end, Index step = 1);
Expr flip(Expr x, Index axis);
Expr gather(Expr x, Expr indices, Index axis);
/// For indices that do not count from the end, as those of a gather or a scatter would. A negative one becomes the
/// lowest int32, which is out of range there.
Expr from_start(Expr indices);
/// The same numbers as int64. The run fails unless each is at least 0 and below `limit`.
Expr checked_below(Expr numbers, Expr limit);
Expr reduce(Reduce::Kind kind, Expr x, const Ints& axes, bool keep_dims);
/// To a scalar.
Expr reduce_all(Reduce::Kind kind, Expr x);
Expr matmul(Expr a, Expr b);

}  // namespace ulna::onnx
