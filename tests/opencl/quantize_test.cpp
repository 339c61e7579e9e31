#include "graph/ops/quantize.hpp"

#include "graph/ops/dynamic_scaling.hpp"
#include "opencl/support.hpp"

namespace ulna::test {
namespace {

using enum DType;
using OpenClQuantize = OpenCl;

constexpr Tolerance kExact = {.of_largest = 0};

TEST_F(OpenClQuantize, IsExactWithScalesInEveryLayout) {
  const struct {
    Quantize op;
    Shape shape;
    Shape scales;
    bool has_zero_points = true;
  } cases[] = {
      {{UInt8}, {5, 24}, {}},
      {{Int8, {1}}, {3, 5, 8}, {5}},
      {{Int8, {-1}}, {3, 5, 8}, {8}},
      {{Int8, {1, 3}}, {2, 7, 4}, {2, 3, 4}},
      {{Int8, {1, 4}, 4}, {6, 9}, {6, 3}, false},
  };
  for (const auto& c : cases) {
    Net net;
    Tensor x = net.random.reals(c.shape, -4, 4);
    std::ranges::copy(std::array{std::nanf(""), HUGE_VALF, -HUGE_VALF}, x.values<float>().begin());
    const ValueId scales = net.input(net.random.reals(c.scales, 0.02, 0.4));
    const ValueId zero_points = c.has_zero_points ? net.input(c.scales, {c.op.to}) : kNoValue;
    const ValueId stored = net.add(c.op, {net.input(x), scales, zero_points});
    const ValueId y = net.add(Dequantize{c.op.layout}, {stored, scales, zero_points});
    EXPECT_TRUE(opencl_matches(net, {stored, y}, kExact)) << to_string(c.scales);
  }
}

TEST_F(OpenClQuantize, RoundsTiesAsItsFormatDoes) {
  for (const Arithmetic arithmetic : {Arithmetic::Onnx, Arithmetic::Tflite}) {
    Net net(1, arithmetic);
    const ValueId x = net.input(tensor_of_reals(Float32, {4}, std::array{-7.5, -1.5, 1.5, 4.5}));
    EXPECT_TRUE(opencl_matches(net, {net.add(Quantize{Int16}, {x, net.input(net.random.reals({}, 3, 3))})}));
  }
}

TEST_F(OpenClQuantize, FindsADynamicScale) {
  for (const Index size : {12, 300000}) {
    for (const auto& [lo, hi] : {std::pair{-3, 1}, {1, 2}, {-2, -1}, {0, 0}}) {
      for (const bool spoilt : {false, true}) {
        Net net;
        Tensor x = net.random.reals({size}, lo, hi);
        if (spoilt) x.values<float>()[size / 2] = std::nanf("");
        EXPECT_TRUE(opencl_matches(net, net.add_many(DynamicScaling{}, {net.input(x)}, 2), kExact)) << size;
      }
    }
  }
}

}  // namespace
}  // namespace ulna::test
