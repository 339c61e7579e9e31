// The steps that do less work than their nodes would alone: that they are chosen, and that they are right.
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
