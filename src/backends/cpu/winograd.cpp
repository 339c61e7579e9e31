// 3x3 convolution by Winograd's F(2x2) or F(4x4), which need 4 or 2.25 multiplications for each output in place of 9.
// A task transforms a block of tiles, and then for each panel multiplies every position and transforms back.
#include "backends/cpu/winograd.hpp"

#include "backends/cpu/panels.hpp"

namespace ulna::cpu {
namespace {

constexpr Index kMostSpan = 6;
/// A block's transformed input should fit the L2 cache, but its tiles must be enough to pay for reading the weights.
constexpr Index kBlockBytes = 256 << 10;
constexpr Index kFewestTiles = 30;
constexpr Index kMostTiles = 48;

/// In the time of one multiplication. Reading a weight from memory overlaps with multiplying, in part.
constexpr Index kCostOfWeight = 8;
constexpr Index kCostOfTransformedValue = 8;

Index tiles_of(const Product& p, Index side) {
  return p.images * ceil_div(p.axes[1].output, side) * ceil_div(p.axes[2].output, side);
}

/// The product as one with a kernel of `span` x `span`, whose panels hold one position after another.
Product with_kernel(Product product, Index span) {
  product.axes[1].kernel = product.axes[2].kernel = span;
  return product;
}

using Floats = float __attribute__((vector_size(16)));

/// Three weights, `step` apart, at each of the points in kernels/winograd.cpp.
void transform_weights(Index side, const Floats* g, Index step, Floats* u, Index u_step) {
  const Floats ends = g[0] + g[2 * step];
  const float factor = side == 2 ? 0.5F : -1 / 6.F;
  u[0] = side == 2 ? g[0] : g[0] / 4;
  u[u_step] = (ends + g[step]) * factor;
  u[2 * u_step] = (ends - g[step]) * factor;
  u[(side + 1) * u_step] = g[2 * step];
  if (side == 2) return;
  const Floats even = g[0] + 4 * g[2 * step];
  u[3 * u_step] = (even + 2 * g[step]) / 24;
  u[4 * u_step] = (even - 2 * g[step]) / 24;
}

void pack_weights(const Context& context, const Product& product, Index side, const PanelLayout& layout,
                  std::byte* to) {
  const PanelLayout plain(product, context.kernels);
  const Buffer taps(plain.matrix_bytes());
  plain.pack(product, context.operands(product.node).data(1), taps.data(), context.lowering.team());
  const Index span = side + 2;
  context.lowering.team().run(layout.panels(), [&](Index panel, int) {
    const Index count = (plain.offset(panel + 1) - plain.offset(panel)) / 9 / Index{sizeof(Floats)};
    const auto* g = reinterpret_cast<const Floats*>(taps.data() + plain.offset(panel));
    auto* u = reinterpret_cast<Floats*>(to + layout.offset(panel));
    for (Index i = 0; i < count; ++i) {
      std::array<Floats, 3 * kMostSpan> half{};
      for (Index column = 0; column < 3; ++column)
        transform_weights(side, g + column * count + i, 3 * count, &half[column], 3);
      for (Index row = 0; row < span; ++row)
        transform_weights(side, &half[3 * row], 1, u + row * span * count + i, count);
    }
  });
}

class Winograd {
 public:
  Winograd(const Context& context, const Product& product, int side, ProductEnd end)
      : kernels_(context.kernels),
        transforms_(side == 2 ? kernels_.winograd_2 : kernels_.winograd_4),
        product_(product),
        end_(std::move(end)),
        side_(side),
        positions_((side_ + 2) * (side_ + 2)),
        layout_(with_kernel(product_, side_ + 2), kernels_),
        tiles_(tiles_of(product_, side_)),
        in_stride_(round_up(product_.in_channels, kernels_.lanes)),
        out_stride_(Index{layout_.vectors(0)} * kernels_.lanes) {
    const WeightStore::Key key{context.operands(product_.node).data(1),
                               "winograd",
                               {side_, product_.in_channels, product_.out_channels, product_.in_step}};
    packed_ =
        context.lowering.weights().packed(key, layout_.matrix_bytes(), context.lowering.team(),
                                          [&](std::byte* to) { pack_weights(context, product_, side_, layout_, to); });
    const Index threads = context.lowering.threads();
    blocks_ = ceil_div(tiles_, std::clamp(kBlockBytes / (positions_ * in_stride_ * 4), kFewestTiles, kMostTiles));
    if (blocks_ >= threads) blocks_ = std::min(round_up(blocks_, threads), tiles_);
    splits_ = std::min(ceil_div(threads, blocks_), layout_.panels());
    const Index most_tiles = ceil_div(tiles_, blocks_);
    // An extra cache line keeps the positions of one tile in different sets of the cache.
    in_position_stride_ = most_tiles * in_stride_ + kAlignment / 4;
    out_position_stride_ = most_tiles * out_stride_ + kAlignment / 4;
    for (Index tile = 0; tile < most_tiles; ++tile) row_offsets_.push_back(tile * in_stride_ * 4);
  }

  /// The transformed input, one panel's products, and a pixel of padding.
  Index scratch_bytes() const { return (positions_ * (in_position_stride_ + out_position_stride_) + in_stride_) * 4; }

  void operator()(const Frame& frame) const {
    frame.team().run(splits_ * blocks_, [&](Index task, int thread) {
      run_task(frame, task % blocks_, task / blocks_, reinterpret_cast<float*>(frame.thread_scratch(thread)));
    });
  }

 private:
  /// Where a tile's outputs start, and how many of them there are.
  struct Tile {
    Index image;
    Index row;
    Index column;
    Index rows;
    Index columns;
    Index pixel;
  };

  Tile tile_at(Index index) const {
    const auto& [d, h, w] = product_.axes;
    const Index across = ceil_div(w.output, side_);
    const Index down = ceil_div(h.output, side_);
    const Index image = index / across / down;
    const Index row = index / across % down * side_;
    const Index column = index % across * side_;
    return {image,
            row,
            column,
            std::min(side_, h.output - row),
            std::min(side_, w.output - column),
            (image * h.output + row) * w.output + column};
  }

  void transform_input(const Frame& frame, const Tile& tile, const float* zeros, float* positions) const {
    const auto& [d, h, w] = product_.axes;
    const Index stride = frame.row_stride(end_.x);
    const float* image = frame.read<float>(end_.x) + tile.image * h.input * w.input * stride;
    std::array<const float*, kMostSpan * kMostSpan> pixels{};
    const float** pixel = pixels.data();
    for (Index y = tile.row - h.before; y < tile.row - h.before + side_ + 2; ++y) {
      for (Index x = tile.column - w.before; x < tile.column - w.before + side_ + 2; ++x) {
        *pixel++ = y >= 0 && y < h.input && x >= 0 && x < w.input ? image + (y * w.input + x) * stride : zeros;
      }
    }
    transforms_.input({pixels.data(), product_.in_channels, positions, in_position_stride_});
  }

  void multiply(Index panel, Index tiles, const float* inputs, float* outputs) const {
    const Index bytes = (layout_.offset(panel + 1) - layout_.offset(panel)) / positions_;
    const Index columns = Index{layout_.vectors(panel)} * kernels_.lanes;
    for (Index position = 0; position < positions_; ++position) {
      const Index offset = layout_.offset(panel) + position * bytes;
      GemmArgs args{reinterpret_cast<const std::byte*>(inputs + position * in_position_stride_),
                    row_offsets_.data(),
                    tiles,
                    row_offsets_.data(),
                    1,
                    product_.in_channels,
                    packed_ + offset,
                    columns,
                    nullptr,
                    outputs + position * out_position_stride_,
                    out_stride_};
      args.prefetch = packed_ + (offset + bytes) % layout_.matrix_bytes();
      args.prefetch_bytes = bytes;
      kernels_.gemm_float.panel[layout_.vectors(panel) - 1](args);
    }
  }

  void run_task(const Frame& frame, Index block, Index split, float* inputs) const {
    float* outputs = inputs + positions_ * in_position_stride_;
    float* zeros = outputs + positions_ * out_position_stride_;
    std::fill_n(zeros, in_stride_, 0.F);
    const Index first = tiles_ * block / blocks_;
    const Index count = tiles_ * (block + 1) / blocks_ - first;
    std::array<Tile, kMostTiles> tiles;
    for (Index i = 0; i < count; ++i)
      transform_input(frame, tiles[i] = tile_at(first + i), zeros, inputs + i * in_stride_);

    const ValueId y = end_.chain.output();
    const Index width = product_.axes[2].output;
    const Index first_panel = layout_.panels() * split / splits_;
    const Index last_panel = layout_.panels() * (split + 1) / splits_;
    for (Index panel = first_panel; panel < last_panel; ++panel) {
      multiply(panel, count, inputs, outputs);
      const Index column = layout_.first_column(panel);
      const auto at = [&](ValueId id, Index pixel) {
        return id == kNoValue ? nullptr : frame.read<float>(id) + pixel * frame.row_stride(id) + column;
      };
      for (Index i = 0; i < count; ++i) {
        transforms_.output({outputs + i * out_stride_, out_position_stride_, layout_.first_column(panel + 1) - column,
                            at(product_.bias, 0), tiles[i].rows, tiles[i].columns, width,
                            frame.write<float>(y) + tiles[i].pixel * frame.row_stride(y) + column, frame.row_stride(y),
                            at(end_.residual, tiles[i].pixel), frame.row_stride(end_.residual), end_.output});
      }
    }
    const Index column = layout_.first_column(first_panel);
    for (const Tile& tile : std::span(tiles).first(count)) {
      for (Index row = 0; row < tile.rows; ++row) {
        end_.chain.run(frame,
                       {tile.pixel + row * width, tile.columns, column, layout_.first_column(last_panel) - column});
      }
    }
  }

  const KernelSet& kernels_;
  WinogradKernels transforms_;
  Product product_;
  ProductEnd end_;
  Index side_;
  Index positions_;
  PanelLayout layout_;
  const std::byte* packed_ = nullptr;
  Index tiles_;
  Index blocks_ = 1;
  Index splits_ = 1;
  /// In floats, from tile to tile and from position to position.
  Index in_stride_;
  Index out_stride_;
  Index in_position_stride_ = 0;
  Index out_position_stride_ = 0;
  std::vector<Index> row_offsets_;
};

}  // namespace

int winograd_side(const Context& context, const Product& p) {
  const auto is_plain_3 = [](const ProductAxis& a) { return a.kernel == 3 && a.stride == 1 && a.dilation == 1; };
  const Node& node = context.node(p.node);
  if (!context.settings.winograd || p.narrows || !p.weights.is_float32() || p.groups != 1 ||
      context.type(node.inputs[0]).rank() != 4 || !is_plain_3(p.axes[1]) || !is_plain_3(p.axes[2]) ||
      context.graph().constant(node.inputs[1]) == nullptr || p.multiplications() < 8 * kMultiplicationsPerTask) {
    return 0;
  }
  // Not the instruction set's own lanes, so that all of them choose alike.
  const Index in = round_up(p.in_channels, 16);
  const Index out = round_up(p.out_channels, 16);
  Index best = 9 * p.in_channels * out * (p.pixels() + kCostOfWeight);
  int best_side = 0;
  for (const int side : {2, 4}) {
    const Index tiles = tiles_of(p, side);
    const Index cost = Index{side + 2} * (side + 2) *
                       (p.in_channels * out * (tiles + kCostOfWeight) + tiles * (in + out) * kCostOfTransformedValue);
    // Larger tiles take more memory and round more, so they must gain a tenth.
    if (cost * 10 > best * 9) continue;
    best = cost;
    best_side = side;
  }
  return best_side;
}

void lower_winograd(const Context& context, const Product& product, int side, Interval clamp) {
  ProductEnd end(context, product.node, clamp, /*takes_residual=*/true);
  Step step = end.start_step(side == 2 ? "winograd 2x2" : "winograd 4x4");
  step.reads.push_back({product.bias});
  Winograd winograd(context, product, side, std::move(end));
  step.thread_scratch = winograd.scratch_bytes();
  step.kernel = make_kernel(std::move(winograd));
  context.lowering.add(std::move(step));
}

}  // namespace ulna::cpu
