#include "backends/opencl/tiles.hpp"

#include <cmath>

namespace ulna::opencl {
namespace {

constexpr Tile staged(int item_rows, int item_positions, int teams, int teams_across, int depth) {
  return {.item_rows = item_rows,
          .item_positions = item_positions,
          .teams = teams,
          .teams_across = teams_across,
          .depth = depth};
}

constexpr Tile direct(int item_rows, int down, int teams, int slices, int turns = 1) {
  return {.item_rows = item_rows, .down = down, .teams = teams, .slices = slices, .turns = turns};
}

constexpr Tile on_tensor_cores(Tile tile) {
  tile.down = 8;
  tile.tensor_cores = true;
  return tile;
}

constexpr std::array kDesktop = {
    staged(8, 8, 4, 2, 2),  staged(8, 8, 4, 2, 4), staged(8, 8, 4, 1, 2),  staged(8, 8, 4, 1, 4),
    staged(8, 8, 2, 2, 4),  staged(8, 4, 4, 2, 4), staged(8, 4, 2, 2, 4),  staged(8, 4, 2, 2, 8),
    staged(4, 4, 4, 2, 8),  staged(8, 4, 4, 1, 2), staged(8, 4, 4, 1, 4),  staged(4, 4, 4, 1, 4),
    staged(4, 4, 2, 2, 8),  direct(8, 4, 4, 1),    direct(4, 4, 4, 1),     direct(2, 4, 4, 1, 2),
    direct(8, 4, 1, 4),     direct(8, 4, 1, 8),    direct(4, 4, 1, 4, 2),  direct(4, 4, 1, 8, 2),
    direct(4, 4, 1, 16, 2), direct(2, 4, 1, 8, 2), direct(2, 4, 1, 16, 2), direct(1, 1, 1, 64, 2),
    direct(1, 1, 1, 16, 2)};

constexpr std::array kTensorCores = {on_tensor_cores(staged(4, 8, 4, 2, 4)), on_tensor_cores(staged(8, 8, 2, 2, 4)),
                                     on_tensor_cores(staged(8, 4, 2, 4, 4)), on_tensor_cores(staged(4, 8, 4, 1, 4)),
                                     on_tensor_cores(staged(4, 8, 2, 2, 4)), on_tensor_cores(staged(4, 4, 4, 2, 4)),
                                     on_tensor_cores(staged(4, 4, 2, 2, 4)), on_tensor_cores(staged(4, 4, 2, 2, 8)),
                                     on_tensor_cores(staged(4, 4, 4, 1, 4)), on_tensor_cores(direct(4, 8, 4, 1)),
                                     on_tensor_cores(direct(4, 8, 4, 1, 2)), on_tensor_cores(direct(2, 8, 4, 1, 2)),
                                     on_tensor_cores(direct(4, 8, 1, 4, 2)), on_tensor_cores(direct(4, 8, 1, 8, 2)),
                                     on_tensor_cores(direct(2, 8, 1, 4, 2)), on_tensor_cores(direct(2, 8, 1, 8, 2)),
                                     on_tensor_cores(direct(2, 8, 1, 16, 2))};

constexpr std::array kMobile = {direct(4, 4, 2, 1), direct(4, 4, 1, 1), direct(2, 4, 2, 1), direct(1, 4, 2, 1),
                                direct(1, 1, 1, 8)};

/// Any device can run a work-group of 8.
constexpr Tile kLeast = direct(1, 1, 1, 1);

double estimate(const DeviceFacts& facts, const GemmSize& size, const Tile& tile) {
  const auto groups =
      static_cast<double>(ceil_div(size.rows, tile.rows()) * ceil_div(size.columns, tile.columns()) * size.count);
  const double rounds = std::ceil(groups / static_cast<double>(facts.compute_units));
  const auto rows = static_cast<double>(tile.rows());
  const auto columns = static_cast<double>(tile.columns());
  const double fetches = tile.is_staged() ? rows + columns : rows + columns * tile.teams;
  const auto turns = static_cast<double>(
      ceil_div(size.chunks, tile.is_staged() ? tile.depth : tile.slices * tile.turns * (tile.tensor_cores ? 4 : 1)));
  return rounds * static_cast<double>(size.chunks) * (rows * columns / (tile.tensor_cores ? 128 : 32) + fetches) +
         turns * 600;
}

}  // namespace

Index Tile::local_bytes() const {
  if (is_staged()) return 2 * depth * (rows() + columns() + 8) * kChunkBytes;
  return slices > 1 ? slices * rows() * columns() * 4 : 0;
}

void Tile::define_in(Launch& launch, const DeviceFacts& facts) const {
  launch.define("ITEM_ROWS", item_rows).define("ITEM_POSITIONS", item_positions).define("TEAMS", teams);
  launch.define("DOWN", down).define("ACROSS", tensor_cores ? 1 : across);
  launch.define("TENSOR_CORES", tensor_cores ? 1 : 0).define("HAS_DP4A", facts.ptx >= 61 ? 1 : 0);
  if (is_staged()) {
    launch.define("TEAMS_ACROSS", teams_across).define("DEPTH", depth);
  } else {
    launch.define("SLICES", slices).define("TURNS", turns);
  }
}

std::string Tile::name() const {
  const std::string form =
      is_staged() ? fmt::format("staged({},{},{},{},{})", item_rows, item_positions, teams, teams_across, depth)
                  : fmt::format("direct({},{},{},{},{},{})", item_rows, item_positions, down, teams, slices, turns);
  return tensor_cores ? form + " on tensor cores" : form;
}

std::vector<Tile> ranked_tiles(const DeviceFacts& facts, const GemmSize& size) {
  const bool has_tensor_cores = facts.ptx >= 80 && (size.factors == Factors::Halves || size.factors == Factors::Bytes);
  const std::span<const Tile> table = facts.is_mobile    ? std::span<const Tile>(kMobile)
                                      : has_tensor_cores ? std::span<const Tile>(kTensorCores)
                                                         : kDesktop;
  std::vector<Tile> tiles;
  for (Tile tile : table) {
    // Work-items that would have no column take more rows.
    while (!tile.is_staged() && !tile.tensor_cores && tile.down > 1 && tile.across > 2 &&
           size.columns <= Index{2} * tile.across) {
      tile.across /= 2;
      tile.down *= 2;
    }
    if (tile.items() <= facts.largest_group && tile.local_bytes() <= facts.local_memory) tiles.push_back(tile);
  }
  std::ranges::stable_sort(tiles, {}, [&](const Tile& tile) { return estimate(facts, size, tile); });
  tiles.push_back(kLeast);
  return tiles;
}

}  // namespace ulna::opencl
