// Attention as exporters spell it, and dense layers of few rows or with narrow weights.
#include "graph/ops/attention.hpp"
#include "graph/ops/dynamic_scaling.hpp"
#include "graph/ops/quantize.hpp"
#include "support/layers.hpp"

namespace ulna::test {
namespace {

using enum Binary::Kind;

ValueId reshape(Net& net, ValueId x, const Shape& shape) { return net.add(Reshape{}, {x, net.ints(shape)}); }
ValueId transpose(Net& net, ValueId x, const Ints& permutation) { return net.add(Transpose{permutation}, {x}); }

/// Scaled scores with up to three biases and masks, their softmax, and its product with the values.
ValueId attend(Net& net, ValueId q, ValueId transposed_keys, ValueId v) {
  Random& random = net.random;
  ValueId scores = binary(net, Mul, net.add(MatMul{}, {q, transposed_keys}), net.scalar(DType::Float32, 0.7));
  for (Index edits = random.between(0, 3); edits > 0; --edits) {
    Shape shape = net.type(scores).shape;
    for (Index& size : shape) size = random.chance(0.7) ? size : 1;
    const ValueId fill = net.scalar(DType::Float32, random.pick({-HUGE_VAL, -3e38, -2.0}));
    switch (random.between(0, 2)) {
      case 0: scores = binary(net, Add, net.input(shape), scores); break;
      case 1: scores = net.add(Select{}, {net.input(shape, {DType::Bool}), fill, scores}); break;
      default: scores = net.add(Select{}, {net.input(shape, {DType::Bool}), scores, fill});
    }
  }
  return net.add(MatMul{}, {net.add(Softmax{}, {scores}), v});
}

TEST(SpeltOutAttention, ReadsHeadsInPlaceInAJointProjection) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Net net(seed);
    const Index batch = net.random.between(1, 2);
    const auto length = net.random.pick<Index>({1, 3, 21, 135});
    const auto depth = net.random.pick<Index>({7, 16, 35});
    const ValueId joint = net.input({batch, length, depth * 3 * 2});
    std::vector<ValueId> heads;
    if (seed % 2 == 0) {
      const ValueId all = transpose(net, reshape(net, joint, {batch, length, 3, 2, depth}), {2, 0, 3, 1, 4});
      for (Index i = 0; i < 3; ++i)
        heads.push_back(reshape(net, slice(net, all, 0, i, i + 1), {batch, 2, length, depth}));
    } else {
      for (const ValueId part : net.add_many(Split{2}, {joint}, 3))
        heads.push_back(transpose(net, reshape(net, part, {batch, length, 2, depth}), {0, 2, 1, 3}));
    }
    const ValueId keys = reshape(net, transpose(net, reshape(net, heads[1], {batch * 2, length, depth}), {0, 2, 1}),
                                 {batch, 2, depth, length});
    const ValueId y = transpose(net, attend(net, heads[0], keys, heads[2]), {0, 2, 1, 3});
    ASSERT_EQ(steps_of(net, {y}), "attention") << "seed " << seed;
    ASSERT_TRUE(matches_reference(net, {y})) << "seed " << seed;
    ASSERT_TRUE(matches_reference(net, {y, heads[1], keys})) << "seed " << seed;
  }
}

TEST(SpeltOutAttention, SharesRepeatedHeadsButNotTiledOnes) {
  for (const Index queries : {1, 19}) {
    for (const bool tiled : {false, true}) {
      Net net(queries);
      const auto repeated = [&] {
        const ValueId x = net.input(tiled ? Shape{2, 1, 2, 23, 9} : Shape{2, 2, 1, 23, 9});
        const ValueId wide = net.add(Expand{}, {x, net.ints(tiled ? Shape{2, 3, 2, 23, 9} : Shape{2, 2, 3, 23, 9})});
        return reshape(net, wide, {2, 6, 23, 9});
      };
      const ValueId q = net.input({2, 6, queries, 9});
      const ValueId keys = transpose(net, repeated(), {0, 1, 3, 2});
      const ValueId y = attend(net, q, keys, repeated());
      EXPECT_EQ(steps_of(net, {y}) == "attention", !tiled);
      EXPECT_TRUE(matches_reference(net, {y}));
    }
  }
}

/// Every way to cut a tensor up on its way in must be followed rightly, or left to run.
TEST(SpeltOutAttention, FollowsAnyMovement) {
  for (std::uint64_t seed = 0; seed < 120; ++seed) {
    Net net(seed);
    Random& random = net.random;
    const auto shuffled = [&](ValueId x) {
      const Shape shape = net.type(x).shape;
      for (Index moves = random.between(0, 2); moves > 0; --moves)
        x = transpose(net, reshape(net, x, permute({2, 3, 4, 6}, random.permutation(4))), random.permutation(4));
      return reshape(net, x, shape);
    };
    const auto heads = [&](const Shape& shape) {
      Shape wider = shape;
      const Index axis = random.between(0, shape.size() - 1);
      const Index step = random.pick({1, 1, 2});
      wider[axis] = shape[axis] * step + 1;
      return shuffled(slice(net, net.input(wider), axis, 1, wider[axis], step));
    };
    const auto shape = random.pick<Shape>({{2, 3, 4, 6}, {6, 2, 12}, {12, 12}});
    Ints swap = Ints::iota(shape.size());
    std::swap(swap.back(), swap[shape.size() - 2]);
    const ValueId q = heads(shape);
    const ValueId keys = heads(permute(shape, swap));
    ASSERT_TRUE(matches_reference(net, {shuffled(attend(net, q, keys, heads(shape)))})) << "seed " << seed;
  }
}

TEST(Attention, RescalesAsTheMaximumGrows) {
  for (const Index queries : {2, 70}) {
    for (const Index window : {0, 130}) {
      Net net;
      Tensor bias = net.random.reals({300}, 0, 0);
      for (Index key = 0; key < 300; ++key)
        bias.values<float>()[key] = key < 110 ? -HUGE_VALF : static_cast<float>(key) / 8;
      const ValueId y = net.add(Attention{.causal = true, .window = window},
                                {net.input({1, 2, queries, 8}), net.input({1, 1, 300, 8}), net.input({1, 1, 300, 11}),
                                 net.input(bias), net.scalar(DType::Int32, 220)});
      EXPECT_TRUE(matches_reference(net, {y}));
    }
  }
}

/// A bias, a residual, a clamp and a follower, or some of them.
ValueId dense(Net& net, ValueId x, ValueId weights, bool transposed, Index columns) {
  Random& random = net.random;
  ValueId y =
      net.add(MatMul{.transpose_b = transposed}, {x, weights, random.chance(0.7) ? net.weights({columns}) : kNoValue});
  if (random.chance(0.5)) y = binary(net, Add, y, net.input(net.type(y).shape));
  if (random.chance(0.3)) y = net.add(kRelu, {y});
  return random.chance(0.5) ? binary(net, PRelu, y, net.input({columns})) : y;
}

TEST(MatrixVector, MatchesReference) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Net net(seed);
    const auto depth = net.random.pick<Index>({1, 37, 260});
    const Index columns = net.random.between(1, seed % 3 == 0 ? 700 : 70);
    const ValueId x = net.input({net.random.between(1, 3), depth});
    const ValueId y = dense(net, x, net.weights({depth, columns}), false, columns);
    ASSERT_EQ(steps_of(net, {y}), "matrix-vector");
    ASSERT_TRUE(matches_reference(net, {y})) << "seed " << seed;
  }
}

/// With scales along `axis`, or one for all if that is -1.
ValueId narrow_weights(Net& net, const Shape& shape, int axis, Index block) {
  Random& random = net.random;
  const DType dtype = random.pick({DType::Int8, DType::UInt8});
  Quantization quant{
      .scales = {}, .zero_points = {}, .axis = std::max(axis, 0), .block = block, .bits = random.pick({0, 4})};
  const Index span = quant.bits == 4 ? 16 : 256;
  const Index lowest = dtype == DType::Int8 ? -span / 2 : 0;
  const Index count = axis < 0 ? 1 : block == 0 ? shape[axis] : ceil_div(shape[axis], block) * shape[1 - axis];
  for (Index i = 0; i < count; ++i) {
    quant.scales.push_back(static_cast<float>(random.real(0.5, 2) / static_cast<double>(span)));
    quant.zero_points.push_back(static_cast<std::int32_t>(lowest + random.between(0, span - 1)));
  }
  std::vector<Index> values(element_count(shape));
  for (Index& value : values) value = lowest + random.between(0, span - 1);
  return net.constant(tensor_of_ints(dtype, shape, values), std::make_shared<const Quantization>(std::move(quant)));
}

TEST(NarrowWeights, MatchReference) {
  std::map<std::string, int> chosen;
  for (std::uint64_t seed = 0; seed < 70; ++seed) {
    Net net(seed);
    Random& random = net.random;
    const bool transposed = random.chance(0.5);
    const int depth_axis = transposed ? 1 : 0;
    const auto rows = seed % 35 == 0 ? 401 : random.pick<Index>({1, 1, 2, 3, 4, 5, 14});
    const auto depth = random.pick<Index>({67, 128, 301, 555});
    const Index columns = (17 << 10) / depth + random.between(0, 90);
    const int axis = random.pick({-1, 1 - depth_axis, depth_axis, depth_axis});
    const Index block =
        axis < 0 || random.chance(axis == depth_axis ? 0.1 : 0.8) ? 0 : random.pick({16, 32, 128, 24, 20});
    const ValueId weights =
        narrow_weights(net, transposed ? Shape{columns, depth} : Shape{depth, columns}, axis, block);
    const ValueId x = net.input(random.reals({rows, depth}, random.pick({-1, 0}), 1));
    const ValueId y = dense(net, x, weights, transposed, columns);
    ++chosen[steps_of(net, {y})];
    ASSERT_TRUE(matches_reference(net, {y})) << "seed " << seed;
  }
  for (const char* step : {"narrow matrix-vector", "narrow gemm", "matrix-vector"}) EXPECT_GT(chosen[step], 2) << step;
}

TEST(NarrowWeights, KeepAnInfiniteInputInfinite) {
  Net net;
  Tensor x = net.random.reals({1, 200}, -1, 1);
  x.values<float>()[150] = HUGE_VALF;
  EXPECT_TRUE(matches_reference(net, {net.add(MatMul{}, {net.input(x), narrow_weights(net, {200, 100}, 1, 0)})}));
}

TEST(Select, IsALinkOfAChain) {
  for (const Shape& mask : {Shape{70, 131}, {70, 1}, {131}, {}}) {
    Net net;
    const ValueId x = net.add(Select{}, {net.input(mask, {DType::Bool}), net.input({70, 131}), net.input({70, 1})});
    const ValueId y =
        net.add(Select{}, {net.input(mask, {DType::Bool}), net.input({131}), net.add(Unary{Unary::Kind::Exp}, {x})});
    EXPECT_EQ(steps_of(net, {y}), "elementwise");
    EXPECT_TRUE(matches_reference(net, {y}));
  }
}

TEST(IntegerDense, IsExact) {
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    Net net(seed);
    Random& random = net.random;
    const auto rows = seed % 20 == 0 ? 401 : random.pick<Index>({1, 1, 2, 3, 4, 14});
    const auto depth = random.pick<Index>({67, 128, 555});
    const Index columns = round_up((17 << 10) / depth + random.between(0, 90), random.pick({1, 64}));
    const Element x{random.pick({DType::Int8, DType::UInt8})};
    const Element w{random.pick({DType::Int8, DType::UInt8})};
    ValueId y =
        net.add(IntegerMatMul{}, {net.input({rows, depth}, x), net.weights({depth, columns}, w),
                                  random.chance(0.7) ? net.input({}, x) : kNoValue,
                                  random.chance(0.7) ? net.weights({random.pick<Index>({1, columns})}, w) : kNoValue});
    if (random.chance(0.5))
      y = binary(net, Add, binary(net, Max, y, net.input({rows, 1}, {DType::Int32})),
                 net.input({columns}, {DType::Int32}));
    ASSERT_TRUE(matches_reference(net, {y})) << "seed " << seed;
  }
}

/// Most weights are small, as trained ones are, so that only some pairs could saturate.
TEST(IntegerDense, IsExactWherePairsOfProductsWouldSaturate) {
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    Net net(seed);
    Random& random = net.random;
    const auto rows = seed % 25 == 0 ? 401 : random.pick<Index>({1, 2, 3, 9, 23});
    const auto depth = random.pick<Index>({67, 128, 554});
    const Index columns = (17 << 10) / depth + random.between(0, 200);
    const Element x{random.pick({DType::Int8, DType::UInt8})};
    const Element w{random.pick({DType::Int8, DType::UInt8})};
    std::vector<Index> weights(depth * columns);
    for (Index& weight : weights) weight = random.between(-64, 64);
    for (Index i = 0; i < depth * columns / 1000; ++i) {
      const Index at = random.between(0, (depth - 1) * columns - 1);
      weights[at] = random.pick({-128, -65, -64, 64, 65, 127});
      weights[at + columns] = random.chance(0.5) ? weights[at] : weights[at] > 0 ? 64 : -64;
    }
    for (Index& weight : weights) weight += w.dtype == DType::UInt8 ? 128 : 0;
    std::vector<Index> inputs(rows * depth);
    for (Index& input : inputs) input = (random.chance(0.8) ? 255 : random.between(0, 255)) + lowest_of(x.dtype);
    const ValueId sums =
        net.add(IntegerMatMul{}, {net.input(tensor_of_ints(x.dtype, {rows, depth}, inputs)),
                                  net.constant(tensor_of_ints(w.dtype, {depth, columns}, weights)),
                                  random.chance(0.7) ? net.input({}, x) : kNoValue,
                                  random.chance(0.7) ? net.weights({random.pick<Index>({1, columns})}, w) : kNoValue});
    ASSERT_TRUE(matches_reference(net, {sums})) << "seed " << seed;
    ValueId y = net.add(Cast{}, {sums});
    for (const Binary::Kind kind : {Mul, Add, Add})
      y = binary(net, kind, y, net.input(random.pick<Shape>({{}, {columns}, {columns}, {rows, 1}, {rows, columns}})));
    ASSERT_TRUE(matches_reference(net, {y}, {.of_largest = 0})) << "seed " << seed;
    for_each_isa([&](std::string_view isa) {
      if (isa == "avx2" || isa == "avx512") {
        EXPECT_EQ(steps_of(net, {y}), "paired integer gemm") << "seed " << seed;
      }
    });
  }
}

TEST(DynamicScaling, MatchesReference) {
  for (const Index size : {0, 5, 70001}) {
    for (const auto& [lo, hi] : {std::pair{-3, 1}, {1, 2}, {-2, -1}, {0, 0}}) {
      for (const bool spoilt : {false, true}) {
        Net net;
        Tensor x = net.random.reals({size}, lo, hi);
        if (spoilt && size > 0) x.values<float>()[size / 2] = std::nanf("");
        EXPECT_TRUE(matches_reference(net, net.add_many(DynamicScaling{}, {net.input(x)}, 2), {.of_largest = 0}));
      }
    }
  }
}

}  // namespace
}  // namespace ulna::test
