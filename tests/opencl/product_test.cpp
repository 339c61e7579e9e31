// Convolutions and matrix products on OpenCL.
#include "backends/opencl/choice.hpp"
#include "backends/opencl/driver/lowered_limits.hpp"
#include "graph/ops/quantize.hpp"
#include "opencl/support.hpp"
#include "support/products.hpp"

namespace ulna::test {
namespace {

using opencl::Profile;
using OpenClProduct = OpenCl;

/// Each seed takes one profile and one of the tiles, so a long run meets them all.
void check_random(std::uint64_t few, RandomProduct (*make)(Net&)) {
  for (std::uint64_t seed = 0; seed < seed_count(few); ++seed) {
    Net net(seed, arithmetic_for(seed));
    auto [y, tolerance] = make(net);
    tolerance.steps = 0;
    const opencl::ForcedAlternative forced(static_cast<int>(net.random.between(0, 1000)));
    const Profile profile = seed % 3 == 2 ? Profile::Mobile : Profile::Desktop;
    ASSERT_TRUE(opencl_matches(net, {y}, tolerance, {.profile = profile})) << "seed " << seed;
  }
}

TEST_F(OpenClProduct, RandomConvolutions) { check_random(9, random_conv); }

TEST_F(OpenClProduct, RandomTransposedConvolutions) {
  check_random(4, [](Net& net) { return random_conv_transpose(net, true); });
}

TEST_F(OpenClProduct, RandomMatrixProducts) { check_random(6, random_matmul); }

/// A half is off by up to 2^-11, and these errors add up like noise.
constexpr Tolerance kHalves = {.of_largest = 2e-3};

TEST_F(OpenClProduct, TilesTakeRaggedEdges) {
  for (int number = 0; number < static_cast<int>(seed_count(3)); ++number) {
    const Types types = number % 3 == 2 ? Types::Int8PerChannel : Types::Floats;
    const Precision precision = number % 3 == 1 ? Precision::Float16 : Precision::Float32;
    Net net(number);
    const ProductShapes shapes{{2, 9, 8, 48}, {140, 3, 1, 48}, 0, 140, 144};
    const ValueId y = add_product(net, Conv{.window = {.padding = Padding::SameUpper}}, types, shapes, true);
    const Tolerance halves = {.of_largest = 0, .absolute = 2e-3 * std::sqrt(144.0)};
    const opencl::ForcedAlternative forced(number / 3);
    ASSERT_TRUE(opencl_matches(net, {y}, precision == Precision::Float16 ? halves : tolerance_for(shapes),
                               {.profile = Profile::Desktop, .precision = precision}))
        << "alternative " << number / 3;
  }
}

TEST_F(OpenClProduct, DepthwisePatchesTakeRaggedEdges) {
  for (int number = 0; number < static_cast<int>(seed_count(3)); ++number) {
    Net net(number);
    const Index stride = 1 + number % 2;
    const Window window = {.strides = {stride, stride}, .padding = Padding::SameUpper};
    const ValueId y = conv(net, net.input({2, 13, 11, 24}), 24, 3, window, 24);
    const opencl::ForcedAlternative forced(number);
    ASSERT_TRUE(opencl_matches(net, {y}, {}, {.profile = Profile::Desktop})) << "alternative " << number;
  }
}

TEST_F(OpenClProduct, WinogradServesLargeLayers) {
  const opencl::LoweredLimits limits({.compute_units = 1});
  const struct {
    Shape x;
    Index channels;
    const char* step;
  } cases[] = {{{2, 15, 16, 62}, 66, "winograd 4x4"}, {{32, 2, 2, 144}, 147, "winograd 2x2"}};
  for (const auto& c : cases) {
    Net net;
    const ValueId product = conv(net, net.input(c.x), c.channels, 3);
    const ValueId y = net.add(kRelu, {binary(net, Binary::Kind::Add, product, net.input(net.type(product).shape))});
    EXPECT_EQ(opencl_steps(net, {y}), c.step);
    EXPECT_TRUE(opencl_matches(net, {y}, {}, {.profile = Profile::Desktop})) << c.step;
  }
}

TEST_F(OpenClProduct, ReadsAPictureWithItsChannelsFirst) {
  Net net;
  const ValueId x = net.add(to_channels_last(4), {net.input({2, 3, 17, 19})});
  const ValueId y = conv(net, x, 16, 3, {.strides = {2, 2}, .padding = Padding::SameUpper});
  EXPECT_EQ(opencl_steps(net, {y}), "gemm");
  EXPECT_TRUE(opencl_matches(net, {y}, {}, {.profile = Profile::Desktop}));
}

TEST_F(OpenClProduct, ASmallDepthwiseLayerJoinsTheNextPointwiseOne) {
  for (std::uint64_t seed = 0; seed < seed_count(2); ++seed) {
    Net net(seed);
    const Index stride = net.random.between(1, 2);
    const Window window = {.strides = {stride, stride},
                           .padding = net.random.pick({Padding::SameUpper, Padding::Explicit})};
    const ValueId middle =
        net.add(kRelu, {conv(net, net.input({2, 7, 6, 24}), 24, net.random.between(2, 3), window, 24)});
    const ValueId y = conv(net, middle, net.random.pick({7, 40}));
    EXPECT_EQ(opencl_steps(net, {y}), "depthwise gemm");
    const opencl::ForcedAlternative forced(static_cast<int>(seed / 2));
    const Precision precision = seed % 2 == 0 ? Precision::Float32 : Precision::Float16;
    ASSERT_TRUE(opencl_matches(net, {y}, seed % 2 == 0 ? Tolerance{} : kHalves,
                               {.profile = Profile::Desktop, .precision = precision}))
        << "seed " << seed;
  }
}

TEST_F(OpenClProduct, KeepsHalvesBetweenConvolutions) {
  Net net;
  const ValueId x = net.add(kRelu, {conv(net, net.input({1, 9, 7, 16}), 32)});
  const ValueId middle = conv(net, x, 32, 3, {.padding = Padding::SameUpper}, 32);
  const ValueId y = binary(net, Binary::Kind::Add, conv(net, middle, 32), x);
  EXPECT_TRUE(opencl_matches(net, {y}, kHalves, {.profile = Profile::Mobile, .precision = Precision::Float16}));
}

TEST_F(OpenClProduct, IntegerProductsAreExact) {
  Net net;
  const auto bytes = [&](DType dtype, const Shape& shape) { return net.random.tensor(net.random.bytes(dtype), shape); };
  const ValueId x = net.input(bytes(DType::UInt8, {2, 5, 7, 37}));
  const ValueId x_zero = net.input(bytes(DType::UInt8, {}));
  const ValueId w_zero = net.constant(bytes(DType::Int8, {9}));
  const IntegerConv op{{.window = {.padding = Padding::SameUpper}}};
  EXPECT_TRUE(opencl_matches(net,
                             {net.add(IntegerMatMul{}, {x, net.constant(bytes(DType::Int8, {37, 9})), x_zero, w_zero}),
                              net.add(op, {x, net.constant(bytes(DType::Int8, {9, 3, 2, 37})), x_zero, w_zero})},
                             {}, {.profile = Profile::Desktop}));
}

TEST_F(OpenClProduct, ObeysASmallDevice) {
  const opencl::LoweredLimits limits({.largest_group = 16, .local_memory = 1024});
  Net net;
  EXPECT_TRUE(opencl_matches(net, {conv(net, net.input({1, 20, 20, 8}), 64)}));
}

}  // namespace
}  // namespace ulna::test
