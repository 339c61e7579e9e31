// Resize and GridSample.
#include "graph/ops/resize.hpp"

#include <cmath>

#include "backends/opencl/driver/driver.hpp"
#include "graph/ops/elementwise.hpp"
#include "graph/ops/sampling.hpp"
#include "opencl/every_type.hpp"

namespace ulna::test {
namespace {

using enum DType;
using enum Resize::Mode;
using enum Resize::Coordinates;

ValueId resize(Net& net, const Resize& op, ValueId x, const Shape& to, const std::optional<Element>& element = {}) {
  ValueId region = kNoValue;
  if (op.coordinates == CropAndResize) {
    std::vector<double> bounds(2 * to.size(), 1);
    for (int axis = 0; axis < to.size(); ++axis) {
      const bool stays = to[axis] == net.type(x).shape[axis];
      bounds[axis] = stays ? 0 : -0.2;
      bounds[to.size() + axis] = stays ? 1 : 1.1;
    }
    region = net.constant(tensor_of_reals(Float32, {2 * to.size()}, bounds));
  }
  return net.add(op, {x, region, kNoValue, net.ints(to.to_vector())}, element.value_or(net.type(x).element()));
}

TEST_F(OpenCl, ResizeMatchesReferenceInEveryMode) {
  Net net;
  std::vector<ValueId> outputs;
  const ValueId x = net.input({2, 7, 9, 8});
  for (const Resize::Mode mode : {Nearest, Linear, Cubic}) {
    for (const auto coordinates : {HalfPixel, HalfPixelSymmetric, PytorchHalfPixel, TfHalfPixelForNearest, AlignCorners,
                                   Asymmetric, CropAndResize}) {
      const Resize op = {.mode = mode,
                         .coordinates = coordinates,
                         .rounding = static_cast<Resize::Rounding>(net.random.between(0, 4)),
                         .exclude_outside = net.random.chance(0.5),
                         .extrapolation = 2.5F};
      for (const Shape& to : {Shape{2, 14, 20, 8}, Shape{2, 3, 1, 8}}) outputs.push_back(resize(net, op, x, to));
    }
  }
  EXPECT_TRUE(opencl_matches(net, outputs));
}

TEST_F(OpenCl, ResizeTakesAnyAxes) {
  const struct {
    const char* why;
    Resize op;
    Shape from, to;
  } cases[] = {
      {"channels first", {.mode = Linear}, {2, 3, 5, 6}, {2, 3, 9, 11}},
      {"an axis between", {.mode = Linear}, {4, 3, 5}, {7, 3, 9}},
      {"one axis", {.mode = Linear}, {3, 5}, {3, 13}},
      {"three axes", {.mode = Linear}, {2, 3, 4, 5}, {2, 5, 7, 9}},
      {"three axes, cropped",
       {.mode = Linear, .coordinates = CropAndResize, .extrapolation = -3},
       {3, 4, 5},
       {9, 7, 9}},
      {"wide filters", {.mode = Cubic, .antialias = true}, {40, 31, 3}, {7, 5, 3}},
      {"nearest on the last axis", {}, {3, 4, 8}, {3, 9, 16}},
  };
  Net net;
  std::vector<ValueId> outputs;
  for (const auto& c : cases) outputs.push_back(resize(net, c.op, net.input(c.from), c.to));
  EXPECT_TRUE(opencl_matches(net, outputs, {}, kOnDesktop));
}

TEST_F(OpenCl, ResizeKeepsAnInfinityFromItsNeighbours) {
  Net net;
  const std::vector<double> values = {1, INFINITY, 2, 3, 4, 5};
  const ValueId x = net.input(tensor_of_reals(Float32, {2, 3}, values));
  EXPECT_TRUE(
      opencl_matches(net, {resize(net, {.mode = Linear, .coordinates = AlignCorners}, x, {3, 5})}, {}, kOnDesktop));
}

TEST_F(OpenCl, QuantisedResizeIsWithinOneStep) {
  Net net;
  const Shape to = {1, 17, 12, 4};
  const ValueId bytes = net.input({1, 6, 7, 4}, net.random.bytes(Int8));
  const std::vector outputs = {
      resize(net, {.mode = Linear}, bytes, to), resize(net, {}, bytes, to),
      resize(net, {}, bytes, to, net.random.bytes(Int8, 2)),
      resize(net, {.mode = Linear, .coordinates = CropAndResize, .extrapolation = 0.3F}, bytes, to)};
  EXPECT_TRUE(opencl_matches(net, outputs, {}, kOnDesktop));
}

TEST_F(OpenCl, TfliteResizeIsExact) {
  Net net(1, Arithmetic::Tflite);
  std::vector<ValueId> outputs;
  for (const Element& element : {net.random.bytes(Int8), net.random.bytes(UInt8), {Int16, per_tensor(0.001F, 0)}}) {
    const Index channels = element.dtype == UInt8 ? 3 : 8;
    const ValueId x = net.input({2, 6, 7, channels}, element);
    for (const auto coordinates : {HalfPixel, AlignCorners, Asymmetric}) {
      for (const auto& [height, width] : {std::pair{12, 14}, {17, 12}, {6, 3}, {1, 300}})
        outputs.push_back(resize(net, {.mode = Linear, .coordinates = coordinates}, x, {2, height, width, channels}));
    }
  }
  EXPECT_TRUE(opencl_matches(net, outputs, {.steps = 0}, kOnDesktop));
}

TEST_F(OpenCl, ResizeOfPlainIntegersAndDoublesIsExact) {
  if (!opencl::open_driver({}, {})->facts().has_doubles) GTEST_SKIP() << "the device has no doubles";
  Net net;
  const std::vector outputs = {
      resize(net, {.mode = Cubic}, any_bits(net, {5, 6, 3}, {UInt8}), {10, 12, 3}),
      resize(net, {.mode = Linear, .coordinates = CropAndResize, .extrapolation = -2.5F},
             any_bits(net, {3, 5, 3}, {Int32}), {6, 9, 7}),
      resize(net, {.mode = Linear}, net.input({3, 5, 3}, {Float64}), {6, 9, 7}),
  };
  EXPECT_TRUE(opencl_matches(net, outputs, kExactly, kOnDesktop));
}

TEST_F(OpenCl, ResizeTakesFollowers) {
  Net net;
  const ValueId large = resize(net, {}, net.input({1, 3, 4, 8}), {1, 6, 8, 8});
  const std::vector outputs = {net.add(Binary{Binary::Kind::Add}, {large, net.input({1, 6, 8, 8})})};
  EXPECT_EQ(opencl_steps(net, outputs), "resize");
  EXPECT_TRUE(opencl_matches(net, outputs, kExactly, kOnDesktop));
}

TEST_F(OpenCl, GridSampleMatchesReference) {
  Net net;
  std::vector<ValueId> outputs;
  const auto grid = [&](const Shape& shape) {
    Tensor places = net.random.reals(shape, -3, 3);
    Index at = 0;
    for (const double odd : {double{NAN}, double{INFINITY}, -1e30, 1e9, 0.0, 1.0, -1.0})
      store_real(Float32, places.data(), at += 3, odd);
    return net.input(places);
  };
  const Builder::Inputs flat = {net.input({2, 5, 6, 4}), grid({2, 7, 9, 2})};
  const Builder::Inputs solid = {net.input({2, 3, 1, 4, 3}), grid({2, 3, 4, 5, 3})};
  for (int outside = 0; outside < 3; ++outside) {
    for (int coordinates = 0; coordinates < 3; ++coordinates) {
      GridSample op = {.outside = static_cast<GridSample::Outside>(outside),
                       .coordinates = static_cast<GridSample::Coordinates>(coordinates)};
      outputs.push_back(net.add(op, solid));
      for (const auto mode : {GridSample::Mode::Nearest, GridSample::Mode::Linear, GridSample::Mode::Cubic}) {
        op.mode = mode;
        outputs.push_back(net.add(op, flat));
      }
    }
  }
  EXPECT_TRUE(opencl_matches(net, outputs, {}, kOnDesktop));
}

}  // namespace
}  // namespace ulna::test
