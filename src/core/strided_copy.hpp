#pragma once

#include "core/shape.hpp"
#include "core/thread_pool.hpp"

namespace ulna {

/// Copies a block of elements between two layouts: a transpose, a slice, a broadcast or a part of a concatenation.
class StridedCopy {
 public:
  /// Strides count elements of `width` bytes. Those of the source may be 0 or negative.
  StridedCopy(const Shape& shape, const Ints& from_strides, const Ints& to_strides, Index width);

  void run(const std::byte* from, std::byte* to, const Team& team) const;

 private:
  /// Strides in bytes.
  struct Axis {
    Index size = 1;
    Index from = 0;
    Index to = 0;
  };
  void copy_plane(const std::byte* from, std::byte* to, Index rows) const;

  /// Axes are merged as far as both layouts allow. `unit_` bytes move as one; `columns_` is the axis that the
  /// destination has innermost, and `rows_` the one of the rest that the source has innermost.
  Index unit_;
  Axis columns_;
  Axis rows_;
  std::array<Axis, kMaxRank> outer_;
  int outer_count_ = 0;
  Index planes_ = 1;
};

}  // namespace ulna
