// Valid models with wild attributes, sizes and positions: each is right, or is refused with the reason.
#include <gmock/gmock.h>

#include "backends/opencl/choice.hpp"
#include "backends/opencl/copy.hpp"
#include "backends/opencl/driver/lowered_limits.hpp"
#include "graph/ops/attention.hpp"
#include "graph/ops/quantize.hpp"
#include "opencl/every_type.hpp"

namespace ulna::test {
namespace {

using enum DType;
using testing::HasSubstr;
using OpenClWild = OpenCl;

/// The largest stride, dilation or padding that a window may have.
constexpr Index kFar = 1 << 24;
constexpr Index kLowest = std::numeric_limits<Index>::min();
constexpr Index kHighest = std::numeric_limits<Index>::max();

std::string error_of_run(const Net& net, ValueId y) {
  return error_of([&] { Runner(compile(net.model({y}), opencl_options())).run(net.inputs); });
}

/// A row so far out lies more than 2^32 pixels before the image.
TEST_F(OpenClWild, WindowsFarInThePaddingAreRight) {
  const Window windows[] = {{.dilations = {kFar, 2}, .padding = Padding::SameUpper},
                            {.strides = {kFar, 1}, .before = {kFar, 0}, .after = {kFar, 0}}};
  Net net;
  const ValueId x = net.input({2, 4, 301, 4});
  std::vector<ValueId> outputs;
  for (const Window& window : windows) {
    for (const Index groups : {1, 4}) outputs.push_back(conv(net, x, 4, 3, window, groups));
    outputs.push_back(net.add(Pool{Pool::Kind::Average, {3, 3}, window}, {x}));
  }
  EXPECT_TRUE(opencl_matches(net, outputs, {}, kOnDesktop));
}

/// The padding on each side fits 32 bits, but the window's span does not.
TEST_F(OpenClWild, WindowsPastThirtyTwoBitsAreDeclined) {
  const Window window = {.dilations = {kFar}, .padding = Padding::SameUpper};
  for (const Index groups : {1, 4}) {
    Net net;
    EXPECT_THAT(error_of_run(net, conv(net, net.input({1, 5, 4}), 4, 201, window, groups)), HasSubstr("span at most"));
  }
  Net pooled;
  EXPECT_THAT(error_of_run(pooled, pooled.add(Pool{Pool::Kind::Max, {201}, window}, {pooled.input({1, 5, 4})})),
              HasSubstr("span at most"));
  Net late;
  const ValueId x = late.input({1, 5, 4});
  EXPECT_THAT(error_of_run(late, late.add(Conv{.window = window}, {x, late.dynamic_input({4, 201, 4})})),
              HasSubstr("32-bit indices"));
}

/// Packing these would take gigabytes.
TEST_F(OpenClWild, ATransposedConvolutionOfNearlyAllZerosIsDeclined) {
  for (const Window& window : {Window{.dilations = {kFar}, .padding = Padding::SameUpper}, Window{.strides = {kFar}}}) {
    Net net;
    const ValueId y = net.add(ConvTranspose{.window = window}, {net.input({1, 1, 4}), net.weights({4, 3, 4})});
    EXPECT_THAT(error_of_run(net, y), HasSubstr("each weight over 1024 places"));
  }
}

TEST_F(OpenClWild, WeightsThatPackTooLargeAreRefused) {
  const opencl::LoweredLimits limits({.largest_allocation = 4096});
  Net net;
  EXPECT_THAT(error_of_run(net, conv(net, net.input({1, 3, 3, 1}), 1, 3)), HasSubstr("4608 bytes once packed"));
}

/// The input and the output are small, but the first two axes grow before the last one shrinks.
TEST_F(OpenClWild, AResizesScratchPastThirtyTwoBitsIsRefused) {
  Net net;
  const ValueId y = net.add(Resize{.mode = Resize::Mode::Linear},
                            {net.input({2, 2, 4096}), kNoValue, kNoValue, net.ints({1024, 1024, 1})});
  EXPECT_THAT(error_of_run(net, y), HasSubstr("32-bit indices"));
}

/// As a part of a Concat is.
TEST_F(OpenClWild, SomeChannelsOfATensorPastThirtyTwoBitsAreRefused) {
  const auto driver = opencl::open_driver({}, {});
  const auto queue = driver->make_queue();
  const auto memory = driver->allocate(16);
  const opencl::View channels = {.element = {Int8}, .value = 0, .strided = true, .rows = 1 << 20};
  const opencl::CopySide side = {channels, 0, {1}};
  const opencl::Choice choice(*driver, false, opencl::copy_launch({16}, side, side));
  const std::array locations = {Location{.row_stride = 1 << 11}};
  const std::array bases = {memory.get()};
  EXPECT_THAT(error_of([&] { choice.enqueue({locations, bases, nullptr, *queue}); }), HasSubstr("32-bit indices"));
}

TEST_F(OpenClWild, ArgumentsStayWithinWhatTheDeviceTakes) {
  Net net;
  Shape odd;
  Shape even;
  for (int axis = 0; axis < 16; ++axis) {
    odd.push_back(1 + axis % 2);
    even.push_back(2 - axis % 2);
  }
  std::vector<Index> amounts(32);
  std::fill_n(amounts.begin(), 16, 1);
  const ValueId padded = net.add(Pad{}, {net.input(Ints::filled(16, 1)), net.ints(amounts)});
  const ValueId sum = binary(net, Binary::Kind::Add, padded, net.input(Ints::filled(16, 2)));
  const ValueId y = net.add(Select{}, {net.input(odd, {Bool}), sum, net.input(even)});
  {
    const opencl::LoweredLimits full_profile({.most_argument_bytes = 1024});
    EXPECT_TRUE(opencl_matches(net, {y}, kExactly, kOnDesktop));
  }
  const opencl::LoweredLimits embedded_profile({.most_argument_bytes = 256});
  EXPECT_THAT(error_of_run(net, y), HasSubstr("too many arguments"));
}

TEST_F(OpenClWild, AQuantisedClampMayBeNanOrEmpty) {
  for (const Arithmetic arithmetic : {Arithmetic::Tflite, Arithmetic::Onnx}) {
    Net net(1, arithmetic);
    const Element bytes = {Int8, per_tensor(1.0F / 128, 0)};
    const Builder::Inputs inputs = {net.input({5, 8}, bytes), net.weights({8, 8}, bytes)};
    std::vector<ValueId> outputs;
    for (const Interval clamp : {Interval{0.1F, NAN}, {NAN, 0.1F}, {0.5F, -0.5F}, {INFINITY, INFINITY}})
      outputs.push_back(net.add(MatMul{.clamp = clamp}, inputs, bytes));
    EXPECT_TRUE(opencl_matches(net, outputs, kExactly, kOnDesktop)) << static_cast<int>(arithmetic);
  }
}

TEST_F(OpenClWild, TheLowestIntegerDividesByMinusOne) {
  Net net;
  const ValueId a = net.input(tensor_of_ints(Int64, {2}, std::vector{kLowest, kHighest}));
  const ValueId b = net.input(tensor_of_ints(Int64, {2}, std::vector<Index>{-1, -1}));
  const std::vector outputs = {binary(net, Binary::Kind::FloorDiv, a, b), binary(net, Binary::Kind::TruncMod, a, b)};
  EXPECT_TRUE(opencl_matches(net, outputs, kExactly, kOnDesktop));
}

TEST_F(OpenClWild, AnIntegerProductWrapsAtThirtyTwoBits) {
  constexpr Index kDepth = 40'000;
  Net net;
  const auto full = [](const Shape& shape) { return tensor_of_ints(UInt8, shape, std::vector<Index>(kDepth, 255)); };
  const ValueId y = net.add(IntegerMatMul{}, {net.input(full({1, kDepth})), net.constant(full({kDepth, 1}))});
  EXPECT_TRUE(opencl_matches(net, {y}, kExactly, kOnDesktop));
}

TEST_F(OpenClWild, AttentionTakesAnyPosition) {
  const std::vector<Index> starts = {kLowest, kHighest, Index{1} << 32, -(Index{1} << 32), INT32_MAX, 3};
  const Index batch = std::ssize(starts);
  Net net;
  const ValueId keys = net.input({batch, 1, 20, 8});
  const Builder::Inputs inputs = {net.input({batch, 1, 9, 8}), keys, keys, kNoValue,
                                  net.input(tensor_of_ints(Int64, {batch}, starts))};
  std::vector<ValueId> outputs;
  for (const Index window : {Index{0}, Index{5}, Index{1} << 33})
    outputs.push_back(net.add(Attention{.causal = true, .window = window}, inputs));
  EXPECT_TRUE(opencl_matches(net, outputs));
}

TEST_F(OpenClWild, ASliceTakesAnyBoundsFromItsInputs) {
  Net net;
  const auto bound = [](Index value) { return tensor_of_ints(Int64, {1}, std::vector{value}); };
  const ValueId x = net.add(kRelu, {net.input({3, 9})});
  const Builder::Inputs inputs = {x, net.input(bound(0)), net.input(bound(0)), net.ints({1}), net.input(bound(1))};
  const Model model = net.model({net.add(kRelu, {net.add(Slice{}, inputs)})});
  Runner runner(compile(model, opencl_options()));
  EXPECT_NE(error_of([&] { runner.run({net.inputs[0], bound(0), bound(5), bound(0)}); }), "no error");
  for (const auto& [start, end, step] : {std::array{kLowest, kHighest, Index{2}},
                                         {kHighest, kLowest, -2},
                                         {2, Index{1} << 32, (Index{1} << 32) + 1},
                                         {Index{1} << 32, kHighest, 1}}) {
    const std::vector given = {net.inputs[0], bound(start), bound(end), bound(step)};
    EXPECT_TRUE(is_close(runner.run(given)[0], run_reference(model, given)[0], kExactly)) << start << " by " << step;
  }
}

}  // namespace
}  // namespace ulna::test
