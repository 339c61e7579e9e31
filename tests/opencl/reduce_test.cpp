#include <limits>

#include "opencl/support.hpp"

namespace ulna::test {
namespace {

using Kind = Reduce::Kind;
using enum DType;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
constexpr std::array kKinds = {Kind::Sum, Kind::Mean, Kind::Max, Kind::Min, Kind::Product, Kind::LogSumExp};

/// Floats near 1, whose product stays in range, and integers that use all their bits.
Tensor operand(Random& random, DType dtype, const Shape& shape) {
  if (is_float(dtype)) return random.reals(shape, 0.8, 1.25, dtype);
  std::vector<Index> values(element_count(shape));
  for (Index& value : values) {
    const auto bits = static_cast<std::uint64_t>(random.between(0, 0xffffffff)) << 32 | random.between(0, 0xffffffff);
    value = dtype == Bool ? Index{random.chance(0.8)} : static_cast<Index>(bits | 1);
  }
  return tensor_of_ints(dtype, shape, values);
}

Tolerance tolerance_for(DType dtype) {
  const double relative = dtype == Float64 ? 1e-13 : dtype == Float16 ? 1e-3 : dtype == BFloat16 ? 8e-3 : 2e-6;
  return {.of_largest = 0, .relative = relative};
}

class OpenClReduceOf : public OpenCl, public testing::WithParamInterface<DType> {};

TEST_P(OpenClReduceOf, MatchesReferenceInEveryKind) {
  const DType dtype = GetParam();
  for (const Kind kind : kKinds) {
    Net net;
    // Few rows of a large tensor, and many of a small one. Both take the same kernel.
    const ValueId y = net.add(Reduce{kind}, {net.input(operand(net.random, dtype, {3, 76})), net.ints({1})});
    const ValueId z = net.add(Reduce{kind}, {net.input(operand(net.random, dtype, {301, 4})), net.ints({-1})});
    EXPECT_TRUE(opencl_matches(net, {y, z}, tolerance_for(dtype))) << "kind " << static_cast<int>(kind);
  }
}

INSTANTIATE_TEST_SUITE_P(Types, OpenClReduceOf,
                         testing::Values(Float32, Float64, Float16, BFloat16, Int8, Int16, Int32, Int64, UInt8, UInt16,
                                         UInt32, UInt64, Bool),
                         [](const auto& each) { return std::string(name_of(each.param)); });

using OpenClReduce = OpenCl;

TEST_F(OpenClReduce, TakesAnyAxes) {
  const struct {
    const char* why;
    Shape shape;
    Ints axes;
    bool keep_dims = false;
  } cases[] = {
      {"a global average", {2, 7, 7, 200}, {1, 2}},
      {"ragged columns", {3, 50, 7}, {1}, true},
      {"ragged rows", {5, 1, 333}, {2}},
      {"every other axis", {3, 4, 5, 6, 8}, {0, 2, 4}},
      {"a last axis of one", {3, 9, 8, 1}, {1, 3}, true},
      {"no axis", {5, 7}, {}},
      {"a scalar", {}, {}},
      {"all of a long tensor, in parts", {700, 1004}, {0, 1}},
      {"long columns, in parts", {40001, 8}, {0}},
  };
  for (const auto& c : cases) {
    Net net;
    const ValueId x = net.input(net.random.reals(c.shape, 0, 1));
    const ValueId y = net.add(Reduce{Kind::Mean, c.keep_dims}, {x, net.ints(c.axes)});
    EXPECT_TRUE(opencl_matches(net, {y}, {.of_largest = 0, .relative = 3e-7})) << c.why;
  }
}

TEST_F(OpenClReduce, TreatsNanAndInfinityAsTheReferenceDoes) {
  const std::vector<std::array<double, 4>> rows = {{1, kNan, 2, 3},
                                                   {kNan, 1, 2, 3},
                                                   {1, 2, kInfinity, 3},
                                                   {1, -kInfinity, 2, 3},
                                                   {0, kInfinity, 1, 1},
                                                   {-kInfinity, -kInfinity, -kInfinity, -kInfinity},
                                                   {1e30, 1, -1e30, 0},
                                                   {1e30, 1e30, 1e-30, 1e-30},
                                                   {kInfinity, -kInfinity, 1, kInfinity}};
  Net net;
  const ValueId x = net.input(tensor_of_reals(Float32, {std::ssize(rows), 4}, {rows[0].data(), 4 * rows.size()}));
  std::vector<ValueId> outputs;
  for (const Kind kind : {Kind::Max, Kind::Min, Kind::Product, Kind::LogSumExp})
    outputs.push_back(net.add(Reduce{kind}, {x, net.ints({1})}));
  outputs.push_back(net.add(Reduce{Kind::Sum}, {slice(net, x, 0, 0, 6), net.ints({1})}));
  outputs.push_back(net.add(ArgReduce{.axis = 1}, {x}));
  EXPECT_TRUE(opencl_matches(net, outputs, tolerance_for(Float32)));
}

TEST_F(OpenClReduce, TakesQuantisedNumbers) {
  for (const auto& [arithmetic, dtype] : {std::pair{Arithmetic::Onnx, UInt8},
                                          {Arithmetic::Onnx, Int16},
                                          {Arithmetic::Tflite, Int8},
                                          {Arithmetic::Tflite, Int16}}) {
    for (const Kind kind : kKinds) {
      Net net(1, arithmetic);
      const float step = dtype == Int16 ? 0x1p-14F : 0x1p-6F;
      const std::int32_t zero_point = dtype == UInt8 ? 120 : -3;
      const ValueId x = net.input({5, 6, 12}, {dtype, per_tensor(step, zero_point)});
      const Element y{dtype, per_tensor(step * (kind == Kind::Sum ? 3.3F : 1.3F), zero_point + 5)};
      const bool is_fixed_point =
          arithmetic == Arithmetic::Tflite && (kind == Kind::Sum || kind == Kind::Mean || kind == Kind::Product);
      EXPECT_TRUE(
          opencl_matches(net, {net.add(Reduce{kind, false}, {x, net.ints({1})}, y)}, {.steps = is_fixed_point ? 0 : 1}))
          << name_of(dtype) << ", kind " << static_cast<int>(kind);
    }
  }
}

TEST_F(OpenClReduce, TakesItsFollowers) {
  Net net;
  const ValueId mean = net.add(Reduce{Kind::Mean}, {net.input({2, 9, 8}), net.ints({1})});
  const ValueId y = net.add(Unary{Unary::Kind::Tanh}, {binary(net, Binary::Kind::Mul, mean, net.input({8}))});
  EXPECT_TRUE(opencl_matches(net, {y}));
  EXPECT_EQ(opencl_steps(net, {y}), "reduce");
}

TEST_F(OpenClReduce, FindsTheFirstOrLastOfEqualElements) {
  const struct {
    ArgReduce op;
    Element element;
    Shape shape;
  } cases[] = {
      {{.axis = 1}, {Float32}, {5, 1000}},
      {{.axis = 1, .last = true}, {Int8, per_tensor(0.5, 3)}, {2, 90001}},
      {{.largest = false, .axis = 1, .keep_dims = true}, {Int64}, {2, 300, 8}},
      {{.largest = false, .axis = 0, .last = true}, {Float16}, {70, 3}},
  };
  for (const auto& c : cases) {
    Net net;
    std::vector<Index> values(element_count(c.shape));
    for (Index& value : values) value = net.random.between(-20, 20);
    const ValueId x = net.input(tensor_of_ints(c.element.dtype, c.shape, values), c.element);
    EXPECT_TRUE(opencl_matches(net, {net.add(c.op, {x})})) << to_string(c.shape);
  }
}

}  // namespace
}  // namespace ulna::test
