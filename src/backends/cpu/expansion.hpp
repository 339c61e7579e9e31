#pragma once

#include "backends/cpu/panels.hpp"

namespace ulna::cpu {

/// A convolution whose output only a depthwise one reads: the 1x1 of an inverted residual block, or a network's first
/// layer. That output is never stored: the depthwise kernel asks for each row of it as it fills its ring.
class Expansion {
 public:
  /// The node that reads the output, which the caller must find to be a depthwise convolution. kNoNode unless the
  /// convolution has that form, and its output is too large to stay in the cache anyway.
  static NodeId reader_of(const Context& context, const Product& product);

  Expansion(const Context& context, const Product& product, Interval clamp);

  const PanelLayout& layout() const { return layout_; }
  /// Puts this convolution's nodes and reads in the place of the reader's input.
  void join(Step& step) const;
  Index scratch_bytes(Index pixels) const;

  /// The arguments that a task passes to each `compute`.
  GemmArgs start(const Frame& frame, Index most_pixels, std::byte* scratch) const;

  /// Some pixels of a row, for the channels of some panels. Quantised results are floats that count steps. `to` has
  /// room for whole vectors.
  struct Part {
    Index image;
    Index row;
    Index first_pixel;
    Index pixels;
    Index first_panel;
    Index last_panel;
  };
  void compute(const Frame& frame, const Part& part, float* to, Index to_stride, GemmArgs& args) const;

 private:
  const KernelSet& kernels_;
  ProductEnd end_;
  PanelLayout layout_;
  const std::byte* packed_;
  ValueId bias_;
  Index in_channels_;
  ProductAxis down_;
  ProductAxis across_;
  /// Whether the input needs padding or another type.
  bool stages_;
  RowStager stager_;
};

}  // namespace ulna::cpu
