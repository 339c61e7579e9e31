#include "formats/compose/movement.hpp"

#include "graph/ops/indexing.hpp"

namespace ulna::compose {
namespace {

using B = Binary::Kind;

/// Gathers what the entries of a strided slice ask for. Each is a range, an index, a new axis or an ellipsis.
class StridedSlice {
 public:
  StridedSlice(const Composer& c, ValueId x, const SliceEntries& entries) : c_(c), x_(x), entries_(entries) {
    const Index count = entries.count;
    Index ellipsis = 0;
    while (ellipsis < count && !is_set(entries_.ellipsis_mask, ellipsis)) ++ellipsis;
    // Entries after the ellipsis count their axes from the end.
    for (Index i = 0, from = 0, to = 0; i < ellipsis; ++i) read_entry(i, from, to, 1);
    for (Index i = count - 1, from = -1, to = -1; i > ellipsis; --i) read_entry(i, from, to, -1);
  }

  ValueId result() const {
    ValueId x = x_;
    if (!axes_.empty()) x = c_.add(Slice{}, {x, c_.join(starts_), c_.join(ends_), c_.list(axes_), c_.join(steps_)});
    for (const auto& [axis, index] : computed_indices_) x = c_.add(Gather{axis}, {x, index});
    return c_.unsqueeze(c_.squeeze(x, dropped_), added_);
  }

 private:
  static bool is_set(std::int32_t mask, Index bit) { return (mask >> bit & 1) != 0; }

  /// `from` is the input's next axis and `to` the output's.
  void read_entry(Index i, Index& from, Index& to, Index direction) {
    require(!is_set(entries_.ellipsis_mask, i), "it has more than one ellipsis");
    const bool is_new = is_set(entries_.new_axis_mask, i);
    const bool is_index = !is_new && is_set(entries_.shrink_axis_mask, i);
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
    const ValueId index = is_set(entries_.begin_mask, i) ? c_.list({0}) : c_.entry(entries_.begin, i);
    if (const std::optional<Ints> known = c_.constant_ints(index)) {
      add_range(axis, index, (*known)[0] == -1 ? c_.list({kToTheEnd}) : c_.plus(index, c_.list({1})), c_.list({1}));
    } else {
      // The size of a Slice would depend on the index's value, as in a loop over time steps. A Gather's does not.
      computed_indices_.emplace_back(axis, index);
    }
  }

  void read_range(Index i, Index axis) {
    const ValueId step = c_.entry(entries_.strides, i);
    const bool from_first = is_set(entries_.begin_mask, i);
    const bool to_last = is_set(entries_.end_mask, i);
    if (from_first && to_last && c_.constant_ints(step) == Ints{1}) return;
    const ValueId start = from_first ? c_.if_negative(step, c_.list({-1}), c_.list({0})) : c_.entry(entries_.begin, i);
    ValueId end =
        to_last ? c_.if_negative(step, c_.list({kToTheStart}), c_.list({kToTheEnd})) : c_.entry(entries_.end, i);
    if (entries_.offset && !to_last) {
      // The end is then a distance from the start.
      const ValueId first = c_.if_negative(start, c_.plus(start, c_.size(x_, axis)), start);
      end = c_.plus(first, end);
      end = c_.if_negative(end, c_.list({kToTheStart}), end);
    }
    const auto is_at_least = [&](ValueId x, Index least) {
      return c_.constant_ints(x).value_or(Ints{least - 1})[0] >= least;
    };
    if (!is_at_least(step, 0) && !is_at_least(start, -1)) {
      // Going backwards from before the first element gives nothing, where a Slice would start at that element.
      const ValueId first = c_.plus(start, c_.size(x_, axis));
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

  const Composer& c_;
  ValueId x_;
  const SliceEntries& entries_;
  Ints axes_;
  Values starts_, ends_, steps_;
  std::vector<std::pair<Index, ValueId>> computed_indices_;
  Ints dropped_, added_;
};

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

}  // namespace

ValueId strided_slice(const Composer& c, ValueId x, const SliceEntries& entries) {
  return StridedSlice(c, x, entries).result();
}

ValueId reverse(const Composer& c, ValueId x, ValueId axes, Index count) {
  const auto each = [&](Index value) { return c.list(Ints::filled(count, value)); };
  return c.add(Slice{}, {x, each(-1), each(kToTheStart), axes, each(-1)});
}

ValueId pad_amounts(const Composer& c, ValueId pairs) { return c.join({c.column(pairs, 0), c.column(pairs, 1)}); }

ValueId space_to_batch(const Composer& c, ValueId x, const Blocks& blocks) {
  const Index spatial = blocks.spatial;
  x = c.add(Pad{}, {x, pad_amounts(c, blocks.margins), kNoValue, c.list(spatial_axes(spatial))});
  Values cut = {c.size(x, 0)};
  Values joined = {c.list({-1})};
  for (Index i = 0; i < spatial; ++i) {
    joined.push_back(c.binary(B::Div, c.size(x, 1 + i), c.entry(blocks.sizes, i)));
    cut.insert(cut.end(), {joined.back(), c.entry(blocks.sizes, i)});
  }
  joined.push_back(c.shape(x, 1 + spatial));
  cut.push_back(joined.back());
  const ValueId moved = c.transpose(c.reshape_to(x, c.join(cut)), blocks_to_front(spatial, blocks.rank));
  return c.reshape_to(moved, c.join(joined));
}

ValueId batch_to_space(const Composer& c, ValueId x, const Blocks& blocks) {
  const Index spatial = blocks.spatial;
  const ValueId cut = c.reshape_to(x, c.join({blocks.sizes, c.list({-1}), c.shape(x, 1)}));
  const ValueId moved = c.transpose(cut, inverse_permutation(blocks_to_front(spatial, blocks.rank)));
  const ValueId crops_after = c.column(blocks.margins, 1);
  Values joined = {c.size(moved, 0)};
  Values ends;
  for (Index i = 0; i < spatial; ++i) {
    joined.push_back(c.binary(B::Mul, c.size(x, 1 + i), c.entry(blocks.sizes, i)));
    ends.push_back(c.binary(B::Sub, joined.back(), c.entry(crops_after, i)));
  }
  joined.push_back(c.shape(x, 1 + spatial));
  return c.add(Slice{}, {c.reshape_to(moved, c.join(joined)), c.column(blocks.margins, 0), c.join(ends),
                         c.list(spatial_axes(spatial))});
}

}  // namespace ulna::compose
