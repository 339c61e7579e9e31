#include "backends/opencl/products/tiles.hpp"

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

constexpr Tile direct(int item_rows, int item_positions, int down, int teams, int slices, int turns) {
  return {.item_rows = item_rows,
          .item_positions = item_positions,
          .down = down,
          .teams = teams,
          .slices = slices,
          .turns = turns};
}

constexpr Tile on_tensor_cores(Tile tile) {
  tile.down = 8;
  tile.tensor_cores = true;
  return tile;
}

constexpr std::array kDesktop = {staged(8, 8, 4, 2, 4),     staged(8, 4, 2, 2, 4),     staged(8, 4, 2, 2, 8),
                                 staged(8, 4, 4, 1, 2),     staged(8, 4, 4, 1, 4),     staged(4, 4, 4, 1, 4),
                                 staged(4, 4, 4, 1, 8),     staged(4, 4, 2, 2, 8),     direct(4, 4, 4, 4, 1, 1),
                                 direct(8, 4, 4, 1, 4, 1),  direct(4, 4, 4, 1, 16, 1), direct(2, 4, 4, 1, 4, 1),
                                 direct(2, 4, 4, 1, 8, 2),  direct(2, 4, 4, 1, 16, 2), direct(2, 4, 4, 1, 32, 1),
                                 direct(1, 4, 4, 1, 16, 1), direct(1, 4, 1, 1, 64, 2), direct(1, 4, 1, 1, 16, 2)};

constexpr std::array kTensorCores = [] {
  std::array tiles = {staged(8, 4, 2, 4, 4),     staged(4, 8, 2, 2, 4),    staged(8, 4, 1, 4, 4),
                      staged(8, 4, 2, 2, 4),     staged(4, 4, 2, 2, 4),    staged(4, 4, 2, 2, 8),
                      staged(2, 4, 4, 1, 4),     direct(4, 4, 8, 4, 1, 1), direct(2, 4, 8, 4, 1, 1),
                      direct(4, 8, 8, 1, 4, 1),  direct(4, 4, 8, 1, 4, 2), direct(4, 4, 8, 1, 8, 2),
                      direct(2, 4, 8, 1, 4, 1),  direct(2, 4, 8, 1, 4, 2), direct(2, 4, 8, 1, 8, 2),
                      direct(2, 4, 8, 1, 16, 1), direct(2, 4, 8, 1, 16, 2)};
  std::ranges::transform(tiles, tiles.begin(), on_tensor_cores);
  return tiles;
}();

constexpr std::array kMobile = {direct(4, 4, 4, 2, 1, 1), direct(2, 4, 4, 2, 1, 1), direct(1, 4, 4, 2, 1, 1),
                                direct(1, 4, 1, 1, 8, 1)};

/// For a device whose compiler finds too few registers for the table's choice.
constexpr std::array kStandIns = {direct(4, 4, 4, 1, 1, 1), direct(1, 4, 1, 1, 1, 1)};

/// Nanoseconds, fitted to what tuning measured for 350 layers on an H200. The tiles that they pick take 3 to 4 % longer
/// than the best ones there. A warp is 32 work-items.
struct Costs {
  /// What a warp keeps its compute unit busy for: with each pair of chunks, each load, each sum that it stores, and
  /// once.
  double multiply;
  double load;
  double sum;
  double start;
  /// What a work-group waits for: in each turn of its loop, for each load of a warp, and for each sum.
  double turn_wait;
  double load_wait;
  double sum_wait;
};

/// By tensor cores, and by staging.
constexpr Costs kCosts[2][2] = {{{0.09, 2.5, 2.0, 7.2, 0.4, 36, 28}, {0.60, 9.3, 4.3, 33, 170, 36, 41}},
                                {{0.37, 6.5, 1.7, 0, 95, 40, 16}, {0.69, 9.0, 2.9, 44, 116, 25, 17}}};

double estimate(const DeviceFacts& facts, const GemmSize& size, const Tile& tile) {
  const auto real = [](Index count) { return static_cast<double>(count); };
  const Costs& costs = kCosts[tile.tensor_cores ? 1 : 0][tile.is_staged() ? 1 : 0];
  const int along = tile.tensor_cores ? 4 : 1;
  const Index groups = ceil_div(size.rows, tile.rows()) * ceil_div(size.columns, tile.columns()) * size.count;
  const double groups_per_unit = real(ceil_div(groups, facts.compute_units));
  const double warps = real(ceil_div(tile.items(), 32));
  const double turns = real(ceil_div(size.chunks, tile.is_staged() ? tile.depth : tile.slices * tile.turns * along));
  const double pairs = tile.item_rows * tile.item_positions;
  const double sums = tile.tensor_cores ? 2 * pairs : pairs;
  // In a turn. Neighbours share about half of a filter's loads.
  const double x_loads = real(size.reads + 1) / 2;
  const double loads = tile.is_staged() ? (real(tile.rows()) * x_loads + real(tile.columns())) * tile.depth / 32 / warps
                                        : tile.turns * (tile.item_rows * x_loads + tile.item_positions);
  const double multiplies = pairs * (tile.is_staged() ? tile.depth / along : tile.turns);
  const double chunks_held =
      tile.is_staged() ? tile.item_positions + real((tile.rows() + tile.columns()) * tile.depth) / real(tile.items())
                       : (tile.item_rows + tile.item_positions) * tile.turns;
  const double registers = std::min(255.0, 32 + sums + 4 * chunks_held);
  const double resident = std::clamp(std::floor(2048 / (warps * registers)), 1.0, 32.0);
  const double busy = turns * (multiplies * costs.multiply + loads * costs.load) + sums * costs.sum + costs.start;
  const double waits = turns * (costs.turn_wait + loads * costs.load_wait) + sums * costs.sum_wait;
  return std::hypot(groups_per_unit * warps * busy, std::max(1.0, groups_per_unit / resident) * waits);
}

}  // namespace

Index Tile::local_bytes(Index sum_bytes) const {
  if (is_staged()) return 2 * depth * (rows() + columns() + 8) * kChunkBytes;
  return slices > 1 ? slices * rows() * columns() * sum_bytes : 0;
}

void Tile::define_in(Launch& launch, const DeviceFacts& facts) const {
  launch.define("ITEM_ROWS", item_rows).define("ITEM_POSITIONS", item_positions).define("TEAMS", teams);
  launch.define("IS_STAGED", is_staged() ? 1 : 0).define("DOWN", down).define("ACROSS", tensor_cores ? 1 : across);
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
    const bool has_registers = size.sum_bytes == 4 || tile.item_rows * tile.item_positions <= 32;
    if (has_registers && tile.items() <= facts.largest_group && tile.local_bytes(size.sum_bytes) <= facts.local_memory)
      tiles.push_back(tile);
  }
  std::ranges::stable_sort(tiles, {}, [&](const Tile& tile) { return estimate(facts, size, tile); });
  tiles.insert(tiles.end(), kStandIns.begin(), kStandIns.end());
  return tiles;
}

}  // namespace ulna::opencl
