#include "runtime/arena.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/buffer.hpp"

namespace ulna {
namespace {

/// When more blocks than this live at once, the one that lives longest gets memory to itself. That bounds the pairs
/// to look at, and so keeps planning at O(n log n).
constexpr std::size_t kMostNeighbours = 128;

constexpr int kMostAttempts = 48;

struct Overlaps {
  std::vector<std::vector<int>> neighbours;
  std::vector<bool> exclusive;
};

std::vector<int> sorted_indices(std::size_t count, const auto& before) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), before);
  return order;
}

Overlaps find_overlaps(std::span<const ArenaBlock> blocks) {
  Overlaps overlaps{std::vector<std::vector<int>>(blocks.size()), std::vector<bool>(blocks.size())};
  std::vector<int> alive;
  for (const int i : sorted_indices(blocks.size(), [&](int a, int b) { return blocks[a].first < blocks[b].first; })) {
    std::erase_if(alive, [&](int other) { return blocks[other].last < blocks[i].first; });
    overlaps.neighbours[i] = alive;
    for (const int other : alive) overlaps.neighbours[other].push_back(i);
    alive.push_back(i);
    if (alive.size() <= kMostNeighbours) continue;
    const auto longest = std::ranges::max_element(alive, {}, [&](int other) { return blocks[other].last; });
    overlaps.exclusive[*longest] = true;
    alive.erase(longest);
  }
  return overlaps;
}

Index room_of(const ArenaBlock& block) { return round_up(block.bytes, kAlignment); }

/// Puts the blocks of `order` each into the lowest gap among its neighbours, and returns where the highest ends.
Index place(std::span<const ArenaBlock> blocks, const Overlaps& overlaps, std::span<const int> order,
            std::vector<Index>& offsets) {
  offsets.assign(blocks.size(), -1);
  std::vector<std::pair<Index, Index>> taken;
  Index size = 0;
  for (const int i : order) {
    taken.clear();
    for (const int other : overlaps.neighbours[i]) {
      if (offsets[other] >= 0) taken.emplace_back(offsets[other], offsets[other] + room_of(blocks[other]));
    }
    std::sort(taken.begin(), taken.end());
    Index offset = 0;
    for (const auto& [start, end] : taken) {
      if (offset + room_of(blocks[i]) <= start) break;
      offset = std::max(offset, end);
    }
    offsets[i] = offset;
    size = std::max(size, checked_add(offset, room_of(blocks[i])));
  }
  return size;
}

}  // namespace

Index most_live_bytes(std::span<const ArenaBlock> blocks, Index unit) {
  std::vector<std::pair<Index, Index>> changes;
  changes.reserve(2 * blocks.size());
  for (const ArenaBlock& block : blocks) {
    changes.emplace_back(block.first, round_up(block.bytes, unit));
    changes.emplace_back(block.last + 1, -round_up(block.bytes, unit));
  }
  std::sort(changes.begin(), changes.end());
  Index live = 0;
  Index most = 0;
  for (const auto& [time, change] : changes) most = std::max(most, live = checked_add(live, change));
  return most;
}

Index lay_out_arena(std::span<ArenaBlock> blocks) {
  const Overlaps overlaps = find_overlaps(blocks);
  const Index least = most_live_bytes(blocks, kAlignment);
  const Index enough = checked_add(least, least / 16);
  const bool is_crowded = std::ranges::count(overlaps.exclusive, true) > 0;
  std::vector<int> order;
  std::vector<Index> offsets;
  Index size = 0;
  // The largest go first, which is mostly enough. If not, the block that ends highest goes first in the next attempt.
  // Half way, that starts again from the order of size times lifetime.
  for (int attempt = 0; attempt == 0 || (size > enough && attempt < kMostAttempts && !is_crowded); ++attempt) {
    if (attempt % (kMostAttempts / 2) == 0) {
      const auto weight = [&](int i) {
        return static_cast<double>(blocks[i].bytes) *
               static_cast<double>(attempt == 0 ? 1 : blocks[i].last - blocks[i].first + 1);
      };
      order = sorted_indices(blocks.size(), [&](int a, int b) { return weight(a) > weight(b); });
      std::erase_if(order, [&](int i) { return overlaps.exclusive[i]; });
    } else {
      const auto highest = std::ranges::max_element(order, {}, [&](int i) { return offsets[i] + room_of(blocks[i]); });
      std::rotate(order.begin(), highest, highest + 1);
    }
    const Index reached = place(blocks, overlaps, order, offsets);
    if (attempt > 0 && reached >= size) continue;
    size = reached;
    for (const int i : order) blocks[i].offset = offsets[i];
  }
  for (int i = 0; i < std::ssize(blocks); ++i) {
    if (!overlaps.exclusive[i]) continue;
    blocks[i].offset = size;
    size = checked_add(size, room_of(blocks[i]));
  }
  return size;
}

std::vector<Index> lay_out_split_arena(std::span<ArenaBlock> blocks, Index limit) {
  std::vector<int> left(blocks.size());
  std::iota(left.begin(), left.end(), 0);
  std::vector<Index> sizes;
  // Each allocation keeps the blocks that end within the limit. There is always one: that at offset 0.
  while (!left.empty()) {
    std::vector<ArenaBlock> trial;
    trial.reserve(left.size());
    for (const int i : left) trial.push_back(blocks[i]);
    lay_out_arena(trial);
    Index size = 0;
    for (std::size_t i = 0; i < left.size(); ++i) {
      blocks[left[i]].offset = trial[i].offset;
      blocks[left[i]].allocation = static_cast<int>(sizes.size());
      if (const Index end = trial[i].offset + trial[i].bytes; end <= limit) size = std::max(size, end);
    }
    std::erase_if(left, [&](int i) { return blocks[i].offset + blocks[i].bytes <= limit; });
    sizes.push_back(size);
  }
  return sizes;
}

}  // namespace ulna
