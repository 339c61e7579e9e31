// The kernels of one instruction set, and their arguments. Plain data only: see simd/vector.hpp.
// Strides count elements. No kernel touches a byte outside what its arguments describe.
#pragma once

#include <cstddef>
#include <cstdint>

namespace ulna::cpu {

using Index = std::int64_t;

/// How quantised bytes are read: real = scale * (stored - zero_point).
struct ByteForm {
  bool is_signed = false;
  std::int32_t zero_point = 0;
  float scale = 1;
};

/// How a result is stored. Floats are clamped. For bytes the bounds are whole steps, counted from the zero point.
struct OutputForm {
  float lo = -__builtin_inff();
  float hi = __builtin_inff();
  std::int32_t zero_point = 0;
};

/// One panel of a matrix product: y[row, column] = bias + the sum, over runs and their words, of input times weight.
/// A word is 32 bits: one float, or several narrower `Factors`. A dense layer has one run; a
/// convolution has one for each stretch of its window that is contiguous in the input.
struct GemmArgs {
  const std::byte* x;
  /// In bytes. A row's run starts at x + row_offsets[row] + run_offsets[run].
  const Index* row_offsets;
  Index rows;
  const Index* run_offsets;
  Index runs;
  /// Words in a run.
  Index depth;
  /// In reading order: the panel's vectors for each word. An integer panel starts with two more such rows: each
  /// column's sum of (weight - zero point), and its zero point.
  const std::byte* weights;
  /// At most the panel's width, and more than one vector less.
  Index columns;
  /// float32 or int32, like y. May be null.
  const void* bias;
  void* y;
  Index y_stride;

  // For floats: y = clamp(sum + residual). The residual may be null, or y itself.
  const float* residual = nullptr;
  Index residual_stride = 0;
  OutputForm output = {};

  // For integers, where the inputs still hold their zero points.
  std::int32_t x_zero_point = 0;
  /// Each row's sum of inputs. Null if the weights' zero points are all 0.
  const std::int32_t* row_sums = nullptr;

  /// Fetched into the cache bit by bit: the panel that comes next.
  const std::byte* prefetch = nullptr;
  Index prefetch_bytes = 0;
};

/// One row of a depthwise convolution: y[pixel, c] = clamp(bias[c] + the sum over taps of input times weight).
/// Weights and bias can be read in whole vectors, as can the inputs of the general kernel.
struct DepthwiseArgs {
  /// For each row of the window, its input at the first tap of the first pixel.
  const float* const* rows;
  Index row_count;
  /// Taps in a row.
  Index width;
  /// In floats: from tap to tap in a row, and from pixel to pixel.
  Index tap_step;
  Index pixel_step;
  Index pixels;
  Index channels;
  const float* weights;
  Index weight_stride;
  const float* bias;
  float* y;
  Index y_stride;
  OutputForm output;
  /// For the sliding kernels: so many inputs at each end of a row are padding, and not read. At most half the width.
  Index before = 0;
  Index after = 0;
};
using DepthwiseKernel = void (*)(const DepthwiseArgs&);

/// A sliding kernel needs so many pixels, a vector of channels, and no dilation along the row.
inline constexpr Index kFewestSlidingPixels = 4;
inline constexpr int kMostSlidingWidth = 7;
inline constexpr int kMostSlidingStride = 2;

/// One tile of Winograd's F(m x m, 3 x 3) on its way into, or out of, the (m + 2)^2 positions where it is multiplied.
/// Positions can be read and written in whole vectors.
struct WinogradInputArgs {
  /// The tile's pixels, row by row.
  const void* const* pixels;
  Index channels;
  /// In words.
  void* positions;
  Index position_stride;
  /// For bytes.
  ByteForm form = {};
};

/// For integers the positions, the bias and y hold int32, and there is no residual.
struct WinogradOutputArgs {
  const float* positions;
  Index position_stride;
  Index channels;
  /// May be null, as may the residual.
  const float* bias;
  /// How much of the tile lies inside the output, and the output's width.
  Index rows;
  Index columns;
  Index width;
  float* y;
  Index y_stride;
  const float* residual;
  Index residual_stride;
  OutputForm output;
};

struct WinogradKernels {
  void (*input)(const WinogradInputArgs&) = nullptr;
  void (*output)(const WinogradOutputArgs&) = nullptr;
};

/// An input of an elementwise kernel. A stride of 0 repeats the row.
struct MapSource {
  const void* data = nullptr;
  Index stride = 0;
  /// Each row is one element, repeated.
  bool repeats = false;
  ByteForm form = {};
};

/// y = f(a) or f(a, b) on a block of rows. y may be a or b where their elements have one width.
struct MapArgs {
  Index rows = 0;
  Index columns = 0;
  MapSource a = {};
  MapSource b = {};
  void* y = nullptr;
  Index y_stride = 0;
  OutputForm output = {};
  float alpha = 0;
  float beta = 0;
  /// The third input of a selection.
  MapSource c = {};
  /// What a kernel needs beyond these: its table, or the kernels that it is made of.
  const void* extra = nullptr;
  /// Set by a kernel that meets operands for which there is no result. Null if there can be none.
  bool* failed = nullptr;
};
using MapKernel = void (*)(const MapArgs&);

inline constexpr int kMostTileVectors = 4;
inline constexpr int kIntPanelHeadRows = 2;

/// What a family of tiles multiplies.
enum class Factors : std::uint8_t {
  Float32,
  Float16,
  BFloat16,
  /// Less their zero points.
  Int16,
  /// Inputs are uint8 and weights int8, with their zero points.
  Bytes,
  /// Both are int8, with their zero points.
  SignedBytes
};

struct GemmFamily {
  /// By the panel's width in vectors, less 1. Null past `widest`.
  void (*panel[kMostTileVectors])(const GemmArgs&) = {};
  int best = 0;
  int widest = 0;
  /// The rows of the best tile.
  int rows = 0;
  Factors factors = Factors::Float32;
  /// Makes factors of the model's floats or bytes.
  MapKernel stage = nullptr;
  /// A run's words are a multiple of this.
  int depth_step = 1;
  /// So many words of a column of weights lie together, before those of the next column. It divides `depth_step`.
  int words_together = 1;
  /// If not 0, a tile takes up to so many rows that are as far apart as the first two, which are aligned. It may read,
  /// and store integer sums for, that many whatever it needs.
  int even_rows = 0;
  /// If not null, a thread calls these before and after it uses the tiles.
  void (*enter)() = nullptr;
  void (*leave)() = nullptr;
};

/// alpha and beta are as in the graph's Unary. Only `clamp` looks at the output's bounds.
struct UnaryKernels {
  MapKernel clamp, abs, neg, square, sqrt, rsqrt, reciprocal, floor, ceil, round, exp, log, tanh, erf, sigmoid, silu,
      hard_sigmoid, hard_swish, leaky_relu, elu, softplus, gelu, gelu_tanh;
};

/// On bytes, each input is multiplied by its form's scale, and the result is stored in steps of 1.
struct BinaryKernels {
  MapKernel add, sub, mul, div, max, min, squared_difference, prelu;
};

/// These give bool.
struct CompareKernels {
  MapKernel equal, not_equal, less, less_equal, greater, greater_equal;
};

/// On signed integers of one width, which wrap. `clamp` truncates the output's bounds.
struct IntegerKernels {
  MapKernel add, sub, mul, max, min, squared_difference, prelu, bit_and, bit_or, bit_xor, shift_left, shift_right;
  MapKernel clamp, abs, neg, sign, square, bit_not;
  CompareKernels compare;
};

/// Any byte but 0 is true.
struct LogicalKernels {
  MapKernel both, either, one_of, negate;
};

/// How many DTypes there are.
inline constexpr int kDTypes = 13;

/// y[c] combines rows[0][c], rows[1][c], ...: the cells of a pooling window, or those that a resized pixel blends.
struct BlendArgs {
  const void* const* rows;
  Index count;
  Index columns;
  /// One for each row, for sums.
  const float* weights;
  void* y;
  /// Its scale multiplies the result, of floats too.
  ByteForm form = {};
  OutputForm output = {};
};

/// Along the middle axis of [outer, length, inner], for the `columns` first of the inner positions.
struct AxisArgs {
  const float* x;
  float* y;
  Index outer;
  Index length;
  Index inner;
  Index columns;
  /// A sum's factor, or a softmax's beta.
  float factor = 1;
};
using AxisKernel = void (*)(const AxisArgs&);

/// Rows of a layer or RMS norm. The scale and the bias may be null.
struct NormArgs {
  const float* x;
  float* y;
  Index rows;
  Index columns;
  const float* scale;
  const float* bias;
  float epsilon;
  bool centres;
};

/// Rows of channels, and a table of three rows with a number for each channel.
struct ChannelArgs {
  const float* x;
  Index rows;
  Index columns;
  float* table = nullptr;
  float* y = nullptr;
  Index y_stride = 0;
};

/// The position of the best element along the middle axis, as in AxisArgs. A NaN wins only from the first place.
struct ArgBestArgs {
  const void* x;
  Index* y;
  Index outer;
  Index length;
  Index inner;
  Index columns;
  /// For bytes.
  bool is_signed;
  bool largest;
  /// Whether the last of equal elements wins.
  bool last;
};

/// As the graph's Recurrent::Activation.
struct GateFunction {
  enum class Kind : std::uint8_t {
    Sigmoid,
    Tanh,
    Relu,
    Affine,
    LeakyRelu,
    ThresholdedRelu,
    ScaledTanh,
    HardSigmoid,
    Elu,
    Softsign,
    Softplus
  };
  Kind kind = Kind::Tanh;
  float alpha = 0;
  float beta = 0;
};

/// One step of one sequence, as in the graph's Recurrent.
struct GateArgs {
  Index units;
  /// The two products with their biases, gate after gate.
  const float* from_input = nullptr;
  const float* from_state = nullptr;
  /// May be null.
  const float* peepholes = nullptr;
  /// These two are updated, and y gets a copy of the first.
  float* hidden = nullptr;
  float* cell = nullptr;
  float* y = nullptr;
  GateFunction functions[3] = {};
  OutputForm clip;
  OutputForm cell_clip;
  bool coupled_gates;
  bool linear_before_reset;
};

/// y = weights [rows, depth] times x, where no sum overflows.
struct RowProductArgs {
  const std::int8_t* weights;
  Index rows;
  Index depth;
  const std::int16_t* x;
  std::int32_t* y;
};

/// Joins Fourier transforms of `done` points, `radix` at a time: from x [2, done, radix, columns] to
/// y [2, done * radix, columns], where the first axis holds the real and the imaginary parts.
struct FourierArgs {
  const float* x;
  float* y;
  /// The cosine and the sine of each of the `length` roots of unity.
  const float* roots;
  Index length;
  Index done;
  Index radix;
  Index columns;
};

// In attention.hpp, matrix_vector.hpp and pair_product.hpp.
struct AttentionArgs;
struct MatVecArgs;
struct NarrowPanelArgs;
struct BytePanelArgs;
struct PairArgs;

struct KernelSet {
  int lanes = 0;

  GemmFamily gemm_float;
  GemmFamily gemm_int;
  /// For products too shallow to fill one `depth_step` of `gemm_int`. Has no panels where that step is short.
  GemmFamily gemm_shallow_int;
  /// For floats, in the 16-bit type that the user allowed. Has no panels unless there is one.
  GemmFamily gemm_narrow;
  MapKernel copy_bytes = nullptr;

  DepthwiseKernel depthwise = nullptr;
  /// By width and stride, where there is one. These load each input once for all the windows that share it.
  DepthwiseKernel sliding_depthwise[kMostSlidingWidth + 1][kMostSlidingStride + 1] = {};
  /// F(2x2) from bytes to int16, and from int32 to int32.
  WinogradKernels winograd_int;
  WinogradKernels winograd_2;
  WinogradKernels winograd_4;

  UnaryKernels unary = {};
  BinaryKernels binary = {};
  BinaryKernels binary_bytes = {};
  /// Times a's scale.
  MapKernel bytes_to_floats = nullptr;
  /// a / alpha.
  MapKernel quantize = nullptr;
  /// a * b, where b is a row of floats that every row shares.
  MapKernel scale_floats_to_bytes = nullptr;
  MapKernel scale_ints_to_bytes = nullptr;
  /// What those bytes would be less their zero point, as floats.
  MapKernel scale_ints_to_steps = nullptr;

  MapKernel sin = nullptr;
  MapKernel cos = nullptr;
  MapKernel sign = nullptr;
  MapKernel is_nan = nullptr;
  MapKernel is_inf = nullptr;
  /// alpha is the exponent if all of b is known to be that, and otherwise 0.
  MapKernel pow = nullptr;
  CompareKernels compare = {};
  IntegerKernels int32 = {};
  IntegerKernels int64 = {};
  LogicalKernels logical = {};
  /// a ? b : c, on elements of 1, 2, 4 and 8 bytes.
  MapKernel select[4] = {};
  /// By DType, from and to. Null for the pairs that go by way of another type: see map_recipe.cpp.
  MapKernel cast[kDTypes][kDTypes] = {};
  /// As `bytes_to_floats` and `quantize`, for 16 bits.
  MapKernel words_to_floats = nullptr;
  MapKernel quantize_words = nullptr;

  void (*blend_sum)(const BlendArgs&) = nullptr;
  /// Rounds each product, so that it gives the same on every instruction set.
  void (*blend_sum_unfused)(const BlendArgs&) = nullptr;
  void (*blend_sum_bytes)(const BlendArgs&) = nullptr;
  void (*blend_max)(const BlendArgs&) = nullptr;
  /// Keeps the input's form, and so needs no output form.
  void (*blend_max_bytes)(const BlendArgs&) = nullptr;

  AxisKernel reduce_sum = nullptr;
  AxisKernel reduce_max = nullptr;
  AxisKernel reduce_min = nullptr;
  AxisKernel reduce_product = nullptr;
  AxisKernel log_sum_exp = nullptr;
  AxisKernel softmax = nullptr;
  AxisKernel log_softmax = nullptr;
  void (*norm)(const NormArgs&) = nullptr;
  /// Fills the table: a centre near the mean, the sum of the distances from it, and the sum of their squares.
  void (*channel_moments)(const ChannelArgs&) = nullptr;
  /// y = (x - table[0]) * table[1] + table[2].
  void (*channel_affine)(const ChannelArgs&) = nullptr;
  /// These need at least a vector of columns, or of length where `inner` is 1.
  void (*arg_best)(const ArgBestArgs&) = nullptr;
  void (*arg_best_bytes)(const ArgBestArgs&) = nullptr;

  void (*rnn_step)(const GateArgs&) = nullptr;
  void (*gru_step)(const GateArgs&) = nullptr;
  void (*lstm_step)(const GateArgs&) = nullptr;
  /// Only sets `cell`, to the hidden state times the reset gate.
  void (*gru_reset)(const GateArgs&) = nullptr;
  void (*multiply_rows)(const RowProductArgs&) = nullptr;

  void (*fourier_pass)(const FourierArgs&) = nullptr;

  /// For up to `block_queries` queries, and for a single one.
  int block_queries = 0;
  void (*attend_block)(const AttentionArgs&) = nullptr;
  void (*attend_row)(const AttentionArgs&) = nullptr;

  /// On the panels of `gemm_float`, and on narrow ones. The second refuses inputs that are not finite.
  void (*matvec)(const MatVecArgs&) = nullptr;
  bool (*matvec_narrow)(const MatVecArgs&) = nullptr;
  /// Makes a panel for `gemm_float` of a narrow one.
  void (*widen_panel)(const NarrowPanelArgs&) = nullptr;
  /// The same two for `gemm_int`, where its factors are int16.
  void (*matvec_bytes)(const BytePanelArgs&) = nullptr;
  void (*widen_bytes_panel)(const BytePanelArgs&) = nullptr;
  /// Null but on x86.
  MapKernel stage_pairs = nullptr;
  void (*multiply_pairs)(const PairArgs&) = nullptr;
};

}  // namespace ulna::cpu
