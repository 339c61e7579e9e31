// Convolutions and matrix products against the reference, over odd shapes.
#include "graph/ops/attention.hpp"
#include "graph/ops/quantize.hpp"
#include "support/products.hpp"

namespace ulna::test {
namespace {

TEST(Conv, MatchesReference) {
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    Net net(seed, arithmetic_for(seed));
    const auto [y, tolerance] = random_conv(net);
    ASSERT_TRUE(matches_reference(net, {y}, tolerance)) << "seed " << seed;
  }
}

TEST(Conv, MatchesReferenceWhenCutIntoBlocks) {
  const struct {
    const char* why;
    Index height, width, in, out, kernel, stride, groups;
  } cases[] = {
      {"a picture's first layer", 61, 75, 3, 32, 7, 2, 1},
      {"many pixels, few weights", 50, 53, 16, 96, 1, 1, 1},
      {"few pixels, many weights", 7, 7, 320, 330, 1, 1, 1},
      {"deep 3x3", 9, 11, 130, 100, 3, 1, 1},
      {"wide 3x3", 37, 45, 24, 40, 3, 1, 1},
      {"strided 1x1", 29, 31, 200, 200, 1, 2, 1},
      {"one long row", 1, 1500, 20, 20, 3, 1, 1},
      {"depthwise in bands and channel blocks", 33, 30, 500, 500, 3, 2, 500},
      {"depthwise in column blocks", 3, 700, 40, 40, 5, 1, 40},
  };
  for (const auto& c : cases) {
    for (const Types types : {Types::Floats, Types::Int8PerChannel, Types::UInt8PerTensor}) {
      Net net;
      const Conv op{.window = {.strides = {c.stride, c.stride}, .padding = Padding::SameUpper}, .groups = c.groups};
      const ProductShapes shapes{{1, c.height, c.width, c.in},
                                 {c.out, c.kernel, c.kernel, c.in / c.groups},
                                 0,
                                 c.out,
                                 c.kernel * c.kernel * c.in / c.groups};
      EXPECT_TRUE(matches_reference(net, {add_product(net, op, types, shapes, true)}, tolerance_for(shapes))) << c.why;
    }
  }
}

TEST(Conv, IntegerProductsDoNotSaturate) {
  for (const Index stored_weight : {-128, 127}) {
    Net net;
    const auto filled = [](DType dtype, const Shape& shape, Index value) {
      return tensor_of_ints(dtype, shape, std::vector<Index>(element_count(shape), value));
    };
    const ValueId x = net.input(filled(DType::UInt8, {1, 2, 2, 512}, 255), {DType::UInt8, per_tensor(1, 0)});
    const ValueId w = net.constant(filled(DType::Int8, {3, 1, 1, 512}, stored_weight), per_tensor(1, 0));
    const Model model = net.model({net.add(Conv{}, {x, w}, {DType::Int8, per_tensor(255 * 512, 0)})});
    EXPECT_EQ(Runner(compile(model)).run(net.inputs)[0].values<std::int8_t>()[0], stored_weight);
    EXPECT_TRUE(matches_reference(model, net.inputs, {.steps = 0}));
  }
}

TEST(ConvTranspose, MatchesReference) {
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    Net net(seed, arithmetic_for(seed));
    const auto [y, tolerance] = random_conv_transpose(net, false);
    ASSERT_TRUE(matches_reference(net, {y}, tolerance)) << "seed " << seed;
  }
}

TEST(ConvTranspose, ScattersAFewChannels) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Net net(seed, arithmetic_for(seed));
    Random& random = net.random;
    const Index in = random.pick({1, 5, 16});
    const Index out = random.between(1, 4);
    const Shape kernel = random.pick<Shape>({{2, 2}, {4, 3}, {9, 1}, {1}, {21}});
    Shape input;
    const Window window = random_window(random, kernel, input, kernel.size() == 1 ? 1300 : 70);
    const WeightLayout layout = random.pick({WeightLayout::OKI, WeightLayout::IOK});
    Shape weights = channels_last(out, kernel, in);
    if (layout == WeightLayout::IOK)
      weights = permute(channels_last(in, kernel, out), to_channels_first(kernel.size() + 2).permutation);
    const ProductShapes shapes{channels_last(random.between(1, 2), input, in), weights,
                               output_channel_axis(layout, kernel.size() + 2), out, in * element_count(kernel)};
    const ConvTranspose op{.window = window, .layout = layout};
    ValueId y = add_product(net, op, random.pick({Types::Floats, Types::QuantizedWeights}), shapes, true);
    if (random.chance(0.5)) y = binary(net, Binary::Kind::Sub, y, net.input(net.type(y).shape));
    ASSERT_EQ(steps_of(net, {y}), "scattered gemm") << "seed " << seed;
    if (random.chance(0.3)) y = net.add(Concat{-1}, {y, net.input(net.type(y).shape)});
    ASSERT_TRUE(matches_reference(net, {y}, tolerance_for(shapes))) << "seed " << seed;
  }
}

TEST(Conv, TakesPicturesOfWidthOne) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Net net(seed, arithmetic_for(seed));
    Random& random = net.random;
    const Shape kernel = {random.between(1, 6), 1};
    Shape input;
    const Window window = random_window(random, kernel, input, 150);
    const ProductShapes shapes{{2, input[0], 1, 7}, channels_last(19, kernel, 7), 0, 19, 7 * kernel[0]};
    const Op op = random.chance(0.5) ? Op(Conv{.window = window}) : Op(ConvTranspose{.window = window});
    ASSERT_TRUE(
        matches_reference(net, {add_product(net, op, random_types(random), shapes, true)}, tolerance_for(shapes)))
        << "seed " << seed;
  }
}

TEST(MatMul, ScalesAFewRowsOfBytes) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Net net(seed, arithmetic_for(seed));
    Random& random = net.random;
    const Index k = random.pick({1, 10, 117, 600});
    const Index n = random.pick({2, 31, 64, 475});
    const MatMul op{.transpose_b = random.chance(0.5)};
    const ProductShapes shapes{
        {random.between(1, 3), k}, op.transpose_b ? Shape{n, k} : Shape{k, n}, op.column_axis(2), n, k};
    const Types types = random.pick({Types::Int8PerChannel, Types::UInt8PerTensor, Types::MixedSigns});
    ASSERT_TRUE(matches_reference(net, {add_product(net, op, types, shapes, true)})) << "seed " << seed;
  }
}

TEST(MatMul, MatchesReference) {
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Net net(seed, arithmetic_for(seed));
    const auto [y, tolerance] = random_matmul(net);
    ASSERT_TRUE(matches_reference(net, {y}, tolerance)) << "seed " << seed;
  }
}

TEST(MatMul, TakesWeightsQuantizedInBlocks) {
  for (const bool transposed : {false, true}) {
    Net net;
    Quantization quant{.scales = {}, .zero_points = {}, .axis = transposed ? 1 : 0, .block = 16};
    for (int i = 0; i < 3 * 21; ++i) {
      quant.scales.push_back(static_cast<float>(net.random.real(0.001, 0.01)));
      quant.zero_points.push_back(static_cast<int>(net.random.between(0, 255)));
    }
    const ValueId w = net.weights(transposed ? Shape{21, 40} : Shape{40, 21},
                                  {DType::UInt8, std::make_shared<const Quantization>(quant)});
    EXPECT_TRUE(matches_reference(net, {net.add(MatMul{.transpose_b = transposed}, {net.input({5, 40}), w})}));
  }
}

TEST(IntegerProducts, AreExact) {
  for (std::uint64_t seed = 0; seed < 80; ++seed) {
    Net net(seed);
    Random& random = net.random;
    const Element x{random.pick({DType::Int8, DType::UInt8})};
    const Element w{random.pick({DType::Int8, DType::UInt8})};
    const Index k = random.pick({1, 6, 37});
    const Index n = random.pick({1, 9, 70});
    const auto any_bytes = [&](const Element& element, const Shape& shape) {
      return random.tensor(random.bytes(element.dtype), shape);
    };
    const auto weights = [&](const Shape& shape) {
      return seed % 3 == 0 ? net.input(any_bytes(w, shape)) : net.constant(any_bytes(w, shape));
    };
    const ValueId x_zero = random.chance(0.8) ? net.input(any_bytes(x, {})) : kNoValue;
    const ValueId w_zero = random.chance(0.8) ? net.constant(any_bytes(w, random.pick<Shape>({{}, {n}}))) : kNoValue;
    const ValueId image = net.input(any_bytes(x, {2, 5, 7, k}));
    const IntegerConv conv{{.window = {.padding = Padding::SameUpper}}};
    ASSERT_TRUE(matches_reference(net, {net.add(IntegerMatMul{}, {image, weights({k, n}), x_zero, w_zero}),
                                        net.add(conv, {image, weights({n, 3, 2, k}), x_zero, w_zero})}))
        << "seed " << seed;
  }
}

TEST(Int16, FollowsTfliteBitForBit) {
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    Net net(seed, Arithmetic::Tflite);
    Random& random = net.random;
    const Index channels = random.pick({3, 20, 700});
    const ValueId x = net.input({1, 5, 4, channels}, {DType::Int16, per_tensor(1 / 32768.F, 0)});
    const auto product = [&](const Op& op, const Shape& weights) {
      const ValueId bias = random.chance(0.8) ? net.weights({channels}, {DType::Int64, per_tensor(1, 0)}) : kNoValue;
      return net.add(op, {x, net.weights(weights, {DType::Int8, per_tensor(1 / 128.F, 0)}), bias},
                     {DType::Int16, per_tensor(1 / 900.F, 0)});
    };
    const Window window{.strides = {1, 2}, .padding = Padding::SameUpper};
    const std::vector<ValueId> outputs = {
        net.add(kRelu, {product(Conv{.window = window}, {channels, 1, 2, channels})}),
        product(Conv{.window = window, .layout = WeightLayout::KO, .groups = 0}, {1, 3, 3, channels}),
        product(ConvTranspose{.window = window}, {channels, 1, 2, channels}),
        product(MatMul{.transpose_b = true}, {channels, channels}),
        net.add(Pool{random.pick({Pool::Kind::Max, Pool::Kind::Average}), {2, 2}, window}, {x}),
    };
    ASSERT_TRUE(matches_reference(net, outputs, {.steps = 0})) << "seed " << seed;
  }
}

TEST(Int16, DepthwiseFollowsTfliteBitForBit) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Net net(seed, Arithmetic::Tflite);
    Random& random = net.random;
    const Index channels = random.pick({1, 5, 8, 43});
    const Shape kernel = {random.between(1, 5), random.between(1, 3)};
    Shape input;
    const Conv op{.window = random_window(random, kernel, input, 20), .layout = WeightLayout::KO, .groups = 0};
    const ValueId x = net.input(channels_last(2, input, channels), {DType::Int16, per_tensor(1 / 32768.F, 0)});
    const ValueId w = net.weights(channels_last(1, kernel, channels), {DType::Int8, per_tensor(1 / 128.F, 0)});
    const ValueId bias = net.weights({channels}, {random.pick({DType::Int32, DType::Int64}), per_tensor(1, 0)});
    const ValueId y = net.add(op, {x, w, bias}, {DType::Int16, per_tensor(random.pick({1e-3F, 4e-5F, 1e-12F}), 0)});
    ASSERT_EQ(steps_of(net, {y}), "word depthwise");
    ASSERT_TRUE(matches_reference(net, {y}, {.steps = 0})) << "seed " << seed;
  }
}

TEST(Attention, MatchesReference) {
  using enum Attention::Layout;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    Net net(seed);
    Random& random = net.random;
    Attention op{.query_layout = random.pick({HeadsFirst, PositionsFirst}),
                 .key_layout = random.pick({HeadsFirst, PositionsFirst}),
                 .softcap = random.pick({0.F, 0.F, 0.7F}),
                 .causal = random.chance(0.5)};
    if (op.causal) op.window = random.pick({0, 0, 5});
    const Index batch = random.between(1, 2);
    const Index shared = random.between(1, 2);
    const Index heads = shared * random.between(1, 3);
    const Index queries = random.pick({1, 7, 61});
    const Index keys = random.pick({1, 16, 75});
    const Index depth = random.pick({3, 32});
    const auto rows = [&](Attention::Layout layout, Index count, Index length, Index size) {
      return net.input(layout == HeadsFirst ? Shape{batch, count, length, size} : Shape{batch, length, count, size});
    };
    Tensor bias =
        random.reals(random.pick<Shape>({{keys}, {queries, 1}, {batch, 1, queries, keys}, {heads, 1, keys}}), -3, 3);
    for (float& value : bias.values<float>()) value = random.chance(0.3) ? -HUGE_VALF : value;
    const std::vector<Index> starts = {random.between(-3, keys), random.between(-3, keys)};
    const ValueId y = net.add(
        op, {rows(op.query_layout, heads, queries, depth), rows(op.key_layout, shared, keys, depth),
             rows(op.key_layout, shared, keys, random.pick({5, 40})), random.chance(0.6) ? net.input(bias) : kNoValue,
             random.chance(0.5) ? net.input(tensor_of_ints(DType::Int32, {batch}, std::span(starts).first(batch)))
                                : kNoValue,
             random.chance(0.3) ? net.weights({heads}) : kNoValue});
    ASSERT_TRUE(matches_reference(net, {y})) << "seed " << seed;
  }
}

TEST(Followers, RunInsideAProduct) {
  using enum Binary::Kind;
  for (const Index groups : {1, 20}) {
    for (const Index kernel : {1, 3}) {
      Net net;
      const ValueId x = net.add(kRelu, {net.input({2, 17, 19, 20})});
      ValueId y =
          net.add(kRelu, {binary(net, Add, x, conv(net, x, 20, kernel, {.padding = Padding::SameUpper}, groups))});
      y = binary(net, Sub, net.input({2, 17, 19, 1}), net.add(Unary{Unary::Kind::Gelu}, {y}));
      y = binary(net, Mul, binary(net, PRelu, y, net.weights({20})), x);
      EXPECT_TRUE(matches_reference(net, {y})) << groups << " groups, kernel " << kernel;
    }
  }
}

}  // namespace
}  // namespace ulna::test
