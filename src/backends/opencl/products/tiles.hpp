// The shapes that the GEMM kernels come in, and which suits a product.
#pragma once

#include "backends/opencl/products/weights.hpp"

namespace ulna::opencl {

/// The macros of kernels/tile.cl and of gemm_direct.cl or gemm_staged.cl.
struct Tile {
  int item_rows = 4;
  int item_positions = 4;
  int down = 4;
  int across = 8;
  int teams = 1;
  /// Direct only.
  int slices = 1;
  int turns = 1;
  /// Staged only. A depth of 0 means direct.
  int teams_across = 1;
  int depth = 0;
  bool tensor_cores = false;

  bool is_staged() const { return depth > 0; }
  Index rows() const { return Index{item_rows} * down * teams; }
  Index columns() const { return Index{item_positions} * 8 * teams_across; }
  Index items() const { return Index{tensor_cores ? 32 : down * across} * teams * teams_across * slices; }
  Index local_bytes(Index sum_bytes) const;
  std::string name() const;
  void define_in(Launch& launch, const DeviceFacts& facts) const;
};

struct GemmSize {
  Index rows;
  Index columns;
  Index chunks;
  Index count;
  Factors factors;
  /// The pixels of x that make one chunk.
  Index reads = 1;
  Index sum_bytes = 4;
};

/// Those that the device allows, the likely quickest first. The last two ask least of it.
std::vector<Tile> ranked_tiles(const DeviceFacts& facts, const GemmSize& size);

}  // namespace ulna::opencl
