// Operators that move elements by a fixed pattern.
#include "formats/tflite/operators.hpp"
#include "graph/ops/indexing.hpp"

namespace ulna::tflite {
namespace {

using B = Binary::Kind;

Values transpose(Context& c) {
  const Ints permutation = c.fixed_ints(1, "permutation");
  return {c.transpose(c.input(0), normalize_axes(permutation, permutation.size()))};
}

/// The one operator of this kind that brings its inputs to the output's scale.
Values concatenation(Context& c) {
  const auto& options = c.options<schema::ConcatenationOptions>();
  const Element element = c.declared();
  Values parts = c.inputs();
  for (ValueId& part : parts) {
    const TensorType type = c.type(part);
    require(type.dtype == element.dtype, "an input is {}, but the output is {}", type.dtype, element.dtype);
    const bool rescales = type.quant && element.quant && type.element() != element;
    part = rescales ? c.add(Convert{.by_float_factor = true}, {part}, element) : c.relabel(part, element);
  }
  return {c.activate(c.concat(parts, options.axis()), options.fused_activation_function())};
}

Values pack(Context& c) {
  const Index axis = c.options<schema::PackOptions>().axis();
  Values parts = c.inputs();
  for (ValueId& part : parts) part = c.unsqueeze(c.relabel(part, c.declared()), {axis});
  return {c.concat(parts, axis)};
}

Values unpack(Context& c) {
  const Index axis = c.options<schema::UnpackOptions>().axis();
  Values parts = c.builder().add_many(Split{axis}, {c.input(0)}, c.output_count());
  for (ValueId& part : parts) part = c.squeeze(part, {axis});
  return parts;
}

Values split(Context& c) { return c.builder().add_many(Split{c.fixed_int(0, "axis")}, {c.input(1)}, c.output_count()); }

Values split_v(Context& c) {
  return c.builder().add_many(Split{c.fixed_int(2, "axis")}, {c.input(0), c.input(1)}, c.output_count());
}

/// A size of -1 takes the rest.
Values slice(Context& c) {
  const ValueId starts = c.to_list(c.input(1));
  const ValueId sizes = c.to_list(c.input(2));
  Values ends;
  for (Index axis = 0; axis < c.length(1); ++axis) {
    const ValueId size = c.entry(sizes, axis);
    ends.push_back(c.if_negative(size, c.list({kToTheEnd}), c.plus(c.entry(starts, axis), size)));
  }
  return {c.add(Slice{}, {c.input(0), starts, c.join(ends)})};
}

/// Gathers what the entries of a strided slice ask for. Each is a range, an index, a new axis or an ellipsis.
class StridedSlice {
 public:
  explicit StridedSlice(const Context& c)
      : c_(c),
        options_(c.options<schema::StridedSliceOptions>()),
        begin_(c.to_list(c.input(1))),
        end_(c.to_list(c.input(2))),
        strides_(c.to_list(c.input(3))) {
    const Index count = c.length(1);
    Index ellipsis = 0;
    while (ellipsis < count && !is_set(options_.ellipsis_mask(), ellipsis)) ++ellipsis;
    // Entries after the ellipsis count their axes from the end.
    for (Index i = 0, from = 0, to = 0; i < ellipsis; ++i) read_entry(i, from, to, 1);
    for (Index i = count - 1, from = -1, to = -1; i > ellipsis; --i) read_entry(i, from, to, -1);
  }

  ValueId apply(ValueId x) const {
    if (!axes_.empty()) x = c_.add(Slice{}, {x, c_.join(starts_), c_.join(ends_), c_.list(axes_), c_.join(steps_)});
    for (const auto& [axis, index] : computed_indices_) x = c_.add(Gather{axis}, {x, index});
    return c_.unsqueeze(c_.squeeze(x, dropped_), added_);
  }

 private:
  static bool is_set(std::int32_t mask, Index bit) { return (mask >> bit & 1) != 0; }

  /// `from` is the input's next axis and `to` the output's.
  void read_entry(Index i, Index& from, Index& to, Index direction) {
    require(!is_set(options_.ellipsis_mask(), i), "it has more than one ellipsis");
    const bool is_new = is_set(options_.new_axis_mask(), i);
    const bool is_index = !is_new && is_set(options_.shrink_axis_mask(), i);
    if (is_new) {
      added_.push_back(to);
    } else if (is_index) {
      read_index(i, from);
    } else {
      read_range(i, from);
    }
    if (!is_new) from += direction;
    if (!is_index) to += direction;
  }

  void read_index(Index i, Index axis) {
    dropped_.push_back(axis);
    const ValueId index = is_set(options_.begin_mask(), i) ? c_.list({0}) : c_.entry(begin_, i);
    if (const std::optional<Ints> known = c_.constant_ints(index)) {
      add_range(axis, index, (*known)[0] == -1 ? c_.list({kToTheEnd}) : c_.plus(index, c_.list({1})), c_.list({1}));
    } else {
      // The size of a Slice would depend on the index's value, as in a loop over time steps. A Gather's does not.
      computed_indices_.emplace_back(axis, index);
    }
  }

  void read_range(Index i, Index axis) {
    const ValueId step = c_.entry(strides_, i);
    const bool from_first = is_set(options_.begin_mask(), i);
    const bool to_last = is_set(options_.end_mask(), i);
    if (from_first && to_last && c_.constant_ints(step) == Ints{1}) return;
    const ValueId start = from_first ? c_.if_negative(step, c_.list({-1}), c_.list({0})) : c_.entry(begin_, i);
    ValueId end = to_last ? c_.if_negative(step, c_.list({kToTheStart}), c_.list({kToTheEnd})) : c_.entry(end_, i);
    if (options_.offset() && !to_last) {
      // The end is then a distance from the start.
      const ValueId first = c_.if_negative(start, c_.plus(start, c_.size(c_.input(0), axis)), start);
      end = c_.plus(first, end);
      end = c_.if_negative(end, c_.list({kToTheStart}), end);
    }
    const auto is_at_least = [&](ValueId x, Index least) {
      return c_.constant_ints(x).value_or(Ints{least - 1})[0] >= least;
    };
    if (!is_at_least(step, 0) && !is_at_least(start, -1)) {
      // Going backwards from before the first element gives nothing, where a Slice would start at that element.
      const ValueId first = c_.plus(start, c_.size(c_.input(0), axis));
      end = c_.if_negative(step, c_.if_negative(first, c_.list({0}), end), end);
    }
    add_range(axis, start, end, step);
  }

  void add_range(Index axis, ValueId start, ValueId end, ValueId step) {
    axes_.push_back(axis);
    starts_.push_back(start);
    ends_.push_back(end);
    steps_.push_back(step);
  }

  const Context& c_;
  const schema::StridedSliceOptions& options_;
  ValueId begin_, end_, strides_;
  Ints axes_;
  Values starts_, ends_, steps_;
  std::vector<std::pair<Index, ValueId>> computed_indices_;
  Ints dropped_, added_;
};

Values reverse(Context& c) {
  const auto each = [&](Index value) { return c.list(Ints::filled(c.length(1), value)); };
  return {c.add(Slice{}, {c.input(0), each(-1), each(kToTheStart), c.to_list(c.input(1)), each(-1)})};
}

/// From a pair for each axis to Pad's order.
ValueId amounts_of(const Context& c, ValueId pairs) { return c.join({c.column(pairs, 0), c.column(pairs, 1)}); }

Values pad(Context& c) {
  Values inputs = {c.relabel(c.input(0), c.declared()), amounts_of(c, c.input(1))};
  if (c.has(2)) inputs.push_back(c.relabel(c.input(2), c.declared()));
  return {c.add(Pad{}, inputs)};
}

Values mirror_pad(Context& c) {
  const bool reflects = c.options<schema::MirrorPadOptions>().mode() == schema::MirrorPadMode::REFLECT;
  return {c.add(Pad{reflects ? Pad::Mode::Reflect : Pad::Mode::Symmetric}, {c.input(0), amounts_of(c, c.input(1))})};
}

Values tile(Context& c) { return {c.add(Tile{}, {c.input(0), c.to_list(c.input(1))})}; }

template <class Options, bool kInverse>
Values depth_to_space(Context& c) {
  return {c.add(DepthToSpace{.block = c.options<Options>().block_size(), .inverse = kInverse}, {c.input(0)})};
}

/// 1, 2, ..., count.
Ints spatial_axes(Index count) { return Ints::iota(count + 1).slice(1, count + 1); }

/// Takes [N, D0, B0, D1, B1, ..., rest...] to [B0, B1, ..., N, D0, D1, ..., rest...].
Ints blocks_to_front(Index spatial, int rank) {
  require(spatial < rank, "{} block sizes do not fit a tensor of rank {}", spatial, rank);
  Ints permutation;
  for (Index i = 0; i < spatial; ++i) permutation.push_back(2 + 2 * i);
  permutation.push_back(0);
  for (Index i = 0; i < spatial; ++i) permutation.push_back(1 + 2 * i);
  for (Index axis = 1 + 2 * spatial; axis < rank + spatial; ++axis) permutation.push_back(axis);
  return permutation;
}

Values space_to_batch(Context& c) {
  const Index spatial = c.length(1);
  const ValueId blocks = c.to_list(c.input(1));
  const ValueId x = c.add(
      Pad{}, {c.relabel(c.input(0), c.declared()), amounts_of(c, c.input(2)), kNoValue, c.list(spatial_axes(spatial))});
  Values cut = {c.size(x, 0)};
  Values joined = {c.list({-1})};
  for (Index i = 0; i < spatial; ++i) {
    joined.push_back(c.binary(B::Div, c.size(x, 1 + i), c.entry(blocks, i)));
    cut.insert(cut.end(), {joined.back(), c.entry(blocks, i)});
  }
  joined.push_back(c.shape(x, 1 + spatial));
  cut.push_back(joined.back());
  const ValueId moved = c.transpose(c.reshape_to(x, c.join(cut)), blocks_to_front(spatial, c.rank(0)));
  return {c.reshape_to(moved, c.join(joined))};
}

Values batch_to_space(Context& c) {
  const Index spatial = c.length(1);
  const ValueId x = c.input(0);
  const ValueId blocks = c.to_list(c.input(1));
  const ValueId cut = c.reshape_to(x, c.join({blocks, c.list({-1}), c.shape(x, 1)}));
  const ValueId moved = c.transpose(cut, inverse_permutation(blocks_to_front(spatial, c.rank(0))));
  const ValueId crops_after = c.column(c.input(2), 1);
  Values joined = {c.size(moved, 0)};
  Values ends;
  for (Index i = 0; i < spatial; ++i) {
    joined.push_back(c.binary(B::Mul, c.size(x, 1 + i), c.entry(blocks, i)));
    ends.push_back(c.binary(B::Sub, joined.back(), c.entry(crops_after, i)));
  }
  joined.push_back(c.shape(x, 1 + spatial));
  return {c.add(Slice{}, {c.reshape_to(moved, c.join(joined)), c.column(c.input(2), 0), c.join(ends),
                          c.list(spatial_axes(spatial))})};
}

/// Puts `diagonals` on those of matrices with so many rows and columns, and `elsewhere` around them.
ValueId on_diagonal(const Context& c, ValueId rows, ValueId columns, ValueId diagonals, ValueId elsewhere) {
  const ValueId is_diagonal = c.binary(B::Equal, c.iota(rows, 1), c.iota(columns));
  return c.add(Select{}, {is_diagonal, c.unsqueeze(diagonals, {-2}), elsewhere});
}

Values matrix_diag(Context& c) {
  const ValueId x = c.plain(c.input(0));
  return {on_diagonal(c, c.size(x, -1), c.size(x, -1), x, c.scalar(c.dtype(x), 0))};
}

Values matrix_set_diag(Context& c) {
  const ValueId x = c.plain(c.input(0));
  const ValueId missing = c.binary(B::Sub, c.size(x, -1), c.size(c.input(1), -1));
  const ValueId diagonals = c.add(Pad{}, {c.plain(c.input(1)), c.join({c.list({0}), missing}), kNoValue, c.list({-1})});
  return {on_diagonal(c, c.size(x, -2), c.size(x, -1), diagonals, x)};
}

}  // namespace

std::vector<Importer> movement_importers() {
  return {
      {"BATCH_TO_SPACE_ND", batch_to_space, Takes::Bytes},
      {"CONCATENATION", concatenation, Takes::Bytes},
      {"DEPTH_TO_SPACE", depth_to_space<schema::DepthToSpaceOptions, false>, Takes::Bytes},
      {"MATRIX_DIAG", matrix_diag},
      {"MATRIX_SET_DIAG", matrix_set_diag},
      {"MIRROR_PAD", mirror_pad, Takes::Bytes},
      {"PACK", pack, Takes::Bytes},
      {"PAD", pad},
      {"PADV2", pad},
      {"REVERSE_V2", reverse, Takes::Bytes},
      {"SLICE", slice, Takes::Bytes},
      {"SPACE_TO_BATCH_ND", space_to_batch},
      {"SPACE_TO_DEPTH", depth_to_space<schema::SpaceToDepthOptions, true>, Takes::Bytes},
      {"SPLIT", split, Takes::Bytes},
      {"SPLIT_V", split_v, Takes::Bytes},
      {"STRIDED_SLICE", [](Context& c) { return Values{StridedSlice(c).apply(c.input(0))}; }, Takes::Bytes},
      {"TILE", tile, Takes::Bytes},
      {"TRANSPOSE", transpose, Takes::Bytes},
      {"UNPACK", unpack, Takes::Bytes},
  };
}

}  // namespace ulna::tflite
