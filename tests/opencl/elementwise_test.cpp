// Elementwise nodes on OpenCL, alone and as followers.
#include <limits>

#include "opencl/support.hpp"

namespace ulna::test {
namespace {

using OpenClElementwise = OpenCl;
using Kind = Binary::Kind;

/// The kernel is the same in both profiles.
constexpr OnDevice kDesktop = {.profile = opencl::Profile::Desktop};
constexpr Tolerance kEachValue = {.of_largest = 0, .relative = 4e-6, .absolute = 1e-7};

/// The kinds from `first` to `last`: every `step`th by default, and all in a long run.
template <class Enum>
std::vector<Enum> some_kinds(Enum first, Enum last, int step) {
  std::vector<Enum> kinds;
  for (int kind = static_cast<int>(first); kind <= static_cast<int>(last); kind += seed_count(1) > 1 ? 1 : step)
    kinds.push_back(static_cast<Enum>(kind));
  return kinds;
}

Tensor awkward_reals() {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const std::vector<double> values = {0,   -0.0, 0.5, -0.5, 1,    -1,        1.5,        2.5,
                                      0.3, -7.3, 30,  -30,  1e-3, kInfinity, -kInfinity, std::nan("")};
  return tensor_of_reals(DType::Float32, {std::ssize(values)}, values);
}

TEST_F(OpenClElementwise, UnaryKindsMatchOnAwkwardValues) {
  for (const Unary::Kind kind : some_kinds(Unary::Kind::Ceil, Unary::Kind::IsInf, 4)) {
    Net net;
    const ValueId y = net.add(Unary{kind, 0.2F, 0.4F}, {net.input(awkward_reals())});
    EXPECT_TRUE(opencl_matches(net, {y}, kEachValue, kDesktop)) << static_cast<int>(kind);
  }
}

TEST_F(OpenClElementwise, BinaryKindsMatchOnEveryPairOfAwkwardValues) {
  for (const Kind kind : some_kinds(Kind::Add, Kind::GreaterEqual, 4)) {
    if (kind >= Kind::And && kind <= Kind::ShiftRight) continue;
    Net net;
    const ValueId y = binary(net, kind, net.input(awkward_reals().reshaped({16, 1})), net.input(awkward_reals()));
    EXPECT_TRUE(opencl_matches(net, {y}, kEachValue, kDesktop)) << static_cast<int>(kind);
  }
}

TEST_F(OpenClElementwise, IntegersWrapAndRoundAsTheReferenceDoes) {
  for (const Kind kind : some_kinds(Kind::Sub, Kind::GreaterEqual, 4)) {
    if (kind == Kind::Pow || kind == Kind::Atan2) continue;
    Net net(static_cast<int>(kind));
    const DType dtype = net.random.pick({DType::Int8, DType::UInt16, DType::Int32, DType::UInt32, DType::Int64});
    const std::vector<Index> values = {
        lowest_of(dtype) | (is_signed_integer(dtype) ? 0 : 2), highest_of(dtype), -1, 1, 3, -7, 64, 31};
    const ValueId y = binary(net, kind, net.input(tensor_of_ints(dtype, {8, 1}, values)),
                             net.input(tensor_of_ints(dtype, {8}, values)));
    EXPECT_TRUE(opencl_matches(net, {y}, {}, kDesktop)) << static_cast<int>(kind) << " on " << name_of(dtype);
  }
}

TEST_F(OpenClElementwise, DividingAnIntegerByZeroIsAnError) {
  Net net;
  const auto ints = [&](const std::vector<Index>& values) {
    return net.input(tensor_of_ints(DType::Int32, {3}, values));
  };
  const ValueId a = ints({1, 2, 3});
  Runner runner(compile(net.model({binary(net, Kind::Div, a, ints({1, 0, 1}))}), opencl_options()));
  EXPECT_NE(error_of([&] { runner.run(net.inputs); }).find("an integer is divided by zero"), std::string::npos);
  EXPECT_EQ(runner.run({net.inputs[0], net.inputs[0]})[0].values<std::int32_t>()[2], 1);
}

TEST_F(OpenClElementwise, CastsSaturateAndRound) {
  Net net;
  const ValueId x = net.input(awkward_reals());
  const auto cast = [&](ValueId from, DType to) { return net.add(Cast{to}, {from}); };
  const std::vector<ValueId> outputs = {cast(cast(x, DType::UInt8), DType::Int64),
                                        cast(cast(x, DType::BFloat16), DType::Float16),
                                        cast(cast(x, DType::Bool), DType::Float32)};
  EXPECT_TRUE(opencl_matches(net, outputs, {.of_largest = 0}, kDesktop));
}

TEST_F(OpenClElementwise, QuantisingRoundsTiesAsTheFormatDoes) {
  for (const Arithmetic arithmetic : {Arithmetic::Onnx, Arithmetic::Tflite}) {
    Net net(1, arithmetic);
    std::vector<double> ties;
    for (int i = -140; i < 140; ++i) ties.push_back((static_cast<float>(i) + 0.5F) * 0.37F);
    const ValueId x = net.input(tensor_of_reals(DType::Float32, {280}, ties));
    const ValueId bytes = net.add(Convert{}, {x}, {DType::Int8, per_tensor(0.37F, 3)});
    const ValueId y = net.add(Unary{Unary::Kind::HardSwish}, {bytes}, {DType::Int8, per_tensor(0.2F, -100)});
    EXPECT_TRUE(opencl_matches(net, {bytes, y}, {.steps = 0}, kDesktop));
  }
}

TEST_F(OpenClElementwise, OperandsBroadcastAlongAnyAxes) {
  for (std::uint64_t seed = 0; seed < seed_count(4); ++seed) {
    Net net(seed);
    Shape shape;
    for (Index i = net.random.between(0, 5); i >= 0; --i) shape.push_back(net.random.pick({1, 2, 3, 4, 8}));
    const auto operand = [&](const Element& element) {
      Shape part = shape.slice(net.random.between(0, 1), shape.size());
      for (Index& size : part) size = net.random.chance(0.5) ? size : 1;
      return net.input(part, element);
    };
    ValueId y = binary(net, Kind::Sub, operand({}), net.input(shape));
    y = binary(net, Kind::Mul, y, operand({}));
    y = net.add(Select{}, {operand({DType::Bool}), operand({}), y});
    ASSERT_TRUE(opencl_matches(net, {y}, {}, kDesktop)) << "seed " << seed;
  }
}

TEST_F(OpenClElementwise, FollowersJoinTheirProducerUnlessOthersReadTheValue) {
  Net net;
  const ValueId product = conv(net, net.input({2, 5, 3, 8}), 12);
  const ValueId gated = binary(net, Kind::Mul, net.add(Unary{Unary::Kind::Tanh}, {product}), net.input({2, 1, 1, 12}));
  const ValueId y = net.add(kRelu, {binary(net, Kind::Sub, net.input({2, 5, 3, 12}), gated)});
  EXPECT_EQ(opencl_steps(net, {y}), "gemm");
  EXPECT_EQ(opencl_steps(net, {product, y}), "gemm, map");
  EXPECT_TRUE(opencl_matches(net, {y}, {}, kDesktop));
}

TEST_F(OpenClElementwise, ALongChainStaysWithinTheLimitOnArguments) {
  Net net;
  ValueId y = net.input({2, 3, 2, 4});
  for (int i = 0; i < 24; ++i) y = binary(net, Kind::Sub, net.input({2, 1, 2, 4}), y);
  EXPECT_TRUE(opencl_matches(net, {y}, {}, kDesktop));
}

}  // namespace
}  // namespace ulna::test
