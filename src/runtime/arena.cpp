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

}  // namespace

Index lay_out_arena(std::span<ArenaBlock> blocks) {
  const Overlaps overlaps = find_overlaps(blocks);
  const auto room = [&](int i) { return round_up(blocks[i].bytes, kAlignment); };
  std::vector<bool> placed(blocks.size());
  std::vector<std::pair<Index, Index>> taken;
  Index size = 0;
  // The largest go first, each into the lowest gap among its neighbours.
  for (const int i : sorted_indices(blocks.size(), [&](int a, int b) { return blocks[a].bytes > blocks[b].bytes; })) {
    if (overlaps.exclusive[i]) continue;
    taken.clear();
    for (const int other : overlaps.neighbours[i]) {
      if (placed[other]) taken.emplace_back(blocks[other].offset, blocks[other].offset + room(other));
    }
    std::sort(taken.begin(), taken.end());
    Index offset = 0;
    for (const auto& [start, end] : taken) {
      if (offset + room(i) <= start) break;
      offset = std::max(offset, end);
    }
    blocks[i].offset = offset;
    placed[i] = true;
    size = std::max(size, checked_add(offset, room(i)));
  }
  for (int i = 0; i < std::ssize(blocks); ++i) {
    if (!overlaps.exclusive[i]) continue;
    blocks[i].offset = size;
    size = checked_add(size, room(i));
  }
  return size;
}

}  // namespace ulna
