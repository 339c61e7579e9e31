// The one form to which convolutions and matrix products are brought, and what their kernels share.
#pragma once

#include "backends/cpu/map_chain.hpp"
#include "backends/product_form.hpp"
#include "graph/ops/conv.hpp"

namespace ulna::cpu {

struct ProductAxis : WindowAxis {
  /// Rows of y from one output to the next.
  Index y_step = 0;
  /// Elements of the weights from one tap to the next.
  Index weight_step = 0;
};

/// A convolution on three spatial axes, channels last. A matrix product has one axis, of rows, and a kernel of 1.
struct Product {
  NodeId node = kNoNode;
  /// Whether x is bytes, and the sums integers.
  bool on_bytes = false;
  /// Whether floats are multiplied by `KernelSet::gemm_narrow`.
  bool narrows = false;
  /// With integer sums, the zero points are all that matters of the quantisation.
  Element weights = {};
  /// What the quantisation of the weights comes from, and outlives the plan: a part of their key in the store.
  const void* quantization_source = nullptr;
  ValueId bias = kNoValue;

  Index images = 1;
  Index groups = 1;
  /// Of one group.
  Index in_channels = 0;
  Index out_channels = 0;
  /// Depth, height, width.
  std::array<ProductAxis, 3> axes = {};
  Index y_first_row = 0;
  Index y_image_rows = 0;

  /// A matrix of weights is one group's, or one of a batch of right operands.
  Index matrices = 1;
  Index first_weight = 0;
  Index matrix_step = 0;
  Index out_step = 0;
  Index in_step = 0;
  /// For a batch of matrix products: which image of x, and which matrix, each image of y is made of.
  struct Pair {
    Index image;
    Index matrix;
  };
  std::vector<Pair> pairs = {};

  const GemmFamily& family(const KernelSet& kernels) const {
    const bool is_shallow = taps() * in_channels < Index{4} * kernels.gemm_int.depth_step;
    if (on_bytes && is_shallow && kernels.gemm_shallow_int.widest > 0) return kernels.gemm_shallow_int;
    return on_bytes ? kernels.gemm_int : narrows ? kernels.gemm_narrow : kernels.gemm_float;
  }
  bool is_pointwise() const { return std::ranges::all_of(axes, &ProductAxis::is_pointwise); }
  Index taps() const { return axes[0].kernel * axes[1].kernel * axes[2].kernel; }
  Index x_image_rows() const { return axes[0].input * axes[1].input * axes[2].input; }
  Index pixels() const { return images * axes[0].output * axes[1].output * axes[2].output; }
  Index multiplications() const { return pixels() * taps() * groups * in_channels * out_channels; }
};

/// A product of one pixel, with the operands of a Conv, ConvTranspose, MatMul or one of their integer forms.
Product start_product(const Context& context, NodeId id);

/// Up to so many channels, a product's scales are there so many times in a row.
inline constexpr Index kMostRepeatedScales = 48;
inline constexpr Index kScaleRepeats = 8;

/// What happens to a product's sums: the bias, the residual, the clamp or the scaling to bytes, and the followers.
struct ProductEnd {
  ProductEnd(const Context& context, NodeId id, Interval clamp, bool takes_residual, bool takes_followers = true);

  /// With all the accesses but those of the weights and the bias.
  Step start_step(std::string_view name) const;

  ValueId x;
  ValueId residual = kNoValue;
  MapChain chain;
  OutputForm output;
  /// Where y is bytes, by output channel: x's scale times the weights', over y's.
  const float* scales = nullptr;
};

/// Declines all but float32, perhaps with constant quantised weights; bytes with an int32 bias; and TFLite's int16.
std::string decline_product(const Graph& graph, const Node& node);

/// For IntegerConv and IntegerMatMul: declines all but one zero point for x, and constant ones for the weights.
std::string decline_integer_product(const Graph& graph, const Node& node);

/// Multiplications that a thread should have to itself.
inline constexpr Index kMultiplicationsPerTask = 64 << 10;

constexpr bool are_bytes(Factors factors) { return factors >= Factors::Bytes; }
constexpr bool are_integers(Factors factors) { return factors >= Factors::Int16; }
constexpr Index factor_width(Factors factors) { return factors == Factors::Float32 ? 4 : are_bytes(factors) ? 1 : 2; }

/// Copies a row of an image into scratch memory, padded and in the form that a kernel reads.
struct RowStager {
  MapKernel convert = nullptr;
  ByteForm form = {};
  Index from_width = 4;
  Index to_width = 4;
  /// Each byte of the padding.
  int fill = 0;

  static RowStager for_tiles(const GemmFamily& family, ByteForm form = {});

  struct Row {
    /// At the channels to take, in pixel 0. Null for a row of padding.
    const std::byte* pixels;
    Index pixel_stride;
    Index width;
    /// `count` pixels are taken, every `step` from `first`.
    Index first;
    Index step;
    Index count;
    Index channels;
  };
  void stage(const Row& row, std::byte* to, Index to_stride) const;
};

}  // namespace ulna::cpu
