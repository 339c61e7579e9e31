#pragma once

#include <optional>

#include "backends/cpu/panels.hpp"

namespace ulna::cpu {

/// A 1x1 convolution whose output only a depthwise one reads, as in an inverted residual block. That output is never
/// stored: the depthwise kernel asks for each row of it as it fills its ring.
class Expansion {
 public:
  /// Absent unless the convolution has that form, and its output is too large to stay in the cache anyway.
  static std::optional<Expansion> of(const Context& context, const Product& product, Interval clamp);

  /// The node that reads the output, which the caller must find to be a depthwise convolution.
  NodeId reader() const { return reader_; }
  const PanelLayout& layout() const { return layout_; }
  /// Puts this convolution's nodes and reads in the place of the reader's input.
  void join(Step& step) const;
  Index scratch_bytes(Index pixels) const;

  /// Some pixels of a row, counted through all images, for the channels of some panels. Quantised results are floats
  /// that count steps. `to` has room for whole vectors.
  struct Part {
    Index first_pixel;
    Index pixels;
    Index first_panel;
    Index last_panel;
  };
  void compute(const Frame& frame, const Part& part, float* to, Index to_stride, std::byte* scratch) const;

 private:
  Expansion(const Context& context, const Product& product, ProductEnd end, NodeId reader);

  const KernelSet& kernels_;
  ProductEnd end_;
  PanelLayout layout_;
  const std::byte* packed_;
  ValueId bias_;
  Index in_channels_;
  RowStager stager_;
  NodeId reader_;
};

}  // namespace ulna::cpu
