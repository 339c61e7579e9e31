// Elementwise nodes, pools, resizes, reductions and movement against the reference, over odd shapes.
#include <limits>

#include "graph/ops/norm.hpp"
#include "support/layers.hpp"

namespace ulna::test {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Shape random_shape(Random& random, int least_rank = 0) {
  Shape shape;
  for (Index axis = random.between(least_rank, 4); axis > 1; --axis) shape.push_back(random.pick({1, 2, 3, 7, 12}));
  if (!shape.empty() || least_rank > 0 || random.chance(0.5)) shape.push_back(random.pick({1, 3, 8, 17, 64, 131}));
  return shape;
}

Element floats_or_bytes(Random& random) {
  return random.chance(0.5) ? Element{} : random.bytes(random.pick({DType::Int8, DType::UInt8}));
}

/// Bytes of the same dtype with another scale, or floats.
Element rescaled(Random& random, const Element& like, double range) {
  return like.quant ? random.bytes(like.dtype, range) : like;
}

TEST(Unary, IsAccurateFromTinyToHuge) {
  using enum Unary::Kind;
  std::vector<double> values = {0, -0.0, kInfinity, -kInfinity, std::nan(""), 0.5, 1.5, 2.5, -0.5, 88, 88.7, -80};
  for (int step = 0; step < 1100; ++step) {
    for (const double sign : {-1, 1}) values.push_back(sign * 1e-12 * std::pow(1.05, step));
  }
  const Tensor input = tensor_of_reals(DType::Float32, {std::ssize(values)}, values);
  for (const Unary::Kind kind :
       {Abs,  Neg, Square,  Ceil, Floor,       Round,     Sqrt,      Rsqrt, Reciprocal, Exp,  Log,
        Tanh, Erf, Sigmoid, Silu, HardSigmoid, HardSwish, LeakyRelu, Elu,   Softplus,   Gelu, GeluTanh}) {
    Net net;
    const Model model = net.model({net.add(Unary{kind, 0.3F, 0.4F}, {net.input(input)})});
    const Tensor want = run_reference(model, net.inputs)[0];
    // These cross or near 0 as a difference of larger numbers, so their error is absolute there.
    const bool cancels = kind == Gelu || kind == GeluTanh || kind == HardSigmoid || kind == HardSwish;
    for_each_isa([&](std::string_view isa) {
      const Tensor got = Runner(compile(model, {.fallback = false})).run(net.inputs)[0];
      for (std::size_t i = 0; i < values.size(); ++i) {
        const float a = got.values<float>()[i];
        const float b = want.values<float>()[i];
        const double room = 1e-6 * std::abs(b) + (cancels ? 3e-7 * std::min(std::abs(values[i]), 3.0) : 1e-35);
        ASSERT_TRUE(a == b || (std::isfinite(b) && std::abs(a - b) <= room) || (std::isnan(a) && std::isnan(b)))
            << isa << ": kind " << static_cast<int>(kind) << " of " << values[i] << " is " << a << ", want " << b;
      }
    });
  }
}

TEST(Unary, OnBytesIsTheReferenceExactly) {
  for (const Arithmetic arithmetic : {Arithmetic::Onnx, Arithmetic::Tflite}) {
    Net net(1, arithmetic);
    const ValueId x = net.input({3, 301}, net.random.bytes(DType::Int8, 4));
    const ValueId swish = net.add(Unary{Unary::Kind::HardSwish}, {x}, net.random.bytes(DType::Int8, 4));
    const ValueId requantized = net.add(Convert{}, {x}, net.random.bytes(DType::UInt8, 3));
    EXPECT_TRUE(matches_reference(net, {swish, requantized, net.add(kRelu, {x})}, {.steps = 0}));
  }
}

TEST(Convert, RoundsTiesToEvenAndSaturates) {
  Net net;
  std::vector<double> values = {1e30, -1e30, kInfinity, -kInfinity, std::nan("")};
  for (int i = -600; i < 600; ++i) values.push_back(i * 0.125);
  const ValueId x = net.input(tensor_of_reals(DType::Float32, {std::ssize(values)}, values));
  const ValueId as_int8 = net.add(Convert{}, {x}, {DType::Int8, per_tensor(0.25F, -3)});
  const ValueId as_uint8 = net.add(Convert{}, {x}, {DType::UInt8, per_tensor(0.75F, 101)});
  EXPECT_TRUE(
      matches_reference(net, {as_int8, as_uint8, net.add(Convert{}, {as_uint8})}, {.of_largest = 0, .steps = 0}));
}

TEST(Binary, MatchesReferenceUnderAnyBroadcast) {
  using enum Binary::Kind;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    Net net(seed);
    Random& random = net.random;
    const Shape full = random_shape(random);
    const Element element = floats_or_bytes(random);
    const auto operand = [&] {
      Shape shape = full.slice(random.chance(0.7) ? 0 : random.between(0, full.size()), full.size());
      const double share = random.pick({0.0, 0.4});
      for (Index& dim : shape) dim = random.chance(share) ? 1 : dim;
      return net.input(shape, rescaled(random, element, 1));
    };
    const Binary op{random.pick({Add, Sub, Mul, Max, Min, SquaredDifference, PRelu, element.quant ? Add : Div})};
    ValueId y = net.add(op, {operand(), operand()}, rescaled(random, element, 2));
    if (random.chance(0.3)) y = net.add(kRelu, {y});
    ASSERT_TRUE(matches_reference(net, {y})) << "seed " << seed;
  }
}

TEST(Binary, PassesNanOn) {
  using enum Binary::Kind;
  Net net;
  const ValueId a = net.input(tensor_of_reals(DType::Float32, {3}, std::array{std::nan(""), 1.0, -kInfinity}));
  const ValueId b = net.input(tensor_of_reals(DType::Float32, {3}, std::array{1.0, std::nan(""), 2.0}));
  EXPECT_TRUE(matches_reference(
      net, {binary(net, Max, a, b), binary(net, Min, a, b), net.add(kRelu, {binary(net, Add, a, b)})}));
}

TEST(Pool, MatchesReference) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Net net(seed);
    Random& random = net.random;
    Pool pool{.kind = random.pick({Pool::Kind::Max, Pool::Kind::Average}), .count_padding = random.chance(0.5)};
    for (Index axis = random.pick({1, 2, 2, 3}); axis > 0; --axis) pool.kernel.push_back(random.between(1, 3));
    Shape input;
    pool.window = random_window(random, pool.kernel, input, pool.kernel.size() == 3 ? 4 : 17);
    pool.window.ceil_mode = random.chance(0.3);
    const Element element = floats_or_bytes(random);
    const ValueId x = net.input(channels_last(random.between(1, 2), input, random.pick({1, 5, 32, 77, 140})), element);
    ASSERT_TRUE(matches_reference(
        net, {net.add(pool, {x}, pool.kind == Pool::Kind::Max ? element : rescaled(random, element, 1))}))
        << "seed " << seed;
  }
}

TEST(Pool, TakesWholeLinesOfShortPixels) {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    Net net(seed);
    Random& random = net.random;
    Pool pool{.kind = random.pick({Pool::Kind::Max, Pool::Kind::Average}),
              .kernel = {random.between(1, 9), random.between(1, 9)},
              .count_padding = random.chance(0.5)};
    Shape input;
    pool.window = random_window(random, pool.kernel, input, random.pick({1, 60}));
    pool.window.ceil_mode = random.chance(0.3);
    const Element element = pool.kind == Pool::Kind::Max ? floats_or_bytes(random) : Element{};
    ValueId x = net.input(channels_last(2, input, random.pick({2, 3, 8, 12, 28})), element);
    if (random.chance(0.2)) x = slice(net, x, 3, 0, -1);
    ValueId y = net.add(pool, {x}, element);
    if (random.chance(0.3)) y = net.add(Concat{3}, {y, net.input(net.type(y).shape, element)}, element);
    ASSERT_TRUE(matches_reference(net, {y})) << "seed " << seed;
  }
}

TEST(Binary, TakesAFewOfManyRowsColumns) {
  for (const Index columns : {1, 2, 7, 8}) {
    Net net;
    const ValueId x = net.input({301, 2 * columns});
    const ValueId a = binary(net, Binary::Kind::Mul, slice(net, x, 1, 0, columns), net.weights({columns}));
    const ValueId b = binary(net, Binary::Kind::Sub, slice(net, x, 1, columns, 2 * columns), a);
    EXPECT_TRUE(matches_reference(net, {net.add(Concat{1}, {a, b})})) << columns;
  }
}

TEST(Resize, MatchesReference) {
  using enum Resize::Coordinates;
  for (std::uint64_t seed = 0; seed < 150; ++seed) {
    Net net(seed);
    Random& random = net.random;
    const Resize resize{
        .mode = random.pick({Resize::Mode::Nearest, Resize::Mode::Linear, Resize::Mode::Linear, Resize::Mode::Cubic}),
        .coordinates = random.pick({HalfPixel, AlignCorners, Asymmetric, PytorchHalfPixel}),
        .antialias = random.chance(0.2)};
    const Shape shape = random_shape(random, 1);
    Shape sizes = shape;
    for (Index& size : sizes) size = random.chance(0.5) ? size : random.between(1, 2 * size + 1);
    const ValueId x = net.input(shape, floats_or_bytes(random));
    ASSERT_TRUE(matches_reference(net, {net.add(resize, {x, kNoValue, kNoValue, net.ints(sizes)})})) << "seed " << seed;
  }
}

TEST(Reduce, MatchesReferenceOverAnyAxes) {
  using enum Reduce::Kind;
  for (std::uint64_t seed = 0; seed < 250; ++seed) {
    Net net(seed);
    Random& random = net.random;
    const Shape shape = random_shape(random);
    Ints axes;
    for (int axis = 0; axis < shape.size(); ++axis) {
      if (random.chance(0.5)) axes.push_back(axis);
    }
    const Element element = floats_or_bytes(random);
    const Reduce reduce{random.pick({Sum, Mean, Mean, Max, Min, element.quant ? Sum : Product}), random.chance(0.5)};
    // Sums that cancel, and products that vanish, would say nothing at a tolerance relative to the result.
    const ValueId x = element.quant ? net.input(shape, element) : net.input(random.reals(shape, 0.99, 1.01));
    const ValueId y = net.add(reduce, {x, net.ints(axes)}, rescaled(random, element, reduce.kind == Sum ? 30 : 1));
    ASSERT_TRUE(matches_reference(net, {y})) << "seed " << seed;
  }
}

TEST(Reduce, KeepsALongSumAccurate) {
  Net net;
  const ValueId x = net.input(net.random.reals({1 << 20, 2}, 1, 2));
  EXPECT_TRUE(
      matches_reference(net, {net.add(Reduce{}, {x, net.ints({0})}), net.add(Reduce{}, {x})}, {.of_largest = 2e-6}));
}

TEST(Softmax, MatchesReferenceFarFromZero) {
  for (std::uint64_t seed = 0; seed < 120; ++seed) {
    Net net(seed);
    Random& random = net.random;
    const Shape shape = random_shape(random, 1);
    const Softmax softmax{random.between(0, shape.size() - 1), random.pick({1.F, 0.5F}), random.chance(0.3)};
    const double centre = random.pick({0, 1000, -1000});
    const Element probabilities{DType::Int8, softmax.log ? per_tensor(1 / 16.F, 127) : per_tensor(1 / 256.F, -128)};
    const ValueId y = random.chance(0.6)
                          ? net.add(softmax, {net.input(random.reals(shape, centre - 60, centre + 60))})
                          : net.add(softmax, {net.input(shape, random.bytes(DType::Int8, 6))}, probabilities);
    ASSERT_TRUE(matches_reference(net, {y})) << "seed " << seed;
  }
}

TEST(Norm, MatchesReferenceFarFromZero) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    Net net(seed);
    Random& random = net.random;
    const Shape shape = random_shape(random, 1);
    const Norm norm{random.pick({Norm::Kind::Layer, Norm::Kind::Rms}), random.between(0, shape.size() - 1)};
    const double centre = random.pick({0, 10000});
    const auto operand = [&] {
      return random.chance(0.7) ? net.weights(shape.slice(norm.axis, shape.size())) : kNoValue;
    };
    ASSERT_TRUE(matches_reference(
        net, {net.add(norm, {net.input(random.reals(shape, centre - 1, centre + 1)), operand(), operand()})}))
        << "seed " << seed;
  }
}

/// The runtime makes its own copies on every backend, so these are held to the reference kernels directly: by a twin
/// on a constant, which is folded.
TEST(Movement, MatchesReference) {
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    Net net(seed);
    Random& random = net.random;
    Shape shape = random_shape(random, 1);
    const int rank = shape.size();
    const auto per_axis = [&](const auto& make) {
      Ints values;
      for (const Index size : shape) values.push_back(make(size));
      return values;
    };
    Op op;
    Builder::Inputs operands;
    const Element element{random.pick({DType::Float32, DType::Float32, DType::Int8, DType::Int16, DType::Int64})};
    const Index choice = random.between(0, 6);
    if (choice == 0) {
      op = Transpose{random.permutation(rank)};
    } else if (choice == 1) {
      using enum Pad::Mode;
      op = Pad{random.pick({Constant, Constant, Reflect, Symmetric, Edge, Wrap})};
      const auto amount = [&](Index size) { return random.chance(0.4) ? 0 : random.between(size > 2 ? -1 : 0, 3); };
      Ints amounts = per_axis(amount);
      amounts.append(per_axis(amount));
      operands = {net.ints(amounts), random.chance(0.5) ? net.weights({}, element) : kNoValue};
    } else if (choice == 2) {
      op = Slice{};
      const Ints steps = per_axis([&](Index) { return random.pick({1, 1, 1, 2, -1, -3}); });
      const Ints starts =
          per_axis([&](Index size) { return random.chance(0.5) ? 0 : random.between(-size, size - 1); });
      Ints ends = steps;
      for (Index& end : ends) end *= 1000;
      operands = {net.ints(starts), net.ints(ends), kNoValue, net.ints(steps)};
    } else if (choice == 3) {
      op = Tile{};
      operands = {net.ints(per_axis([&](Index) { return random.between(1, 2); }))};
    } else if (choice == 4) {
      op = Expand{};
      operands = {net.ints(shape)};
      shape = per_axis([&](Index size) { return random.chance(0.5) ? 1 : size; });
    } else if (choice == 5) {
      const Index axis = random.between(0, rank - 1);
      op = Concat{axis};
      Shape other = shape;
      other[axis] = random.between(0, 4);
      operands = {net.weights(other, element)};
    } else {
      op = DepthToSpace{random.between(1, 3), random.chance(0.5), random.chance(0.5)};
      shape = {2, 6, 12, 36};
    }
    const Tensor values = random.tensor(element, shape);
    operands.insert(operands.begin(), net.input(values));
    const ValueId run = net.add(op, operands);
    operands[0] = net.constant(values);
    const Model model = net.model({run, net.add(op, operands)});
    for (const int threads : {1, 3}) {
      const std::vector<Tensor> both = Runner(compile(model, {.fallback = false, .threads = threads})).run(net.inputs);
      ASSERT_TRUE(is_close(both[0], both[1], {.of_largest = 0})) << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace ulna::test
