#pragma once

#include <span>
#include <vector>

#include "core/arithmetic.hpp"

namespace ulna {

/// Memory that is needed from step `first` to step `last`, both included.
struct ArenaBlock {
  Index bytes = 0;
  Index first = 0;
  Index last = 0;
  Index offset = 0;
  /// Which allocation it lies in, if the arena has several.
  int allocation = 0;
};

/// The largest sum of blocks that live at the same time, each rounded up to a multiple of `unit`.
Index most_live_bytes(std::span<const ArenaBlock> blocks, Index unit = 1);

/// Sets aligned offsets, so that blocks which live at the same time do not overlap, and returns the arena's size.
Index lay_out_arena(std::span<ArenaBlock> blocks);

/// The same over allocations of at most `limit` bytes, which no block is larger than. Returns their sizes.
std::vector<Index> lay_out_split_arena(std::span<ArenaBlock> blocks, Index limit);

}  // namespace ulna
