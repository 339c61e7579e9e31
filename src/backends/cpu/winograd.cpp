// 3x3 convolution by Winograd's F(2x2) or F(4x4), which need 4 or 2.25 multiplications for each output in place of 9.
// Bytes use F(2x2) where their tiles multiply int16, which has room for it to be exact.
// A task transforms a block of tiles, and then for each panel multiplies every position and transforms back.
#include "backends/cpu/winograd.hpp"

#include "backends/cpu/winograd_weights.hpp"
#include "core/os/topology.hpp"

namespace ulna::cpu {
namespace {

constexpr Index kMostSpan = 6;
/// A block's transformed input should fit half the L2 cache, but its tiles must pay for reading the weights.
constexpr Index kFewestTiles = 30;
constexpr Index kMostTiles = 64;

/// In the time of one multiplication. Reading a weight from memory overlaps with multiplying, in part.
constexpr Index kCostOfWeight = 8;
constexpr Index kCostOfTransformedValue = 8;

Index tiles_of(const Product& p, Index side) {
  return p.images * ceil_div(p.axes[1].output, side) * ceil_div(p.axes[2].output, side);
}

/// Four times any sum must fit an int32.
bool is_exact_in_int16(const Context& context, const Product& p) {
  constexpr Index kMostChannels = INT32_MAX / (4 * 9 * 255 * 255);
  const GemmFamily& family = p.family(context.kernels);
  return family.factors == Factors::Int16 && is_bytes(context.type(context.node(p.node).inputs[0])) &&
         p.in_channels >= Index{2} * context.kernels.lanes && p.in_channels <= kMostChannels;
}

class Winograd {
 public:
  Winograd(const Context& context, const Product& product, int side, ProductEnd end)
      : kernels_(context.kernels),
        transforms_(product.on_bytes ? kernels_.winograd_int
                    : side == 2      ? kernels_.winograd_2
                                     : kernels_.winograd_4),
        product_(product),
        end_(std::move(end)),
        side_(side),
        positions_((side_ + 2) * (side_ + 2)),
        weights_(context, product_, side_),
        x_form_(byte_form(context.type(end_.x))),
        tiles_(tiles_of(product_, side_)),
        in_stride_(round_up(weights_.layout.depth(), kernels_.lanes)),
        out_stride_(Index{weights_.layout.vectors(0)} * kernels_.lanes) {
    choose_tasks(context.lowering.threads());
    const Index most_tiles = ceil_div(tiles_, blocks_);
    // An extra cache line keeps the positions of one tile in different sets of the cache.
    in_position_stride_ = most_tiles * in_stride_ + kAlignment / 4;
    out_position_stride_ = most_tiles * out_stride_ + kAlignment / 4;
    for (Index tile = 0; tile < most_tiles; ++tile) row_offsets_.push_back(tile * in_stride_ * 4);
  }

  /// The transformed input, one panel's products, a pixel of padding, and a tile of integer sums.
  Index scratch_bytes() const {
    return (positions_ * (in_position_stride_ + out_position_stride_) + in_stride_ + 4 * out_stride_) * 4;
  }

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

  /// More blocks read the weights more often, and more splits transform the input more often.
  void choose_tasks(Index threads) {
    const Index fitting = os::cache_sizes().l2 / 2 / (positions_ * in_stride_ * 4);
    const Index fewest_blocks = ceil_div(tiles_, std::clamp(fitting, kFewestTiles, kMostTiles));
    const Index panels = weights_.layout.panels();
    Index best = INT64_MAX;
    for (Index splits = 1; splits <= std::min(threads, panels); ++splits) {
      const Index blocks = std::min(round_up(fewest_blocks, threads / splits), tiles_);
      const Index tiles = ceil_div(tiles_, blocks);
      const Index cost =
          ceil_div(blocks * splits, threads) *
          (ceil_div(panels, splits) * out_stride_ * (tiles + kCostOfWeight) + tiles * kCostOfTransformedValue);
      if (cost >= best) continue;
      best = cost;
      blocks_ = blocks;
      splits_ = splits;
    }
  }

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

  void transform_input(const Frame& frame, const Tile& tile, const std::byte* padding, float* positions) const {
    const auto& [d, h, w] = product_.axes;
    const Index stride = frame.row_stride(end_.x);
    const Index pixel_bytes = stride * (product_.on_bytes ? 1 : 4);
    const std::byte* image = frame.read(end_.x) + tile.image * h.input * w.input * pixel_bytes;
    std::array<const void*, kMostSpan * kMostSpan> pixels;
    const void** pixel = pixels.data();
    for (Index y = tile.row - h.before; y < tile.row - h.before + side_ + 2; ++y) {
      for (Index x = tile.column - w.before; x < tile.column - w.before + side_ + 2; ++x) {
        *pixel++ = y >= 0 && y < h.input && x >= 0 && x < w.input ? image + (y * w.input + x) * pixel_bytes : padding;
      }
    }
    transforms_.input({pixels.data(), product_.in_channels, positions, in_position_stride_, x_form_});
  }

  void multiply(Index panel, Index tiles, const float* inputs, float* outputs) const {
    const PanelLayout& layout = weights_.layout;
    const Index columns = Index{layout.vectors(panel)} * kernels_.lanes;
    const Index bytes = layout.depth() * columns * 4;
    for (Index position = 0; position < positions_; ++position) {
      // Tiles of int16 pass over a panel's head without reading it, so any run can stand for a panel.
      const Index offset = layout.offset(panel) + position * bytes;
      GemmArgs args{reinterpret_cast<const std::byte*>(inputs + position * in_position_stride_),
                    row_offsets_.data(),
                    tiles,
                    row_offsets_.data(),
                    1,
                    layout.depth(),
                    weights_.packed + offset,
                    columns,
                    nullptr,
                    outputs + position * out_position_stride_,
                    out_stride_};
      args.prefetch = weights_.packed + (blocks_ > 1 ? (offset + bytes) % layout.matrix_bytes() : offset + bytes);
      args.prefetch_bytes = bytes;
      layout.family().panel[layout.vectors(panel) - 1](args);
    }
  }

  void store_bytes(const Frame& frame, const Tile& tile, Index column, WinogradOutputArgs args) const {
    const ValueId y = end_.chain.output();
    const Index y_stride = frame.row_stride(y);
    transforms_.output(args);
    for (Index row = 0; row < tile.rows; ++row) {
      kernels_.scale_ints_to_bytes(
          {.rows = tile.columns,
           .columns = args.channels,
           .a = {args.y + 2 * row * out_stride_, out_stride_},
           .b = {end_.scales + column},
           .y = frame.write(y) + (tile.pixel + row * product_.axes[2].output) * y_stride + column,
           .y_stride = y_stride,
           .output = end_.output});
    }
  }

  void run_task(const Frame& frame, Index block, Index split, float* inputs) const {
    float* outputs = inputs + positions_ * in_position_stride_;
    float* sums = outputs + positions_ * out_position_stride_;
    auto* padding = reinterpret_cast<std::byte*>(sums + 4 * out_stride_);
    std::memset(padding, x_form_.zero_point, in_stride_ * 4);
    const Index first = tiles_ * block / blocks_;
    const Index count = tiles_ * (block + 1) / blocks_ - first;
    std::array<Tile, kMostTiles> tiles;
    for (Index i = 0; i < count; ++i)
      transform_input(frame, tiles[i] = tile_at(first + i), padding, inputs + i * in_stride_);

    const ValueId y = end_.chain.output();
    const Index width = product_.axes[2].output;
    const Index first_panel = weights_.layout.panels() * split / splits_;
    const Index last_panel = weights_.layout.panels() * (split + 1) / splits_;
    for (Index panel = first_panel; panel < last_panel; ++panel) {
      multiply(panel, count, inputs, outputs);
      const Index column = weights_.layout.first_column(panel);
      const auto at = [&](ValueId id, Index pixel) {
        return id == kNoValue ? nullptr : frame.read<float>(id) + pixel * frame.row_stride(id) + column;
      };
      for (Index i = 0; i < count; ++i) {
        WinogradOutputArgs args{outputs + i * out_stride_,
                                out_position_stride_,
                                weights_.layout.first_column(panel + 1) - column,
                                at(product_.bias, 0),
                                tiles[i].rows,
                                tiles[i].columns,
                                2,
                                sums,
                                out_stride_,
                                at(end_.residual, tiles[i].pixel),
                                frame.row_stride(end_.residual),
                                end_.output};
        if (product_.on_bytes) {
          store_bytes(frame, tiles[i], column, args);
          continue;
        }
        args.width = width;
        args.y_stride = frame.row_stride(y);
        args.y = frame.write<float>(y) + tiles[i].pixel * args.y_stride + column;
        transforms_.output(args);
      }
    }
    const Index column = weights_.layout.first_column(first_panel);
    for (const Tile& tile : std::span(tiles).first(count)) {
      for (Index row = 0; row < tile.rows; ++row) {
        end_.chain.run(
            frame, {tile.pixel + row * width, tile.columns, column, weights_.layout.first_column(last_panel) - column});
      }
    }
  }

  const KernelSet& kernels_;
  WinogradKernels transforms_;
  Product product_;
  ProductEnd end_;
  Index side_;
  Index positions_;
  WinogradWeights weights_;
  ByteForm x_form_;
  Index tiles_;
  Index blocks_ = 1;
  Index splits_ = 1;
  /// In words, from tile to tile and from position to position.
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
  if (!context.settings.winograd ||
      !(p.on_bytes ? is_exact_in_int16(context, p) : p.weights.is_float32() && !p.narrows) || p.groups != 1 ||
      context.type(node.inputs[0]).rank() != 4 || !is_plain_3(p.axes[1]) || !is_plain_3(p.axes[2]) ||
      context.graph().constant(node.inputs[1]) == nullptr || p.multiplications() < 8 * kMultiplicationsPerTask) {
    return 0;
  }
  // Not the instruction set's own lanes, so that all of them choose alike.
  const Index in = round_up(p.in_channels, 16);
  const Index out = round_up(p.out_channels, 16);
  const Index transform_cost = (p.on_bytes ? 2 : 1) * kCostOfTransformedValue;
  Index best = 9 * p.in_channels * out * (p.pixels() + kCostOfWeight);
  int best_side = 0;
  for (const int side : {2, 4}) {
    if (p.on_bytes && side > 2) break;
    const Index tiles = tiles_of(p, side);
    const Index cost = Index{side + 2} * (side + 2) *
                       (p.in_channels * out * (tiles + kCostOfWeight) + tiles * (in + out) * transform_cost);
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
