#include "support/products.hpp"

namespace ulna::test {

Types random_types(Random& random) {
  using enum Types;
  return random.pick({Floats, Floats, QuantizedWeights, Int8PerChannel, UInt8PerTensor, MixedSigns});
}

ValueId add_product(Net& net, const Op& op, Types types, const ProductShapes& shapes, bool constant_weights) {
  Random& random = net.random;
  const bool on_bytes = types >= Types::Int8PerChannel;
  const DType dtype = types == Types::Int8PerChannel ? DType::Int8 : DType::UInt8;
  Element weights;
  if (types != Types::Floats) weights = random.bytes(types == Types::UInt8PerTensor ? DType::UInt8 : DType::Int8);
  if (types != Types::Floats && types != Types::UInt8PerTensor && shapes.channel_axis >= 0 && constant_weights) {
    Quantization quant{.scales = {}, .zero_points = {}, .axis = shapes.channel_axis};
    for (Index c = 0; c < shapes.weights[shapes.channel_axis]; ++c) {
      quant.scales.push_back(static_cast<float>(random.real(0.2, 1) / 128));
      quant.zero_points.push_back(types == Types::Int8PerChannel ? 0 : static_cast<int>(random.between(-9, 9)));
    }
    weights.quant = std::make_shared<const Quantization>(quant);
  }
  const ValueId x = net.input(shapes.x, on_bytes ? random.bytes(dtype) : Element{});
  const ValueId w = constant_weights || types == Types::QuantizedWeights ? net.weights(shapes.weights, weights)
                                                                         : net.input(shapes.weights, weights);
  const Element bias_element = on_bytes ? Element{DType::Int32, per_tensor(1, 0)} : Element{};
  const ValueId bias = random.chance(0.8) ? net.weights({shapes.channels}, bias_element) : kNoValue;
  const double range = 2 + 2 * std::sqrt(static_cast<double>(shapes.depth));
  const ValueId y = net.add(op, {x, w, bias}, on_bytes ? random.bytes(dtype, range) : Element{});
  return random.chance(0.4) ? net.add(Clamp{{-0.5F, 1.5F}}, {y}) : y;
}

Tolerance tolerance_for(const ProductShapes& shapes) {
  return {.of_largest = 0, .absolute = 1e-5 * 2 * std::sqrt(static_cast<double>(shapes.depth))};
}

RandomProduct random_conv(Net& net) {
  Random& random = net.random;
  const int rank = random.pick({1, 2, 2, 2, 3});
  const bool depthwise = random.chance(0.35);
  const Index groups = depthwise ? random.pick({2, 7, 16, 33, 70, 200}) : random.pick({1, 1, 1, 2, 3});
  const Index in = depthwise ? 1 : random.pick({1, 3, 4, 7, 17, 34});
  const Index out = depthwise ? random.pick({1, 1, 1, 2, 3}) : random.pick({1, 5, 8, 16, 24, 37, 64, 83, 130});
  Shape kernel;
  for (int i = 0; i < rank; ++i) kernel.push_back(random.pick({1, 1, 2, 3, 3, rank == 3 ? 1 : 5}));
  Shape input;
  const Window window = random_window(random, kernel, input, rank == 1 ? 600 : rank == 2 ? 20 : 5);
  const WeightLayout layout =
      depthwise && random.chance(0.5) ? WeightLayout::KO : random.pick({WeightLayout::OKI, WeightLayout::OIK});
  Shape weights =
      layout == WeightLayout::KO ? channels_last(1, kernel, groups * out) : channels_last(groups * out, kernel, in);
  if (layout == WeightLayout::OIK) weights = permute(weights, to_channels_first(rank + 2).permutation);
  const ProductShapes shapes{channels_last(random.between(1, 2), input, groups * in), weights,
                             output_channel_axis(layout, rank + 2), groups * out, in * element_count(kernel)};
  const Conv op{.window = window, .layout = layout, .groups = groups};
  return {add_product(net, op, random_types(random), shapes, random.chance(0.85)), tolerance_for(shapes)};
}

RandomProduct random_conv_transpose(Net& net, bool constant_weights_only) {
  Random& random = net.random;
  const int rank = random.pick({1, 2, 2, 3});
  const Index groups = random.pick({1, 1, 3});
  const Index in = random.pick({1, 4, 9});
  const Index out = random.pick({1, 6, 19});
  Shape kernel;
  Ints extra;
  for (int i = 0; i < rank; ++i) {
    kernel.push_back(random.between(1, rank == 3 ? 2 : 5));
    extra.push_back(random.between(0, 1));
  }
  Shape input;
  const Window window = random_window(random, kernel, input, rank == 1 ? 90 : 6);
  const WeightLayout layout = random.pick({WeightLayout::OKI, WeightLayout::IOK});
  Shape weights = channels_last(groups * out, kernel, in);
  if (layout == WeightLayout::IOK)
    weights = permute(channels_last(groups * in, kernel, out), to_channels_first(rank + 2).permutation);
  const ProductShapes shapes{channels_last(random.between(1, 2), input, groups * in), weights,
                             output_channel_axis(layout, rank + 2), groups * out, in * element_count(kernel)};
  const ConvTranspose op{.window = window, .layout = layout, .groups = groups, .output_padding = extra};
  return {add_product(net, op, random_types(random), shapes, random.chance(0.85) || constant_weights_only),
          tolerance_for(shapes)};
}

RandomProduct random_matmul(Net& net) {
  Random& random = net.random;
  const MatMul op{.transpose_a = random.chance(0.2), .transpose_b = random.chance(0.5)};
  const Index m = random.pick({1, 1, 2, 5, 13, 70});
  const Index k = random.pick({1, 3, 8, 33, 257});
  Index n = random.pick({1, 7, 16, 25, 48, 81, 200});
  const auto batch = [&] { return random.pick<Shape>({{}, {}, {1}, {3}, {2, 1}, {2, 3}}); };
  Shape a = batch();
  Shape b = batch();
  a.append(op.transpose_a ? Shape{k, m} : Shape{m, k});
  b.append(op.transpose_b ? Shape{n, k} : Shape{k, n});
  if (random.chance(0.1)) a = {k};
  if (random.chance(0.1)) {
    b = {k};
    n = 1;
  }
  const ProductShapes shapes{a, b, op.column_axis(b.size()), n, k};
  return {add_product(net, op, random_types(random), shapes, random.chance(0.6)), tolerance_for(shapes)};
}

}  // namespace ulna::test
