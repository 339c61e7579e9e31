#include "core/strided_copy.hpp"

#include <cstring>

namespace ulna {
namespace {

/// Below this, another thread costs more than it saves.
constexpr Index kBytesPerTask = 32 << 10;

using Words = std::uint32_t __attribute__((vector_size(16)));

/// Four columns of four 32-bit words, each contiguous in the source, become rows that are contiguous in the target.
void transpose_4x4(const std::byte* from, Index from_stride, std::byte* to, Index to_stride, Index columns) {
  const auto load = [&](Index column) {
    Words words;
    std::memcpy(&words, from + std::min(column, columns - 1) * from_stride, sizeof words);
    return words;
  };
  const Words a = load(0);
  const Words b = load(1);
  const Words c = load(2);
  const Words d = load(3);
  const Words ab_low = __builtin_shufflevector(a, b, 0, 4, 1, 5);
  const Words ab_high = __builtin_shufflevector(a, b, 2, 6, 3, 7);
  const Words cd_low = __builtin_shufflevector(c, d, 0, 4, 1, 5);
  const Words cd_high = __builtin_shufflevector(c, d, 2, 6, 3, 7);
  const auto store = [&](Index row, Words words) { std::memcpy(to + row * to_stride, &words, sizeof words); };
  store(0, __builtin_shufflevector(ab_low, cd_low, 0, 1, 4, 5));
  store(1, __builtin_shufflevector(ab_low, cd_low, 2, 3, 6, 7));
  store(2, __builtin_shufflevector(ab_high, cd_high, 0, 1, 4, 5));
  store(3, __builtin_shufflevector(ab_high, cd_high, 2, 3, 6, 7));
}

/// A `kUnit` of 0 stands for any size. The longer axis is the inner loop.
template <std::size_t kUnit, class Axis>
void copy_units(const std::byte* from, std::byte* to, Axis outer, Axis inner, Index unit) {
  if (inner.size < 8 && outer.size > inner.size) std::swap(outer, inner);
  for (Index i = 0; i < outer.size; ++i, from += outer.from, to += outer.to) {
    for (Index j = 0; j < inner.size; ++j) std::memcpy(to + j * inner.to, from + j * inner.from, kUnit ? kUnit : unit);
  }
}

}  // namespace

StridedCopy::StridedCopy(const Shape& shape, const Ints& from_strides, const Ints& to_strides, Index width)
    : unit_(width) {
  if (element_count(shape) == 0) {
    planes_ = 0;
    return;
  }
  for (int i = 0; i < shape.size(); ++i) {
    const Axis axis{shape[i], from_strides[i] * width, to_strides[i] * width};
    if (axis.size == 1) continue;
    Axis* last = outer_count_ > 0 ? &outer_[outer_count_ - 1] : nullptr;
    if (last != nullptr && last->from == axis.from * axis.size && last->to == axis.to * axis.size) {
      *last = {last->size * axis.size, axis.from, axis.to};
    } else {
      outer_[outer_count_++] = axis;
    }
  }
  if (outer_count_ > 0 && outer_[outer_count_ - 1].from == width && outer_[outer_count_ - 1].to == width) {
    unit_ *= outer_[--outer_count_].size;
  }
  // With long units the order of the rest is of no account, so the one axis that is left should be cut for threads.
  if (outer_count_ > 1 || (outer_count_ == 1 && unit_ < 64)) columns_ = outer_[--outer_count_];
  if (outer_count_ > 0) {
    Axis* const end = outer_.data() + outer_count_--;
    Axis* nearest = std::find_if(outer_.data(), end - 1, [&](const Axis& axis) { return axis.from == unit_; });
    rows_ = *nearest;
    std::copy(nearest + 1, end, nearest);
  }
  for (int i = 0; i < outer_count_; ++i) planes_ *= outer_[i].size;
}

void StridedCopy::copy_plane(const std::byte* from, std::byte* to, Index rows) const {
  // With 3 columns, as a picture has, each store also covers the next row's first word, which is written after it.
  const bool overlapping = columns_.size == 3 && rows_.to == 12;
  if (unit_ == 4 && rows_.from == 4 && columns_.to == 4 && (columns_.size >= 4 || overlapping)) {
    const Index blocked = (overlapping ? rows - 1 : rows) / 4 * 4;
    const Index last_column = std::max<Index>(columns_.size - 4, 0);
    // Bands of 16 rows use each of the source's cache lines whole before moving on.
    for (Index band = 0; band < blocked; band += 16) {
      for (Index next = 0; next < columns_.size; next += 4) {
        const Index column = std::min(next, last_column);
        for (Index row = band; row < std::min(band + 16, blocked); row += 4) {
          transpose_4x4(from + row * 4 + column * columns_.from, columns_.from, to + row * rows_.to + column * 4,
                        rows_.to, columns_.size);
        }
      }
    }
    from += blocked * rows_.from;
    to += blocked * rows_.to;
    rows -= blocked;
  }
  const Axis outer{rows, rows_.from, rows_.to};
  switch (unit_) {
    case 1: return copy_units<1>(from, to, outer, columns_, unit_);
    case 2: return copy_units<2>(from, to, outer, columns_, unit_);
    case 4: return copy_units<4>(from, to, outer, columns_, unit_);
    case 8: return copy_units<8>(from, to, outer, columns_, unit_);
    case 12: return copy_units<12>(from, to, outer, columns_, unit_);
    case 16: return copy_units<16>(from, to, outer, columns_, unit_);
    default: return copy_units<0>(from, to, outer, columns_, unit_);
  }
}

void StridedCopy::run(const std::byte* from, std::byte* to, const Team& team) const {
  team.run_ranges(planes_ * rows_.size, kBytesPerTask / (unit_ * columns_.size), [&](Index first, Index last, int) {
    while (first < last) {
      const Index row = first % rows_.size;
      const Index rows = std::min(rows_.size - row, last - first);
      Index from_offset = row * rows_.from;
      Index to_offset = row * rows_.to;
      Index plane = first / rows_.size;
      for (int i = outer_count_ - 1; i >= 0; --i) {
        from_offset += plane % outer_[i].size * outer_[i].from;
        to_offset += plane % outer_[i].size * outer_[i].to;
        plane /= outer_[i].size;
      }
      copy_plane(from + from_offset, to + to_offset, rows);
      first += rows;
    }
  });
}

}  // namespace ulna
