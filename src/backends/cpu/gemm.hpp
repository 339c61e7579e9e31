#pragma once

#include "backends/cpu/panels.hpp"

namespace ulna::cpu {

/// Computes a Product with the GEMM tiles. A task is a block of output pixels and a range of panels. Where the input
/// needs padding or another type, the task first stages the part that it reads.
class Gemm {
 public:
  Gemm(const Context& context, Product product, ProductEnd end, int threads);

  /// Adds the accesses of the weights and the bias, and raises the scratch sizes.
  void describe(Step& step) const;
  struct Tensors {
    const std::byte* x;
    Index x_stride;
    ByteForm x_form;
    /// Integer sums that the end does not scale are stored as they are.
    std::byte* y;
    Index y_stride;
  };
  void run(const Frame& frame, const Tensors& tensors) const;
  /// Computes some pixels of a product that is one pointwise row, with constant weights, on this thread.
  /// `tensors.x` is at the first of them.
  void run_pixels(const Frame& frame, const Tensors& tensors, Index first, Index count, std::byte* scratch) const;

 private:
  /// Whole rows of one plane of the output, or a part of one row.
  struct Block {
    Index image;
    Index group;
    std::array<Index, 3> first;
    Index rows;
    Index columns;
    /// Whether the thread is likely to pass over the same weights just before, and just after.
    bool follows = false;
    bool leads = false;
  };
  GemmArgs start_args(const RowStager& stager) const;
  void choose_blocks(int threads);
  void lay_out_scratch();
  Block block_of(Index index) const;
  void point_at_input(const Block& block, const Tensors& tensors, const RowStager& stager, std::byte* scratch,
                      GemmArgs& args) const;
  void unfold(const Block& block, Index down, Index across, std::byte* scratch, GemmArgs& args) const;
  void store_sums(const Tensors& tensors, const Region& region, const std::int32_t* sums, Index stride) const;
  std::span<const std::byte> next_activations(const Frame& frame, const Tensors& tensors, const Block& block,
                                              Index y_row) const;
  void multiply(const Frame& frame, const Tensors& tensors, const Block& block, Index split, const std::byte* matrix,
                std::byte* scratch, GemmArgs& args) const;

  const KernelSet& kernels_;
  Product product_;
  ProductEnd end_;
  PanelLayout layout_;
  ValueId weights_;
  /// Null if the weights are packed at each run.
  const std::byte* packed_;

  bool stages_;
  /// Whether each window is copied into one run.
  bool unfolds_ = false;
  RowStager stager_;
  /// By axis: the step at which inputs are staged, and how many are at the most. A kernel of 1 skips those that its
  /// stride does.
  std::array<Index, 3> sample_{};
  std::array<Index, 3> staged_{};
  /// In the staged input, of each stretch of a window that is contiguous there.
  std::vector<Index> run_offsets_;
  /// Bytes from one staged pixel to the next, and from one unfolded window to the next. The second is 0 if the tiles
  /// read the staged input.
  Index staged_pixel_ = 0;
  Index unfolded_pixel_ = 0;

  Index row_blocks_ = 1;
  Index column_blocks_ = 1;
  Index blocks_ = 0;
  /// How many ranges the panels are cut into.
  Index splits_ = 1;
  bool is_serial_ = false;
  /// Whether the weights stay in the L2 cache from block to block.
  bool resident_ = false;

  /// Offsets in a thread's scratch, which starts with the row offsets.
  Index staged_at_ = 0;
  Index unfolded_at_ = 0;
  Index sums_at_ = 0;
  Index row_sums_at_ = 0;
  Index scratch_bytes_ = 0;
};

}  // namespace ulna::cpu
