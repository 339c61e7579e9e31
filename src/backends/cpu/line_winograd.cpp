// Winograd's F(9 - k, k) for the 1-D convolutions of audio and text models: a tile of 8 inputs gives 9 - k outputs for
// 8 multiplications. Each transform is a weighted sum of rows of channels, so the kernel that resizes does them all.
#include "backends/cpu/line_winograd.hpp"

#include "backends/cpu/panels.hpp"
#include "backends/cpu/product_step.hpp"

namespace ulna::cpu {
namespace {

/// The last position is the point at infinity.
constexpr Index kSpan = 8;
constexpr std::array<double, kSpan - 1> kPoints = {0, 1, -1, 2, -2, 0.5, -0.5};

/// With fewer channels the transforms cost what is saved, and with fewer tiles so does reading the larger weights.
constexpr Index kFewestChannels = 48;
constexpr Index kFewestTiles = 24;
constexpr Index kMostTiles = 48;
/// A block's transformed input should fit the L2 cache.
constexpr Index kBlockBytes = 256 << 10;
/// Products are transformed back at least so many columns at a time, and fewer than twice that.
constexpr Index kColumns = 64;

using Row = std::array<double, kSpan>;

/// The coefficients of the polynomial whose roots are all the points but that of `position`.
Row vanishing_elsewhere(Index position) {
  Row coefficients = {1};
  for (Index other = 0; other < kSpan - 1; ++other) {
    if (other == position) continue;
    for (Index i = kSpan - 1; i >= 0; --i)
      coefficients[i] = (i > 0 ? coefficients[i - 1] : 0) - kPoints[other] * coefficients[i];
  }
  return coefficients;
}

/// What the coefficient `degree`, of `count`, adds to a polynomial's value at a position.
double power_at(Index position, Index degree, Index count) {
  if (position == kSpan - 1) return degree == count - 1 ? 1 : 0;
  double power = 1;
  while (degree-- > 0) power *= kPoints[position];
  return power;
}

/// A row of a transform, without its zeros.
class Mix {
 public:
  Mix() = default;
  explicit Mix(const Row& factors) {
    for (Index i = 0; i < kSpan; ++i) {
      if (factors[i] == 0) continue;
      sources_[count_] = i;
      factors_[count_++] = static_cast<float>(factors[i]);
    }
    factors_[count_] = 1;
  }

  /// `row(i)` gives each source. `plus` may be null.
  template <class Source>
  void apply(const KernelSet& kernels, const Source& row, const float* plus, Index columns, void* y) const {
    std::array<const void*, kSpan + 1> rows;
    for (Index i = 0; i < count_; ++i) rows[i] = row(sources_[i]);
    rows[count_] = plus;
    kernels.blend_sum({rows.data(), count_ + (plus != nullptr ? 1 : 0), columns, factors_.data(), y});
  }

 private:
  Index count_ = 0;
  std::array<Index, kSpan> sources_{};
  std::array<float, kSpan + 1> factors_{};
};

void pack_weights(const Context& context, const Product& product, const PanelLayout& layout, std::byte* to) {
  const PanelLayout plain(product, context.kernels);
  const Buffer taps(plain.matrix_bytes());
  plain.pack(product, context.operands(product.node).data(1), taps.data(), context.lowering.team());
  const Index kernel = product.axes[2].kernel;
  context.lowering.team().run(layout.panels() * kSpan, [&](Index task, int) {
    const Index panel = task / kSpan;
    const Index position = task % kSpan;
    double divisor = 1;
    for (Index other = 0; other < kSpan - 1 && position < kSpan - 1; ++other)
      divisor *= other == position ? 1 : kPoints[position] - kPoints[other];
    Row factors{};
    for (Index tap = 0; tap < kernel; ++tap) factors[tap] = power_at(position, tap, kernel) / divisor;
    const Index bytes = (plain.offset(panel + 1) - plain.offset(panel)) / kernel;
    const auto tap = [&](Index i) { return taps.data() + plain.offset(panel) + i * bytes; };
    Mix(factors).apply(context.kernels, tap, nullptr, bytes / 4, to + layout.offset(panel) + position * bytes);
  });
}

Product with_span(Product product) {
  product.axes[2].kernel = kSpan;
  return product;
}

Index tiles_in_line(const ProductAxis& axis) { return ceil_div(axis.output, kSpan + 1 - axis.kernel); }
Index tiles_of(const Product& p) { return p.pixels() / p.axes[2].output * tiles_in_line(p.axes[2]); }

class LineWinograd {
 public:
  LineWinograd(const Context& context, const Product& product, Interval clamp)
      : kernels_(context.kernels),
        product_(product),
        end_(context, product.node, clamp, false),
        layout_(with_span(product), kernels_),
        side_(kSpan + 1 - product.axes[2].kernel),
        tiles_(tiles_of(product)),
        in_stride_(round_up(product.in_channels, kernels_.lanes)) {
    const WeightStore::Key key{context.operands(product.node).data(1),
                               "line winograd",
                               {side_, product.in_channels, product.out_channels, product.in_step}};
    packed_ = context.lowering.weights().packed(key, layout_.matrix_bytes(), context.lowering.team(),
                                                [&](std::byte* to) { pack_weights(context, product, layout_, to); });
    for (Index i = 0; i < kSpan; ++i) {
      into_[i] = Mix(vanishing_elsewhere(i));
      Row factors{};
      for (Index position = 0; position < kSpan && i < side_; ++position)
        factors[position] = power_at(position, i, side_);
      out_of_[i] = Mix(factors);
    }
    const Index threads = context.lowering.threads();
    blocks_ = ceil_div(tiles_, std::clamp(kBlockBytes / (kSpan * in_stride_ * 4), kFewestTiles, kMostTiles));
    if (blocks_ >= threads) blocks_ = std::min(round_up(blocks_, threads), tiles_);
    splits_ = std::min(ceil_div(threads, blocks_), layout_.panels());
    const Index most_tiles = ceil_div(tiles_, blocks_);
    // An extra cache line keeps the positions of one tile in different sets of the cache.
    in_position_stride_ = most_tiles * in_stride_ + kAlignment / 4;
    out_position_stride_ = most_tiles * 2 * kColumns + kAlignment / 4;
    for (Index tile = 0; tile < most_tiles; ++tile) row_offsets_.push_back(tile * in_stride_ * 4);
  }

  Step start_step() const {
    Step step = end_.start_step("line winograd");
    step.reads.push_back({product_.bias});
    step.thread_scratch = (kSpan * (in_position_stride_ + out_position_stride_) + in_stride_) * 4;
    return step;
  }

  void operator()(const Frame& frame) const {
    frame.team().run(splits_ * blocks_, [&](Index task, int thread) {
      run_task(frame, task % blocks_, task / blocks_, reinterpret_cast<float*>(frame.thread_scratch(thread)));
    });
  }

 private:
  void run_task(const Frame& frame, Index block, Index split, float* inputs) const {
    const ProductAxis& axis = product_.axes[2];
    float* const products = inputs + kSpan * in_position_stride_;
    float* const zeros = products + kSpan * out_position_stride_;
    std::fill_n(zeros, in_stride_, 0.F);
    const Index first = tiles_ * block / blocks_;
    const Index count = tiles_ * (block + 1) / blocks_ - first;
    const Index x_stride = frame.row_stride(end_.x);
    // Where each tile's outputs start, and where the last one's end.
    std::array<Index, kMostTiles + 1> starts;
    for (Index i = 0; i <= count; ++i) {
      const Index line = (first + i) / tiles_in_line(axis);
      const Index output = (first + i) % tiles_in_line(axis) * side_;
      starts[i] = line * axis.output + output;
      const auto pixel = [&](Index k) -> const float* {
        const Index at = output + k - axis.before;
        return at >= 0 && at < axis.input ? frame.read<float>(end_.x) + (line * axis.input + at) * x_stride : zeros;
      };
      for (Index position = 0; position < kSpan && i < count; ++position) {
        into_[position].apply(kernels_, pixel, nullptr, product_.in_channels,
                              inputs + position * in_position_stride_ + i * in_stride_);
      }
    }
    const Index last_panel = layout_.panels() * (split + 1) / splits_;
    for (Index panel = layout_.panels() * split / splits_; panel < last_panel;) {
      const Index column = layout_.first_column(panel);
      for (; panel < last_panel && layout_.first_column(panel) - column < kColumns; ++panel)
        multiply(panel, count, inputs, products + layout_.first_column(panel) - column);
      finish(frame, std::span(starts).first(count + 1), products, column, layout_.first_column(panel) - column);
    }
  }

  void multiply(Index panel, Index tiles, const float* inputs, float* products) const {
    const Index bytes = (layout_.offset(panel + 1) - layout_.offset(panel)) / kSpan;
    GemmArgs args{};
    args.row_offsets = args.run_offsets = row_offsets_.data();
    args.rows = tiles;
    args.runs = 1;
    args.depth = product_.in_channels;
    args.columns = Index{layout_.vectors(panel)} * kernels_.lanes;
    args.y_stride = 2 * kColumns;
    args.prefetch_bytes = bytes;
    for (Index position = 0; position < kSpan; ++position) {
      const Index offset = layout_.offset(panel) + position * bytes;
      args.x = reinterpret_cast<const std::byte*>(inputs + position * in_position_stride_);
      args.weights = packed_ + offset;
      args.y = products + position * out_position_stride_;
      args.prefetch = packed_ + (offset + bytes) % layout_.matrix_bytes();
      kernels_.gemm_float.panel[layout_.vectors(panel) - 1](args);
    }
  }

  void finish(const Frame& frame, std::span<const Index> starts, const float* products, Index column,
              Index columns) const {
    const Index stride = frame.row_stride(end_.chain.output());
    float* const y = frame.write<float>(end_.chain.output()) + column;
    const float* bias = product_.bias != kNoValue ? frame.read<float>(product_.bias) + column : nullptr;
    for (Index tile = 0; tile + 1 < std::ssize(starts); ++tile) {
      const auto product = [&](Index position) {
        return products + position * out_position_stride_ + tile * 2 * kColumns;
      };
      for (Index pixel = starts[tile]; pixel < starts[tile + 1]; ++pixel)
        out_of_[pixel - starts[tile]].apply(kernels_, product, bias, columns, y + pixel * stride);
    }
    clamp_and_follow(kernels_, frame, end_, {starts.front(), starts.back() - starts.front(), column, columns});
  }

  const KernelSet& kernels_;
  Product product_;
  ProductEnd end_;
  PanelLayout layout_;
  const std::byte* packed_ = nullptr;
  /// The outputs of a tile.
  Index side_;
  Index tiles_;
  Index blocks_ = 1;
  Index splits_ = 1;
  std::array<Mix, kSpan> into_;
  std::array<Mix, kSpan> out_of_;
  /// In floats, from tile to tile and from position to position.
  Index in_stride_;
  Index in_position_stride_ = 0;
  Index out_position_stride_ = 0;
  std::vector<Index> row_offsets_;
};

}  // namespace

bool lower_if_line_winograd(const Context& context, const Product& p, Interval clamp) {
  const Node& node = context.node(p.node);
  const ProductAxis& axis = p.axes[2];
  const auto is_plain = [](const ProductAxis& other) { return other.is_pointwise() && other.before == 0; };
  if (!context.settings.winograd || !node.op.is<Conv>() || p.narrows || !p.weights.is_float32() || p.groups != 1 ||
      context.graph().constant(node.inputs[1]) == nullptr || !is_plain(p.axes[0]) || !is_plain(p.axes[1]) ||
      axis.kernel < 3 || axis.kernel >= kSpan || axis.stride != 1 || axis.dilation != 1 ||
      std::min(p.in_channels, p.out_channels) < kFewestChannels || tiles_of(p) < kFewestTiles) {
    return false;
  }
  // Short lines leave much of their last tile unused.
  if (3 * kSpan * tiles_in_line(axis) > 2 * axis.kernel * axis.output) return false;
  LineWinograd kernel(context, p, clamp);
  Step step = kernel.start_step();
  step.kernel = make_kernel(std::move(kernel));
  context.lowering.add(std::move(step));
  return true;
}

}  // namespace ulna::cpu
