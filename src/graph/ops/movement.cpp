#include "graph/ops/movement.hpp"

namespace ulna {
namespace {

Index add_dims(Index a, Index b) {
  if (a == 0 || b == 0) return a == 0 ? b : a;
  return is_known(a) && is_known(b) ? checked_add(a, b) : unknown_dim();
}

Index multiply_dims(Index a, Index b) {
  if (a == 1 || b == 1) return a == 1 ? b : a;
  return is_known(a) && is_known(b) ? checked_mul(a, b) : unknown_dim();
}

Index divide_dim(Index dim, Index divisor) {
  if (!is_known(dim)) return unknown_dim();
  require(dim % divisor == 0, "the size {} is not a multiple of {}", dim, divisor);
  return dim / divisor;
}

/// The axes in operand `input`, or the first `count` without one. Absent until known.
std::optional<Ints> listed_axes(const Operands& inputs, int input, Index count) {
  const std::optional<Ints> axes = inputs.has(input) ? inputs.known_ints(input) : Ints::iota(count);
  if (!axes) return std::nullopt;
  require(axes->size() == count, "there are {} axes for {} bounds", axes->size(), count);
  return normalize_axes(*axes, inputs.rank(0));
}

void slice_axis(Slice::Ranges& ranges, Index axis, Index start, Index end, Index step) {
  Index& size = ranges.shape[axis];
  require(step != 0, "a step is 0");
  if (start == 0 && step == 1 && (end == size || end >= kMaxElements)) return;
  if (!is_known(Ints{size, start, end, step})) {
    size = unknown_dim();
    return;
  }
  if (size == 0) return;
  step = std::clamp(step, -size, size);
  const Index last = step > 0 ? size : size - 1;
  start = std::clamp<Index>(start < 0 ? start + size : start, 0, last);
  end = std::clamp<Index>(end < 0 ? end + size : end, step > 0 ? 0 : -1, last);
  size = ceil_div(std::max<Index>(0, step > 0 ? end - start : start - end), std::abs(step));
  ranges.starts[axis] = start;
  ranges.steps[axis] = size > 1 ? step : 1;
}

/// As Operands::ints, but a Pad has two for each axis, which may be more than a shape holds.
std::optional<std::vector<Index>> listed_amounts(const Operands& inputs) {
  const TensorType& type = inputs.type(1);
  if (!is_integer(type.dtype) || !type.is_static() || type.size() <= Index{kMaxRank} ||
      type.size() > Index{2 * kMaxRank}) {
    const std::optional<Ints> few = inputs.ints(1);
    return few ? std::optional(few->to_vector()) : std::nullopt;
  }
  if (inputs.data(1) == nullptr) return std::nullopt;
  std::vector<Index> many = inputs.all_ints(1);
  require(std::ranges::all_of(many, [](Index amount) { return is_known(amount); }), "an amount is out of range");
  return many;
}

}  // namespace

bool Transpose::is_view_of(const Shape& x) const {
  Index last = -1;
  for (const Index axis : permutation) {
    if (x[axis] == 1) continue;
    if (axis < last) return false;
    last = axis;
  }
  return true;
}

Element Transpose::element(const Operands& inputs, int /*output*/) const {
  Element element = inputs.type(0).element();
  if (!element.quant || element.quant->is_per_tensor()) return element;
  if (element.quant->block != 0) unsupported("a tensor that is quantised in blocks cannot be transposed");
  Quantization moved = *element.quant;
  moved.axis = static_cast<int>(std::find(permutation.begin(), permutation.end(), moved.axis) - permutation.begin());
  element.quant = std::make_shared<const Quantization>(std::move(moved));
  return element;
}

void Transpose::infer(Inference& io) const {
  require(normalize_axes(permutation, permutation.size()) == permutation, "the permutation {} has a negative axis",
          permutation);
  if (!io.type(0).ranked) return io.set_shape(unknown_shape(permutation.size()));
  require(io.rank(0) == permutation.size(), "the permutation {} does not fit the shape {}", permutation, io.shape(0));
  io.set_shape(permute(io.shape(0), permutation));
}

Transpose to_channels_last(int rank) {
  require(rank >= 2, "a tensor of rank {} has no channel axis", rank);
  Ints permutation = Ints::iota(rank);
  std::rotate(permutation.begin() + 1, permutation.begin() + 2, permutation.end());
  return {permutation};
}

Transpose to_channels_first(int rank) { return {inverse_permutation(to_channels_last(rank).permutation)}; }

void Concat::infer(Inference& io) const {
  const Shape passed_over = {0};
  int first = 0;
  while (first + 1 < io.count() && io.shape(first) == passed_over) ++first;
  Shape shape = io.shape(first);
  const int along = normalize_axis(axis, shape.size());
  shape[along] = 0;
  bool holds_ints = true;
  for (int i = 0; i < io.count(); ++i) {
    io.require_same_dtype(0, i);
    require(same_quantization(io.type(i).quant, io.output().quant), "input {} has another scale than the output", i);
    holds_ints = holds_ints && io.holds_ints(i);
    const Shape& part = io.shape(i);
    if (part == passed_over) continue;
    bool fits = part.size() == shape.size();
    for (int a = 0; fits && a < shape.size(); ++a) {
      fits = a == along || may_equal(shape[a], part[a]);
      if (a == along) {
        shape[a] = add_dims(shape[a], part[a]);
      } else if (is_known(part[a])) {
        shape[a] = part[a];
      }
    }
    require(fits, "the shapes {} and {} cannot be joined along axis {}", io.shape(first), part, along);
  }
  io.set_shape(shape);
  if (!holds_ints || shape[0] > Index{kMaxRank}) return;
  Ints contents;
  for (int i = 0; i < io.count(); ++i) contents.append(*io.ints(i));
  io.set_contents(contents);
}

void Split::infer(Inference& io) const {
  Shape shape = io.shape(0);
  const int along = normalize_axis(axis, shape.size());
  const Index whole = shape[along];
  const int parts = io.output_count();
  std::vector<Index> sizes(parts);
  if (io.has(1) ? io.data(1) == nullptr : !is_known(whole)) {
    std::generate(sizes.begin(), sizes.end(), unknown_dim);
  } else if (io.has(1)) {
    sizes = io.all_ints(1);
    require(std::ssize(sizes) == parts, "there are {} sizes for {} outputs", sizes.size(), parts);
    const auto open = std::find(sizes.begin(), sizes.end(), -1);
    Index sum = 0;
    for (auto size = sizes.begin(); size != sizes.end(); ++size) {
      require(*size >= 0 || size == open, "a part has the size {}", *size);
      if (size != open) sum = checked_add(sum, *size);
    }
    require(!is_known(whole) || (open == sizes.end() ? sum == whole : sum <= whole),
            "the parts add up to {}, but axis {} of {} has {}", sum, along, shape, whole);
    if (open != sizes.end()) *open = is_known(whole) ? whole - sum : unknown_dim();
  } else {
    const Index each = ceil_div(whole, parts);
    for (int i = 0; i < parts; ++i) sizes[i] = std::clamp<Index>(whole - i * each, 0, each);
  }
  for (int i = 0; i < parts; ++i) {
    shape[along] = sizes[i];
    io.set_shape(i, shape);
  }
}

Slice::Ranges Slice::ranges(const Operands& inputs) {
  const int rank = inputs.rank(0);
  Ranges ranges{Ints::filled(rank, 0), Ints::filled(rank, 1), inputs.shape(0)};
  const std::optional<Ints> starts = inputs.ints(1);
  const std::optional<Ints> ends = inputs.ints(2);
  const Index count = starts ? starts->size() : 0;
  const std::optional<Ints> steps = inputs.has(4) ? inputs.ints(4) : Ints::filled(count, 1);
  const std::optional<Ints> axes = starts ? listed_axes(inputs, kAxes, count) : std::nullopt;
  if (!axes || !ends || !steps) {
    ranges.shape = unknown_shape(rank);
    return ranges;
  }
  require(ends->size() == count && steps->size() == count, "there are {} starts, {} ends and {} steps", count,
          ends->size(), steps->size());
  for (int i = 0; i < count; ++i) slice_axis(ranges, (*axes)[i], (*starts)[i], (*ends)[i], (*steps)[i]);
  return ranges;
}

void Slice::infer(Inference& io) const {
  const Ranges r = ranges(io);
  io.set_shape(r.shape);
  if (io.rank(0) != 1 || !is_known(r.shape) || !io.holds_ints(0)) return;
  const Ints all = *io.ints(0);
  Ints contents;
  for (Index i = 0; i < r.shape[0]; ++i) contents.push_back(all[r.starts[0] + i * r.steps[0]]);
  io.set_contents(contents);
}

Pad::Amounts Pad::amounts(const Operands& inputs) {
  const int rank = inputs.rank(0);
  const std::optional<std::vector<Index>> given = listed_amounts(inputs);
  const int count = given ? static_cast<int>(given->size() / 2) : 0;
  const std::optional<Ints> axes = given ? listed_axes(inputs, kAxes, count) : std::nullopt;
  if (!axes) return {unknown_shape(rank), unknown_shape(rank)};
  require(std::ssize(*given) == Index{2} * (inputs.has(kAxes) ? count : rank), "{} amounts do not fit the shape {}",
          given->size(), inputs.shape(0));
  Amounts amounts{Ints::filled(rank, 0), Ints::filled(rank, 0)};
  for (int i = 0; i < count; ++i) {
    amounts.before[(*axes)[i]] = (*given)[i];
    amounts.after[(*axes)[i]] = (*given)[count + i];
  }
  return amounts;
}

Index Pad::source(const Amounts& amounts, const Shape& x, int axis, Index at) const {
  const Index first = std::max<Index>(0, -amounts.before[axis]);
  const Index kept = x[axis] - first - std::max<Index>(0, -amounts.after[axis]);
  const Index i = at - amounts.before[axis] - first;
  if (i >= 0 && i < kept) return first + i;
  const auto wrapped = [i](Index period) { return (i % period + period) % period; };
  switch (mode) {
    case Mode::Constant: return -1;
    case Mode::Edge: return first + std::clamp<Index>(i, 0, kept - 1);
    case Mode::Wrap: return first + wrapped(kept);
    case Mode::Symmetric: return first + std::min(wrapped(2 * kept), 2 * kept - 1 - wrapped(2 * kept));
    case Mode::Reflect: break;
  }
  return kept == 1 ? first : first + std::min(wrapped(2 * kept - 2), 2 * kept - 2 - wrapped(2 * kept - 2));
}

void Pad::infer(Inference& io) const {
  if (io.has(kValue)) {
    io.require_same_dtype(0, kValue);
    require(may_equal(io.type(kValue).size(), 1), "the value has the shape {}, but must be a scalar", io.shape(kValue));
  }
  const auto [before, after] = amounts(io);
  Shape shape = io.shape(0);
  for (int axis = 0; axis < shape.size(); ++axis) {
    if (is_known(Ints{shape[axis], before[axis], after[axis]})) {
      const auto is_sane = [](Index amount) { return amount >= -kMaxElements && amount <= kMaxElements; };
      require(is_sane(before[axis]) && is_sane(after[axis]), "the amounts {} and {} are too large", before, after);
      const Index kept = shape[axis] + std::min<Index>(before[axis], 0) + std::min<Index>(after[axis], 0);
      require(mode == Mode::Constant || kept > 0 || (before[axis] <= 0 && after[axis] <= 0),
              "axis {} of {} has no elements to repeat", axis, io.shape(0));
    }
    shape[axis] = add_dims(add_dims(shape[axis], before[axis]), after[axis]);
    // A symbol among the amounts may be negative, so it is no size.
    if (!is_known(before[axis]) || !is_known(after[axis])) shape[axis] = unknown_dim();
  }
  io.set_shape(shape);
}

void Expand::infer(Inference& io) const {
  if (const std::optional<Ints> shape = io.ints(1)) io.set_shape(broadcast(io.shape(0), *shape));
}

void Tile::infer(Inference& io) const {
  Shape shape = io.shape(0);
  const Ints repeats = io.ints(1).value_or(unknown_shape(shape.size()));
  require(repeats.size() == shape.size(), "the repeats {} do not fit the shape {}", repeats, shape);
  element_count(repeats);
  for (int axis = 0; axis < shape.size(); ++axis) shape[axis] = multiply_dims(shape[axis], repeats[axis]);
  io.set_shape(shape);
}

DepthToSpace::AsTranspose DepthToSpace::as_transpose(const Shape& x) const {
  const Ints spreading = channels_outermost ? Ints{0, 1, 4, 2, 5, 3} : Ints{0, 1, 3, 2, 4, 5};
  if (inverse) return {{x[0], x[1] / block, block, x[2] / block, block, x[3]}, inverse_permutation(spreading)};
  const Index c = x[3] / (block * block);
  return {channels_outermost ? Shape{x[0], x[1], x[2], c, block, block} : Shape{x[0], x[1], x[2], block, block, c},
          spreading};
}

void DepthToSpace::infer(Inference& io) const {
  io.require_rank(0, "the input", 4);
  require(block >= 1, "the block size is {}", block);
  const Shape& x = io.shape(0);
  const Index area = checked_mul(block, block);
  io.set_shape(inverse ? Shape{x[0], divide_dim(x[1], block), divide_dim(x[2], block), multiply_dims(x[3], area)}
                       : Shape{x[0], multiply_dims(x[1], block), multiply_dims(x[2], block), divide_dim(x[3], area)});
}

}  // namespace ulna
