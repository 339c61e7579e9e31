// TFLite's integer kernels for binary operators and softmax give the reference's bytes on OpenCL.
#include <numeric>

#include "opencl/support.hpp"

namespace ulna::test {
namespace {

using enum DType;
using Kind = Binary::Kind;
using OpenClFixedPoint = OpenCl;

constexpr Tolerance kSameBytes = {.steps = 0};
constexpr OnDevice kDesktop = {.profile = opencl::Profile::Desktop};

/// It spans about +-`range`, with any zero point.
Element any_element(Random& random, DType dtype, double range) {
  if (dtype != Int16) return random.bytes(dtype, range);
  const auto zero_point = static_cast<int>(random.pick({Index{0}, random.between(-32768, 32767)}));
  return {dtype, per_tensor(static_cast<float>(random.real(0.5, 1) * range / 32768), zero_point)};
}

/// All 256 bytes, or as many words with the ends and the zero point among them.
ValueId sweep(Net& net, const Element& element, const Shape& shape) {
  std::vector<Index> values(256);
  std::iota(values.begin(), values.end(), lowest_of(element.dtype));
  if (element.dtype == Int16) {
    for (Index& value : std::span(values).subspan(1)) value = net.random.between(-32768, 32767);
    values[1] = 32767;
    values[2] = element.quant->zero_point();
  }
  return net.input(tensor_of_ints(element.dtype, shape, values), element);
}

void check_pairs(Kind kind, DType dtype, Arithmetic arithmetic, std::uint64_t seed) {
  Net net(seed, arithmetic);
  std::vector<ValueId> outputs;
  // A narrow output takes a factor above 1.
  for (const double range : {3.0, 1.0, seed_count(1) > 1 ? 1e-6 : 0.3}) {
    const ValueId a = sweep(net, any_element(net.random, dtype, 1), {256, 1});
    const ValueId b = sweep(net, any_element(net.random, dtype, net.random.real(0.3, 2)), {256});
    const Binary op{kind, range == 1 && kind < Kind::Equal ? Interval{-0.2F, 0.6F} : Interval{}};
    outputs.push_back(net.add(op, {a, b}, op.compares() ? Element{Bool} : any_element(net.random, dtype, range)));
  }
  EXPECT_TRUE(opencl_matches(net, outputs, kSameBytes, kDesktop))
      << "kind " << static_cast<int>(kind) << " on " << name_of(dtype) << ", seed " << seed;
}

TEST_F(OpenClFixedPoint, BinaryKindsMatchOnEveryPair) {
  constexpr std::array kKinds = {Kind::Add,   Kind::Sub,  Kind::Mul,  Kind::Div, Kind::SquaredDifference,
                                 Kind::PRelu, Kind::Less, Kind::Equal};
  constexpr std::array kTypes = {Int8, UInt8, Int16};
  for (std::uint64_t seed = 0; seed < seed_count(kKinds.size()); ++seed)
    check_pairs(kKinds[seed % kKinds.size()], kTypes[seed % kTypes.size()], Arithmetic::Tflite, seed);
}

TEST_F(OpenClFixedPoint, OnnxAddsAndMultipliesRealsExactly) {
  for (std::uint64_t seed = 0; seed < seed_count(1); ++seed)
    check_pairs(seed % 2 == 0 ? Kind::Add : Kind::Mul, UInt8, Arithmetic::Onnx, seed);
}

TEST_F(OpenClFixedPoint, AChainIsOneLaunch) {
  Net net(1, Arithmetic::Tflite);
  const auto bytes = [&](const Shape& shape) { return net.input(shape, net.random.bytes(Int8)); };
  ValueId y = bytes({9, 40});
  for (const Kind kind : {Kind::Add, Kind::Mul, Kind::Sub})
    y = net.add(Binary{kind}, {bytes({40}), y}, net.random.bytes(Int8, 2));
  EXPECT_EQ(opencl_steps(net, {y}), "map");
  EXPECT_TRUE(opencl_matches(net, {y}, kSameBytes, kDesktop));
}

TEST_F(OpenClFixedPoint, SoftmaxMatchesAtAnyScale) {
  const struct {
    DType x;
    Element y;
    bool log = false;
  } cases[] = {
      {Int8, {Int8, per_tensor(0x1p-8F, -128)}}, {Int8, {Int8, per_tensor(0x1p-4F, 127)}, true},
      {Int16, {Int16, per_tensor(0x1p-15F, 0)}}, {Int8, {Int16, per_tensor(0x1p-16F, -32768)}},
      {UInt8, {UInt8, per_tensor(0x1p-8F, 0)}},  {UInt8, {UInt8, per_tensor(0x1p-4F, 255)}, true},
  };
  const Shape shapes[] = {{500, 13}, {300, 37}, {2, 6000}, {3, 21, 8}, {2, 9000}};
  for (std::uint64_t seed = 0; seed < seed_count(3); ++seed) {
    const auto& c = cases[seed % std::size(cases)];
    Net net(seed, Arithmetic::Tflite);
    const Shape& shape = shapes[seed % std::size(shapes)];
    std::vector<ValueId> outputs;
    for (const double range : {0.01, 1.0, 5.0, 20.0, 3000.0}) {
      const Element x = any_element(net.random, c.x, range);
      outputs.push_back(net.add(Softmax{.axis = 1, .beta = 0.7F, .log = c.log}, {net.input(shape, x)}, c.y));
    }
    EXPECT_TRUE(opencl_matches(net, outputs, kSameBytes, kDesktop)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace ulna::test
