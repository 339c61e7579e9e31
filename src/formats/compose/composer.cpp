#include "formats/compose/composer.hpp"

#include "graph/ops/indexing.hpp"

namespace ulna::compose {

Tensor Composer::constant(ValueId x) const {
  const Tensor* tensor = builder_.graph().constant(x);
  return tensor != nullptr ? *tensor : Tensor();
}

std::optional<Ints> Composer::constant_ints(ValueId x) const {
  if (!constant(x)) return std::nullopt;
  const Operand operand = builder_.graph().operand(x);
  return Operands({&operand, 1}).ints(0);
}

ValueId Composer::reduce(Reduce::Kind kind, ValueId x, const Ints& axes, bool keep_dims) const {
  return add(Reduce{.kind = kind, .keep_dims = keep_dims}, {x, list(axes)});
}

ValueId Composer::cast(ValueId x, DType to) const { return dtype(x) == to ? plain(x) : add(Cast{to}, {x}); }

ValueId Composer::relabel(ValueId x, const Element& element) const {
  if (type(x).element() == element) return x;
  Tensor data = constant(x);
  if (!data || size_of(data.dtype()) != size_of(element.dtype)) return add(Identity{}, {x}, element);
  return builder_.constant(Tensor::view(element.dtype, data.shape(), data.data(), std::make_shared<const Tensor>(data)),
                           element.quant);
}

ValueId Composer::to_float32(ValueId x) const { return type(x).is_float32() ? x : add(Convert{}, {x}); }

ValueId Composer::squeeze(ValueId x, const Ints& axes) const {
  return axes.empty() ? x : add(Squeeze{}, {x, list(axes)});
}

ValueId Composer::unsqueeze(ValueId x, const Ints& axes) const {
  return axes.empty() ? x : add(Unsqueeze{}, {x, list(axes)});
}

ValueId Composer::transpose(ValueId x, const Ints& permutation) const { return add(Transpose{permutation}, {x}); }

ValueId Composer::slice(ValueId x, Index axis, Index start, Index end) const {
  return add(Slice{}, {x, list({start}), list({end}), list({axis})});
}

ValueId Composer::concat(const Values& parts, Index axis) const { return add(Concat{axis}, parts); }

ValueId Composer::iota(ValueId count, Index trailing_axes) const {
  const ValueId limit = reshape(cast(count, DType::Int64), {});
  const ValueId numbers = add(Range{}, {scalar(DType::Int64, 0), limit, scalar(DType::Int64, 1)});
  Ints axes = Ints::iota(trailing_axes + 1);
  axes.erase(0);
  return unsqueeze(numbers, axes);
}

ValueId Composer::to_list(ValueId x) const {
  if (const std::optional<Ints> values = constant_ints(x)) return list(*values);
  require(is_integer(dtype(x)), "a list of sizes or positions is {}, but must hold integers", dtype(x));
  return cast(type(x).rank() == 1 ? x : reshape(x, {-1}), DType::Int64);
}

ValueId Composer::part(ValueId values, Index first, Index last) const {
  const std::optional<Ints> known = constant_ints(values);
  if (!known) return slice(values, 0, first, last);
  require(first >= 0 && first <= last && last <= known->size(), "the list {} needs {} entries", *known, last);
  return list(known->slice(first, last));
}

ValueId Composer::join(const Values& lists) const {
  if (!std::ranges::all_of(lists, [&](ValueId x) { return static_cast<bool>(constant(x)); })) return concat(lists, 0);
  std::vector<Index> all;
  for (const ValueId x : lists) {
    const Ints values = *constant_ints(x);
    all.insert(all.end(), values.begin(), values.end());
  }
  return builder_.ints(all);
}

ValueId Composer::plus(ValueId a, ValueId b) const {
  const std::optional<Ints> x = constant_ints(a);
  const std::optional<Ints> y = constant_ints(b);
  return x && y ? list({checked_add((*x)[0], (*y)[0])}) : binary(Binary::Kind::Add, a, b);
}

ValueId Composer::if_negative(ValueId test, ValueId then, ValueId otherwise) const {
  if (const std::optional<Ints> known = constant_ints(test)) return (*known)[0] < 0 ? then : otherwise;
  return add(Select{}, {with_scalar(Binary::Kind::Less, test, 0), then, otherwise});
}

ValueId Composer::column(ValueId pairs, Index which) const {
  const Tensor data = constant(pairs);
  if (!data) return to_list(slice(reshape(pairs, {-1, 2}), 1, which, which + 1));
  require(is_integer(data.dtype()) && data.size() % 2 == 0, "{} is no list of pairs of integers", type(pairs));
  Ints values;
  for (Index i = which; i < data.size(); i += 2) values.push_back(load_int(data.dtype(), data.data(), i));
  return list(values);
}

}  // namespace ulna::compose
