// The steps that do less work than their nodes would alone: that they are chosen, and that they are right.
#include "runtime/api.hpp"
#include "support/layers.hpp"

namespace ulna::test {
namespace {

using enum Binary::Kind;

TEST(Winograd, MatchesReference) {
  std::map<std::string, int> chosen;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Net net(seed);
    Random& random = net.random;
    const bool deep = seed % 2 == 0;
    const Index longest = deep ? 9 : 33;
    const Index channels = deep ? random.between(90, 140) : random.between(30, 50);
    const ValueId x =
        net.input({random.between(1, 2), random.between(4, longest), random.between(4, longest), channels});
    const Window window{.before = {random.between(0, 2), random.between(0, 2)}, .after = {random.between(0, 1), 1}};
    ValueId y = conv(net, x, channels + random.between(-9, 9), 3, window);
    if (random.chance(0.5)) y = binary(net, Add, y, net.add(Unary{Unary::Kind::Neg}, {net.input(net.type(y).shape)}));
    y = random.chance(0.5) ? net.add(kRelu, {y}) : binary(net, PRelu, y, net.weights({net.type(y).shape.back()}));
    ++chosen[steps_of(net, {y})];
    ASSERT_TRUE(matches_reference(net, {y})) << "seed " << seed;
  }
  EXPECT_GT(chosen["winograd 2x2"], 2);
  EXPECT_GT(chosen["winograd 4x4"], 2);
}

TEST(Winograd, TakesOneAxis) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    Net net(seed);
    Random& random = net.random;
    const Index kernel = 3 + static_cast<Index>(seed % 5);
    const Index in = random.between(48, 60);
    const Index out = random.pick({48, 53, 150});
    const Index length = random.between(75, 130);
    const Index before = random.between(0, kernel - 1);
    const Conv op{.window = seed % 2 == 0 ? Window{.before = {before}} : Window{.before = {before, 0}},
                  .layout = WeightLayout::OIK};
    const ValueId x = net.input(seed % 2 == 0 ? Shape{2, length, in} : Shape{2, length, 1, in});
    const Shape weights = seed % 2 == 0 ? Shape{out, in, kernel} : Shape{out, in, kernel, 1};
    ValueId y = net.add(op, {x, net.weights(weights), random.chance(0.7) ? net.weights({out}) : kNoValue});
    y = random.chance(0.5) ? net.add(kRelu, {y}) : binary(net, Add, y, net.input(net.type(y).shape));
    ASSERT_EQ(steps_of(net, {y}), "line winograd") << "seed " << seed;
    ASSERT_TRUE(matches_reference(net, {y})) << "seed " << seed;
  }
}

TEST(Winograd, GivesTheBytesOfTheDirectConvolution) {
  int chosen = 0;
  for (std::uint64_t seed = 0; seed < 12; ++seed) {
    Net net(seed, seed % 2 == 0 ? Arithmetic::Tflite : Arithmetic::Onnx);
    Random& random = net.random;
    const DType dtype = random.pick({DType::Int8, DType::UInt8});
    const Index in = random.between(41, 75);
    const Index out = random.between(50, 80);
    const ValueId x =
        net.input({random.between(1, 2), random.between(7, 15), random.between(7, 15), in}, random.bytes(dtype));
    const ValueId y = net.add(
        Conv{.window = {.before = {random.between(0, 2), 1}, .after = {1, random.between(0, 1)}}},
        {x, net.weights({out, 3, 3, in}, random.bytes(dtype)), net.weights({out}, {DType::Int32, per_tensor(1, 0)})},
        random.bytes(dtype, 90));
    ASSERT_TRUE(matches_reference(net, {y})) << "seed " << seed;
    for_each_isa([&](std::string_view isa) {
      chosen += steps_of(net, {y}) == "winograd 2x2" ? 1 : 0;
      const auto run = [&](bool winograd) {
        return Runner(compile(net.model({y}), {.winograd = winograd})).run(net.inputs)[0];
      };
      EXPECT_TRUE(is_close(run(true), run(false), {.steps = 0})) << isa << ", seed " << seed;
    });
  }
  EXPECT_GT(chosen, 5);
}

TEST(StagedRows, OfWholeCacheLinesMatchReference) {
  for (std::uint64_t seed = 0; seed < 16; ++seed) {
    Net net(seed);
    Random& random = net.random;
    const DType dtype = random.pick({DType::Int8, DType::UInt8});
    const Index stride = random.between(1, 2);
    const Index in = random.pick({64, 128});
    const ValueId x =
        net.input({1, random.between(2, 5), stride * random.pick({12, 13, 16, 27, 45}), in}, random.bytes(dtype));
    const Window window{
        .strides = {stride, stride}, .dilations = {1, random.between(1, 2)}, .padding = Padding::SameUpper};
    const Shape weights = {random.pick({7, 33, 70}), random.between(1, 3), random.between(1, 3), in};
    const ValueId y = net.add(Conv{window}, {x, net.weights(weights, random.bytes(dtype))}, random.bytes(dtype, 90));
    ASSERT_TRUE(matches_reference(net, {y})) << "seed " << seed;
  }
}

TEST(Winograd, IsExactAtTheLargestSums) {
  for (const Index channels : {917, 918}) {
    Net net;
    const Element extreme{DType::UInt8, per_tensor(1, 0)};
    const auto all_255 = [](const Shape& shape) {
      Tensor tensor = uninitialized_tensor(DType::UInt8, shape);
      std::ranges::fill(tensor.values<std::uint8_t>(), 255);
      return tensor;
    };
    const ValueId y = net.add(
        Conv{.window = {.padding = Padding::SameUpper}},
        {net.input(all_255({1, 6, 6, channels}), extreme), net.constant(all_255({32, 3, 3, channels}), extreme.quant)},
        Element{DType::UInt8, per_tensor(3e6F, 0)});
    EXPECT_TRUE(matches_reference(net, {y})) << channels;
  }
}

TEST(Winograd, CanBeTradedForMemory) {
  Net net;
  const Model model = net.model({conv(net, net.input({1, 24, 24, 64}), 64, 3)});
  const auto packed_bytes = [&](bool winograd) {
    const Program program = compile(model, {.winograd = winograd});
    Runner(program).run(net.inputs);
    return program.impl().weights.byte_size();
  };
  EXPECT_EQ(packed_bytes(false), 64 * 9 * 64 * 4);
  EXPECT_EQ(packed_bytes(true), 64 * 36 * 64 * 4);
}

TEST(InvertedResidual, GivesTheBitsOfItsSeparateLayers) {
  std::map<std::string, int> chosen;
  for (std::uint64_t seed = 0; seed < 16; ++seed) {
    Net net(seed);
    Random& random = net.random;
    const bool on_bytes = seed % 2 == 0;
    const bool expands = seed % 4 < 2;
    const auto element = [&](double range) { return on_bytes ? random.bytes(DType::Int8, range) : Element{}; };
    const auto weights = [&](const Shape& shape) {
      return net.weights(shape, on_bytes ? Element{DType::Int8, per_tensor(1 / 128.F, 0)} : Element{});
    };
    const Index wide = random.pick({135, 144, 154});
    const Index in = expands ? (seed < 8 ? 5 : random.pick({16, 21})) : wide;
    const Index kernel = random.pick({3, 3, 5, 7, 4});
    const Index stride = seed % 8 < 4 ? 1 : 2;
    const ValueId x = net.input(
        {random.between(1, 2), stride * random.between(30, 35), stride * random.between(33, 37), in}, element(1));
    // Few channels stand for a picture, and a first layer on it.
    const Window first{
        .strides = {stride, stride}, .dilations = {random.between(1, 2), 1}, .before = {1, 2}, .after = {1, 0}};
    const ValueId expanded = !expands  ? x
                             : in == 5 ? net.add(Conv{first}, {x, weights({wide, 2, 3, in})}, element(8))
                                       : net.add(Conv{}, {x, weights({wide, 1, 1, in})}, element(8));
    const Window window{.strides = {stride, stride}, .padding = Padding::SameUpper};
    ValueId middle =
        net.add(Conv{window, WeightLayout::KO, 0}, {expanded, weights({1, kernel, kernel, wide})}, element(30));
    middle = net.add(Unary{Unary::Kind::HardSwish}, {middle}, element(30));
    const bool adds = stride == 1 && expands && in != 5;
    ValueId y = net.add(Conv{}, {middle, weights({adds ? in : random.between(3, 30), 1, 1, wide})}, element(150));
    if (adds) y = net.add(Binary{Add}, {y, x}, element(150));
    ++chosen[steps_of(net, {y})];
    const Model apart = net.model(expands ? std::vector{y, middle, expanded} : std::vector{y, middle});
    if (!on_bytes) {
      ASSERT_TRUE(matches_reference(net, {y})) << "seed " << seed;
    }
    for_each_isa([&](std::string_view isa) {
      const Tensor want = Runner(compile(apart, {.threads = 1})).run(net.inputs)[0];
      for (const int threads : {1, 3, 16}) {
        const Tensor got = Runner(compile(net.model({y}), {.threads = threads})).run(net.inputs)[0];
        EXPECT_TRUE(is_close(got, want, {.of_largest = 0})) << isa << ", seed " << seed << ", threads " << threads;
      }
    });
  }
  EXPECT_GT(chosen["inverted residual"], 4);
  EXPECT_GT(chosen["depthwise and projection"], 5);
}

TEST(Expansion, IsComputedInsideTheDepthwiseStep) {
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    Net net(seed);
    Random& random = net.random;
    const bool on_bytes = seed % 2 == 0;
    const auto element = [&](double range) { return on_bytes ? random.bytes(DType::Int8, range) : Element{}; };
    const auto weights = [&](const Shape& shape) {
      return net.weights(shape, on_bytes ? Element{DType::Int8, per_tensor(1 / 128.F, 0)} : Element{});
    };
    const Index in = random.pick({3, 16, 21});
    const Index wide = random.pick({72, 100, 209});
    const Index kernel = random.pick({3, 5});
    const Shape shape = seed % 8 < 2 ? Shape{1, 3, 300, in}
                                     : Shape{random.between(1, 2), random.between(27, 31), random.between(27, 35), in};
    const ValueId bias = net.weights({wide}, on_bytes ? Element{DType::Int32, per_tensor(1, 0)} : Element{});
    ValueId middle = net.add(Conv{}, {net.input(shape, element(1)), weights({wide, 1, 1, in}), bias}, element(8));
    middle =
        on_bytes || random.chance(0.5) ? net.add(kRelu, {middle}) : net.add(Unary{Unary::Kind::HardSwish}, {middle});
    const Window window{.strides = Ints::filled(2, random.between(1, 2)),
                        .dilations = {1, random.between(1, 2)},
                        .padding = Padding::SameUpper};
    const ValueId y =
        net.add(Conv{window, WeightLayout::KO, 0}, {middle, weights({1, kernel, kernel, wide})}, element(30));
    ASSERT_EQ(steps_of(net, {y}), "expansion and depthwise") << "seed " << seed;
    ASSERT_EQ(steps_of(net, {y, middle}), "gemm, depthwise") << "seed " << seed;
    ASSERT_TRUE(matches_reference(net, {y})) << "seed " << seed;
    const Tensor fused = Runner(compile(net.model({y}))).run(net.inputs)[0];
    ASSERT_TRUE(is_close(fused, Runner(compile(net.model({y, middle}))).run(net.inputs)[0], {.of_largest = 0}))
        << "seed " << seed;
  }
}

TEST(SpeltOutAttention, IsOneStepUnlessItsWeightsAreNeededElsewhere) {
  for (const bool guarded : {false, true}) {
    Net net;
    const auto heads = [&](Index count, Index length, const Ints& permutation) {
      return net.add(Transpose{permutation}, {net.input({2, length, count, 10})});
    };
    const ValueId root = net.scalar(DType::Float32, 0.56);
    Tensor mask = net.random.reals({2, 1, 29, 33}, -2, 2);
    std::ranges::fill(mask.values<float>().subspan(20, 50), -HUGE_VALF);  // All of one row.
    const auto attend = [&](Index key_heads) {
      const ValueId q = binary(net, Mul, heads(3, 29, {0, 2, 1, 3}), root);
      const ValueId scores = net.add(MatMul{}, {q, binary(net, Mul, root, heads(key_heads, 33, {0, 2, 3, 1}))});
      ValueId weights = net.add(Softmax{}, {binary(net, Add, binary(net, Div, scores, root), net.input(mask))});
      if (guarded)
        weights =
            net.add(Select{}, {net.add(Unary{Unary::Kind::IsNan}, {weights}), net.scalar(DType::Float32, 0), weights});
      return std::vector{net.add(Transpose{{0, 2, 1, 3}}, {net.add(MatMul{}, {weights, heads(3, 33, {0, 2, 1, 3})})}),
                         weights};
    };
    const std::vector<ValueId> with_weights = attend(3);
    EXPECT_EQ(steps_of(net, {with_weights[0]}), "attention");
    EXPECT_TRUE(matches_reference(net, {with_weights[0]}));
    for (const std::vector<ValueId>& outputs : {with_weights, {attend(1)[0]}}) {
      EXPECT_EQ(steps_of(net, outputs).find("attention") == std::string::npos, outputs.size() == 2);
      EXPECT_TRUE(matches_reference(net, outputs));
    }
  }
}

}  // namespace
}  // namespace ulna::test
