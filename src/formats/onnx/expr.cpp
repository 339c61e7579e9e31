#include "formats/onnx/expr.hpp"

#include "graph/ops/indexing.hpp"
#include "graph/ops/matmul.hpp"
#include "graph/ops/views.hpp"

namespace ulna::onnx {
namespace {

Builder& builder_of(const Exprs& inputs) { return (inputs.empty() ? Expr() : inputs[0]).builder(); }

}  // namespace

Builder& Expr::builder() const {
  require(id_ != kNoValue, "an input that it needs is missing");
  return *builder_;
}

int Expr::rank() const {
  require(type().ranked,
          "the rank of an input is not known before the model runs. Export the model with its inputs' shapes");
  return type().rank();
}

Index Expr::known_length() const {
  require(rank() == 1 && type().is_static(),
          "an input is {}, but must be a vector of known size. Export the model with its inputs' shapes", type());
  return type().size();
}

std::optional<double> Expr::constant_number() const {
  const Tensor tensor = constant();
  return tensor.size() == 1 ? std::optional(load_real(tensor.dtype(), tensor.data(), 0)) : std::nullopt;
}

Expr Expr::integer(Index value) const {
  return {builder(), builder().constant(tensor_of_ints(DType::Int64, {}, {&value, 1}))};
}

Builder::Inputs ids_of(const Exprs& values) {
  Builder::Inputs ids;
  for (const Expr& value : values) ids.push_back(value.id());
  return ids;
}

Exprs exprs_of(Builder& builder, const std::vector<ValueId>& ids) {
  Exprs values;
  for (const ValueId id : ids) values.emplace_back(builder, id);
  return values;
}

Expr emit(Op op, const Exprs& inputs) { return emit_many(std::move(op), inputs, 1)[0]; }

Expr emit(Op op, const Exprs& inputs, Element element) {
  Builder& builder = builder_of(inputs);
  return {builder, builder.add(std::move(op), ids_of(inputs), std::move(element))};
}

Exprs emit_many(Op op, const Exprs& inputs, int output_count) {
  Builder& builder = builder_of(inputs);
  Builder::Inputs ids = ids_of(inputs);
  while (ids.back() == kNoValue) ids.pop_back();
  return exprs_of(builder, builder.add_many(std::move(op), std::move(ids), output_count));
}

std::vector<double> reals_of(const Tensor& tensor) { return to_reals({tensor.dtype(), tensor.shape()}, tensor.data()); }

std::vector<Index> ints_of(const Tensor& tensor) { return to_ints({tensor.dtype(), tensor.shape()}, tensor.data()); }

Expr unary(Unary::Kind kind, Expr x) { return emit(Unary{.kind = kind}, {x}); }

Expr binary(Binary::Kind kind, Term a, Term b) {
  return emit(Binary{.kind = kind}, {a.beside(b), b.beside(a).required()});
}

Expr select(Expr condition, Term where_true, Term where_false) {
  return emit(Select{}, {condition, where_true.beside(where_false), where_false.beside(where_true)});
}

Expr scaled(Expr x, double factor) { return factor == 1 ? x : x * factor; }

Expr plus_optional(Expr x, Expr term) { return term ? x + term : x; }

Expr cast(Expr x, DType dtype) { return !x || x.dtype() == dtype ? x : emit(Cast{dtype}, {x}); }

Expr widened(Expr x) { return x && is_float(x.dtype()) && width_of(x.dtype()) == 2 ? cast(x, DType::Float32) : x; }

Expr unless_empty(Expr x) { return x && x.type().is_static() && x.type().size() == 0 ? Expr() : x; }

Expr join(Expr near, const std::vector<Size>& sizes) {
  Exprs parts;
  std::vector<Index> numbers;
  for (const Size& size : sizes) {
    if (const Index* number = std::get_if<Index>(&size)) {
      numbers.push_back(*number);
      continue;
    }
    if (!numbers.empty()) parts.push_back(near.ints(numbers));
    numbers.clear();
    parts.push_back(std::get<Expr>(size));
  }
  if (!numbers.empty() || parts.empty()) parts.push_back(near.ints(numbers));
  return concat(parts, 0);
}

Expr shape_of(Expr x, Index first, Index last) { return emit(ShapeOf{first, last}, {x}); }

Expr size_along(Expr x, Index axis) {
  normalize_axis(axis, x.type().ranked ? x.rank() : kMaxRank);
  const Expr size = shape_of(x, axis, axis == -1 ? kMaxRank : axis + 1);
  return x.type().ranked ? size : reshape(size, {1});
}

Expr as_scalar(Expr x) { return x.has_rank(0) ? x : reshape(x, {}); }

Expr as_vector(Expr x) { return x.has_rank(1) ? x : reshape(x, {-1}); }

Expr count_up(Expr count) { return emit(Range{}, {count.like(0), count, count.like(1)}); }

Expr lattice(const Exprs& vectors) {
  std::vector<Size> sizes;
  for (const Expr& vector : vectors) sizes.emplace_back(size_along(vector, 0));
  sizes.emplace_back(1);
  Exprs coordinates;
  for (const Expr& vector : vectors) {
    Ints others = Ints::iota(std::ssize(sizes));
    others.erase(std::ssize(coordinates));
    coordinates.push_back(expand(unsqueeze(vector, others), sizes));
  }
  return concat(coordinates, -1);
}

Expr reshape(Expr x, const std::vector<Size>& sizes) { return emit(Reshape{}, {x, join(x, sizes)}); }

Expr regroup(Expr x, const Ints& sizes) { return emit(Reshape{.zero_copies = true}, {x, x.ints(sizes)}); }

Expr squeeze(Expr x, const Ints& axes) { return axes.empty() ? x : emit(Squeeze{}, {x, x.ints(axes)}); }

Expr unsqueeze(Expr x, const Ints& axes) { return axes.empty() ? x : emit(Unsqueeze{}, {x, x.ints(axes)}); }

Expr transpose(Expr x, const Ints& permutation) {
  const bool stays = permutation == Ints::iota(permutation.size()) && x.has_rank(permutation.size());
  return stays ? x : emit(Transpose{permutation}, {x});
}

Expr move_axis(Expr x, Index from, Index to) {
  if (from == to) return x;
  Ints permutation = Ints::iota(x.rank());
  const int moved = normalize_axis(from, x.rank());
  permutation.erase(moved);
  permutation.insert(normalize_axis(to, x.rank()), moved);
  return transpose(x, permutation);
}

Expr expand(Expr x, const std::vector<Size>& sizes) { return emit(Expand{}, {x, join(x, sizes)}); }

Expr concat(const Exprs& parts, Index axis) {
  for (const Expr& part : parts) part.required();
  return parts.size() == 1 ? parts[0] : emit(Concat{axis}, parts);
}

Exprs split(Expr x, Index axis, int parts) { return emit_many(Split{axis}, {x}, parts); }

Expr slice(Expr x, Index axis, const Size& start, const Size& end, Index step) {
  return emit(Slice{}, {x, join(x, {start}), join(x, {end}), x.ints({axis}), step == 1 ? Expr() : x.ints({step})});
}

Expr flip(Expr x, Index axis) { return slice(x, axis, -1, -kToEnd, -1); }

Expr gather(Expr x, Expr indices, Index axis) { return emit(Gather{.axis = axis}, {x, indices}); }

Expr from_start(Expr indices) { return select(less(indices, 0), std::numeric_limits<std::int32_t>::min(), indices); }

Expr checked_below(Expr numbers, Expr limit) { return gather(count_up(limit), from_start(numbers), 0); }

Expr reduce(Reduce::Kind kind, Expr x, const Ints& axes, bool keep_dims) {
  return emit(Reduce{.kind = kind, .keep_dims = keep_dims}, {x, x.ints(axes)});
}

Expr reduce_all(Reduce::Kind kind, Expr x) { return as_scalar(emit(Reduce{.kind = kind, .keep_dims = false}, {x})); }

Expr matmul(Expr a, Expr b) { return emit(MatMul{}, {a, b}); }

}  // namespace ulna::onnx
