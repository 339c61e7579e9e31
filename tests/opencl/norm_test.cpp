// Softmax and norms.
#include "graph/ops/norm.hpp"

#include <limits>

#include "opencl/support.hpp"

namespace ulna::test {
namespace {

using enum DType;
using OpenClSoftmax = OpenCl;
using OpenClNorm = OpenCl;

TEST_F(OpenClSoftmax, MatchesReferenceOnAnyAxis) {
  const struct {
    const char* why;
    Shape shape;
    Softmax op = {};
  } cases[] = {
      {"classes", {1, 1000}},
      {"many short rows", {700, 12}, {.beta = -0.5}},
      {"rows that registers do not hold", {3, 5000}},
      {"a row in parts", {1, 150000}},
      {"ragged rows", {2, 5, 197}, {.log = true}},
      {"an outer axis", {2, 21, 5, 8}, {.axis = 1}},
      {"a ragged outer axis", {300, 7}, {.axis = 0, .beta = 2, .log = true}},
  };
  for (const auto& c : cases) {
    Net net;
    const ValueId y = net.add(c.op, {net.input(net.random.reals(c.shape, 90, 110))});
    EXPECT_TRUE(opencl_matches(net, {y}, {.of_largest = 1e-6, .relative = 3e-6})) << c.why;
  }
}

TEST_F(OpenClSoftmax, TakesMasksAndNan) {
  constexpr double kInf = std::numeric_limits<double>::infinity();
  constexpr double kLowest = std::numeric_limits<float>::lowest();
  const std::vector<double> rows = {-kInf,   1, -kInf,        2, -kInf, -kInf, -kInf, -kInf, kLowest, kLowest, kLowest,
                                    kLowest, 1, std::nan(""), 2, 3,     1,     kInf,  2,     -kInf};
  Net net;
  EXPECT_TRUE(opencl_matches(net, {net.add(Softmax{}, {net.input(tensor_of_reals(Float32, {5, 4}, rows))})}));
}

TEST_F(OpenClSoftmax, TakesQuantisedNumbersAsReals) {
  Net net;
  const auto softmax = [&](const Shape& shape) {
    return net.add(Softmax{}, {net.input(shape, {UInt8, per_tensor(0.1F, 100)})}, {UInt8, per_tensor(0x1p-8F, 0)});
  };
  EXPECT_TRUE(opencl_matches(net, {softmax({50, 12}), softmax({2, 2000})}));
}

TEST_F(OpenClNorm, MatchesReferenceFarFromZero) {
  const struct {
    const char* why;
    Op op;
    Shape shape;
    std::vector<Shape> operands;
  } cases[] = {
      {"tokens", Norm{}, {2, 37, 384}, {{384}, {384}}},
      {"rows that registers do not hold", Norm{}, {3, 6000}, {{6000}, {6000}}},
      {"broadcast operands", Norm{.axis = 1}, {3, 5, 8}, {{5, 1}, {3, 1, 8}}},
      {"ragged rows", Norm{.epsilon = 0.5}, {70, 7}, {}},
      {"RMS", Norm{Norm::Kind::Rms}, {5, 256}, {{256}}},
      {"groups", GroupNorm{4}, {2, 5, 7, 32}, {{32}, {32}}},
      {"ragged groups", GroupNorm{4}, {2, 9, 12}, {{12}}},
      {"instances", GroupNorm{}, {2, 6, 5, 8}, {{8}, {8}}},
      {"instances in parts", GroupNorm{}, {1, 190, 201, 8}, {{8}, {8}}},
  };
  for (const auto& c : cases) {
    Net net;
    std::vector<ValueId> inputs = {net.input(net.random.reals(c.shape, 9999, 10001))};
    for (const Shape& shape : c.operands) inputs.push_back(net.weights(shape));
    EXPECT_TRUE(opencl_matches(net, {net.add(c.op, inputs)}, {.of_largest = 2e-6})) << c.why;
  }
}

TEST_F(OpenClNorm, TakesItsFollowers) {
  Net net;
  const ValueId x = net.input({9, 64});
  const ValueId y = binary(net, Binary::Kind::Add, net.add(Norm{}, {x, net.weights({64})}), x);
  EXPECT_TRUE(opencl_matches(net, {y}));
  EXPECT_EQ(opencl_steps(net, {y}), "norm");
}

}  // namespace
}  // namespace ulna::test
