#include "backends/opencl/products/conv.hpp"
#include "backends/opencl/products/product.hpp"

namespace ulna::opencl {
namespace {

/// What a byte of traffic costs, and what a launch costs each compute unit, in multiplications. Measured on an H100.
constexpr double kByteCost = 6;
constexpr double kLaunchCost = 500e3;

using Taps = std::array<float, 3>;

/// What each point makes of a row of the kernel.
std::span<const Taps> weight_transform(Index tile) {
  static constexpr std::array<Taps, 4> kTwo = {{{1, 0, 0}, {0.5F, 0.5F, 0.5F}, {0.5F, -0.5F, 0.5F}, {0, 0, 1}}};
  static constexpr std::array<Taps, 6> kFour = {{{1.0F / 4, 0, 0},
                                                 {-1.0F / 6, -1.0F / 6, -1.0F / 6},
                                                 {-1.0F / 6, 1.0F / 6, -1.0F / 6},
                                                 {1.0F / 24, 1.0F / 12, 1.0F / 6},
                                                 {1.0F / 24, -1.0F / 12, 1.0F / 6},
                                                 {0, 0, 1}}};
  return tile == 2 ? std::span<const Taps>(kTwo) : kFour;
}

Index tile_count(const ConvGeometry& g, Index tile) {
  return g.batch * ceil_div(g.window.output[0], tile) * ceil_div(g.window.output[1], tile);
}

/// 2 or 4, or 0 if the implicit GEMM is quicker.
Index best_tile(const DeviceFacts& facts, const ConvGeometry& g) {
  const auto matrix = static_cast<double>(g.in_channels * g.out_channels);
  const auto pixels = static_cast<double>(g.batch * element_count(g.window.output));
  double least = 9 * matrix * (pixels + 4 * kByteCost);
  Index best = 0;
  for (const Index tile : {2, 4}) {
    const Index planes = (tile + 2) * (tile + 2);
    const Index rows = planes * round_up(tile_count(g, tile), 16);
    const double scratch = 4 * static_cast<double>(rows) * static_cast<double>(g.in_channels + g.out_channels);
    // Each plane is written and then read.
    const double bytes = 2 * scratch + 4 * static_cast<double>(planes) * matrix;
    const double cost = static_cast<double>(rows) * matrix + kByteCost * bytes +
                        2 * kLaunchCost * static_cast<double>(facts.compute_units);
    if (cost >= least || scratch > std::min<double>(static_cast<double>(facts.largest_allocation), INT32_MAX)) continue;
    least = cost;
    best = tile;
  }
  return best;
}

/// Adds the parameters TILES.
void add_tiles(Launch& launch, const ConvGeometry& g, Index tile, Index vectors, const Shape& image) {
  const Index items = tile_count(g, tile) * vectors;
  launch.define("TILE", tile).number(items).divisor(vectors).items(items);
  for (const int axis : {1, 0}) launch.divisor(ceil_div(g.window.output[axis], tile), image[axis]);
}

}  // namespace

bool lower_if_winograd(const Context& context, NodeId id, const ConvGeometry& g, Interval clamp) {
  const Node& node = context.node(id);
  const WindowGeometry& w = g.window;
  // Its transforms would amplify the rounding of halves.
  if (!context.settings.winograd || context.settings.halves || !context.type(node.inputs[0]).is_float32() ||
      g.groups != 1 || w.kernel != Ints{3, 3} || w.strides != Ints{1, 1} || w.dilations != Ints{1, 1}) {
    return false;
  }
  const Index tile = best_tile(context.facts(), g);
  if (tile == 0) return false;

  const Index points = tile + 2;
  const Index rows = points * points * tile_count(g, tile);
  const Index sums_offset = round_up(4 * rows * g.in_channels, kAlignment);
  const View sums = View::scratch(DType::Float32, sums_offset, g.out_channels);
  Product product{.x = View::scratch(DType::Float32, 0, g.in_channels),
                  .images = tile_count(g, tile),
                  .panels = {.matrices = points * points, .columns = g.out_channels, .channels = g.in_channels},
                  .count = points * points};
  set_constant_weights(context, id, product, {&node, "winograd", {tile}},
                       [&](const WeightReader& weights, Index plane, Index column, Index /*tap*/, float* to) {
                         const auto transform = weight_transform(tile);
                         for (Index tap = 0; tap < 9; ++tap) {
                           const float factor = transform[plane / points][tap / 3] * transform[plane % points][tap % 3];
                           const Index first = g.weight_offset(0, column, tap, 0);
                           for (Index c = 0; factor != 0 && c < g.in_channels; ++c)
                             to[c] += factor * weights[first + c * g.in_stride];
                         }
                       });

  // A work-item holds all the points of its lanes.
  const Index most_lanes = (tile == 2 ? 4 : 2) / (context.facts().is_mobile ? 2 : 1);
  const int in_lanes = lanes_for(g.in_channels, most_lanes);
  Launch input("winograd", "winograd_input");
  input.define("LANES", in_lanes).input("x", context.rows(node.inputs[0])).output("planes", product.x);
  add_tiles(input, g, tile, g.in_channels / in_lanes, w.input);
  input.number(w.before[0], w.before[1]);

  const ProductEnd end(context, id, g.out_channels, clamp);
  const int out_lanes = lanes_for(g.out_channels, most_lanes);
  Launch output("winograd", "winograd_output");
  output.input("planes", sums);
  end.add_to(output, out_lanes);
  add_tiles(output, g, tile, g.out_channels / out_lanes, w.output);

  std::vector<Choice> choices;
  choices.push_back(context.only(input));
  choices.push_back(gemm_choice(context, product, ProductEnd(sums)));
  choices.push_back(context.only(output));
  context.add(tile == 2 ? "winograd 2x2" : "winograd 4x4", end.nodes(), std::move(choices),
              sums_offset + 4 * rows * g.out_channels);
  return true;
}

}  // namespace ulna::opencl
