#include <limits>

#include "opencl/support.hpp"

namespace ulna::test {
namespace {

using Kind = Pool::Kind;
using enum DType;
using OpenClPool = OpenCl;

/// Pools of random sizes, which all take one kernel.
std::vector<ValueId> random_pools(Net& net, Pool op, int rank, Index lanes, const Element& element, int outputs = 1) {
  std::vector<ValueId> all;
  for (int i = 0; i < 12; ++i) {
    op.kernel = {};
    while (op.kernel.size() < rank) op.kernel.push_back(net.random.between(1, 5));
    Shape input;
    op.window = random_window(net.random, op.kernel, input, 9);
    op.window.ceil_mode = net.random.chance(0.5);
    const Index channels = lanes * net.random.pick({1, 3, 9});
    const ValueId x = net.input(channels_last(net.random.between(1, 2), input, channels), element);
    for (const ValueId y : net.add_many(op, {x}, outputs)) all.push_back(y);
  }
  return all;
}

TEST_F(OpenClPool, MatchesReferenceOnAnyWindow) {
  const struct {
    const char* why;
    Pool op;
    int rank;
    Index lanes;
    DType dtype = Float32;
    int outputs = 1;
  } cases[] = {
      {"maximum", {Kind::Max}, 2, 4},
      {"maximum of plain bytes, with ties and positions", {Kind::Max}, 2, 1, Int8, 2},
      {"average", {Kind::Average}, 2, 4},
      {"average with padding", {.kind = Kind::Average, .count_padding = true}, 3, 1},
      {"L2", {Kind::Lp}, 1, 4},
      {"L3", {.kind = Kind::Lp, .p = 3}, 2, 1},
  };
  for (const auto& c : cases) {
    Net net;
    EXPECT_TRUE(opencl_matches(net, random_pools(net, c.op, c.rank, c.lanes, {c.dtype}, c.outputs))) << c.why;
  }
}

TEST_F(OpenClPool, RoundsQuantisedNumbersAsTheirFormatDoes) {
  const struct {
    Arithmetic arithmetic;
    Kind kind;
    Element element;
  } cases[] = {
      {Arithmetic::Tflite, Kind::Average, {Int8, per_tensor(0.03F, -20)}},
      {Arithmetic::Tflite, Kind::Max, {Int16, per_tensor(0.003F, 0)}},
      // A power of 2 keeps ties exact.
      {Arithmetic::Onnx, Kind::Average, {UInt8, per_tensor(0.25F, 101)}},
  };
  for (const auto& c : cases) {
    Net net(1, c.arithmetic);
    EXPECT_TRUE(opencl_matches(net, random_pools(net, {c.kind}, 2, 4, c.element), {.steps = 0}));
  }
}

TEST_F(OpenClPool, SharesALargeWindow) {
  for (const Index side : {7, 200}) {
    Net net;
    const ValueId x = net.input(net.random.reals({1, side, side, 8}, 0, 1));
    EXPECT_TRUE(opencl_matches(net, {net.add(Pool{Kind::Average, {side, side}}, {x})}, {.of_largest = 3e-7})) << side;
  }
}

TEST_F(OpenClPool, ReadsWhatAConvolutionStoredAsHalves) {
  Net net;
  const ValueId x = conv(net, net.input({1, 9, 9, 8}), 16);
  const std::vector outputs = {net.add(Pool{Kind::Max, {3, 3}}, {x}),
                               net.add(Reduce{Reduce::Kind::Mean}, {x, net.ints({1, 2})})};
  const OnDevice how = {.profile = opencl::Profile::Desktop, .precision = Precision::Float16};
  EXPECT_TRUE(opencl_matches(net, outputs, {.of_largest = 2e-3}, how));
}

TEST_F(OpenClPool, PassesOverNanAndPadding) {
  constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  Net net;
  const ValueId x = net.input(tensor_of_reals(Float32, {1, 5, 1}, std::array{kNan, kNan, -1.0, kNan, -2.0}));
  EXPECT_TRUE(opencl_matches(net, net.add_many(Pool{Kind::Max, {2}, {.before = {3}, .after = {1}}}, {x}, 2)));
}

}  // namespace
}  // namespace ulna::test
