#include "backends/opencl/products/conv.hpp"
#include "backends/opencl/products/product_end.hpp"
#include "backends/opencl/products/weights.hpp"
#include "backends/opencl/window.hpp"

namespace ulna::opencl {
namespace {

/// The pixels of one work-item.
struct Patch {
  Index height;
  Index width;
};

/// Larger windows are loops.
constexpr Index kMostTapsUnrolled = 49;
/// A larger patch reads less, as long as each compute unit keeps so many work-items.
constexpr Index kItemsPerUnit = 128;

/// A window on one axis is one of height 1.
WindowGeometry on_two_axes(WindowGeometry w) {
  if (w.rank() == 2) return w;
  for (Ints* sizes : {&w.input, &w.output, &w.kernel, &w.strides, &w.dilations}) sizes->insert(0, 1);
  w.before.insert(0, 0);
  return w;
}

/// The table's choice first, and a single pixel last.
std::vector<Patch> patches_for(const DeviceFacts& facts, const WindowGeometry& w, Index vectors) {
  std::vector<Patch> patches;
  for (const Patch patch : {Patch{2, 2}, Patch{1, 4}, Patch{1, 2}}) {
    const auto shares_pixels = [&](int axis, Index size) {
      return size == 1 || (w.dilations[axis] == 1 && w.kernel[axis] > w.strides[axis] && w.output[axis] >= size);
    };
    if (w.taps() <= kMostTapsUnrolled && shares_pixels(0, patch.height) && shares_pixels(1, patch.width))
      patches.push_back(patch);
  }
  patches.push_back({1, 1});
  const auto fills_device = [&](Patch patch) {
    const Index items = vectors * ceil_div(w.output[0], patch.height) * ceil_div(w.output[1], patch.width);
    // With a stride, neighbours share too little to pay for the registers of four pixels.
    const bool is_lean = patch.height * patch.width <= 2 || element_count(w.strides) == 1;
    return is_lean && items >= facts.compute_units * kItemsPerUnit;
  };
  const auto best = std::find_if(patches.begin(), patches.end() - 1, fills_device);
  std::rotate(patches.begin(), best, best + 1);
  return patches;
}

}  // namespace

bool lower_if_depthwise(const Context& context, NodeId id, const ConvGeometry& g, Interval clamp) {
  if (g.in_channels != 1 || g.groups == 1 || g.window.rank() > 2) return false;
  const Node& node = context.node(id);
  const WindowGeometry w = on_two_axes(g.window);
  for (const int axis : {0, 1}) require_narrow(WindowAxis::of(w, axis));
  const Index channels = g.groups * g.out_channels;
  narrow_index(w.taps() * channels);
  const DType factor = context.type(node.inputs[0]).quant ? DType::Int32 : DType::Float32;
  const View weights = context.packed({&node, "depthwise"}, factor, w.taps() * channels, [&](std::byte* to) {
    const WeightReader reader(context, id);
    for (Index i = 0; i < w.taps() * channels; ++i) {
      const Index channel = i % channels;
      store_real(factor, to, i,
                 reader[g.weight_offset(channel / g.out_channels, channel % g.out_channels, i / channels, 0)]);
    }
  });
  const ProductEnd end(context, id, channels, clamp);
  const int lanes = lanes_of(channels);
  const std::vector<Patch> patches = patches_for(context.facts(), w, g.batch * channels / lanes);
  const auto make = [&](int number) {
    const Patch patch = patches[number];
    Launch launch("depthwise");
    launch.label(fmt::format("depthwise {}x{}", patch.height, patch.width));
    launch.define("ITEM_HEIGHT", patch.height).define("ITEM_WIDTH", patch.width);
    for (const int axis : {0, 1}) {
      const std::string name = axis == 0 ? "_Y" : "_X";
      launch.define("KERNEL" + name, w.kernel[axis]).define("STRIDE" + name, w.strides[axis]);
      launch.define("DILATION" + name, w.dilations[axis]);
    }
    launch.define("UNROLLS", w.taps() <= kMostTapsUnrolled ? 1 : 0).define("MULTIPLIES", g.out_channels > 1 ? 1 : 0);
    launch.define("IN_STEPS", context.type(node.inputs[0]).quant ? 1 : 0);
    launch.input("x", context.rows(node.inputs[0])).input("w", weights);
    end.add_to(launch, lanes);
    const Index down = ceil_div(w.output[0], patch.height);
    const Index across = ceil_div(w.output[1], patch.width);
    const Index items = g.batch * down * across * channels / lanes;
    launch.number(items).divisor(channels / lanes).divisor(across, w.output[1]).divisor(down, w.output[0]);
    return launch.number(w.input[0], w.input[1], w.before[0], w.before[1]).divisor(g.out_channels).items(items);
  };
  context.add("depthwise", end.nodes(), context.best_of(static_cast<int>(patches.size()), make));
  return true;
}

}  // namespace ulna::opencl
