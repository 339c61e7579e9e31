// Gathers, scatters, selections, and what else works along axes beyond sums of floats.
#include "graph/ops/indexing.hpp"

#include <cmath>

#include "graph/ops/detection.hpp"
#include "graph/ops/elementwise.hpp"
#include "graph/ops/movement.hpp"
#include "graph/ops/norm.hpp"
#include "graph/ops/numeric.hpp"
#include "graph/ops/quantize.hpp"
#include "graph/ops/reduce.hpp"
#include "graph/ops/sampling.hpp"
#include "graph/ops/selection.hpp"
#include "support/harness.hpp"

namespace ulna::test {
namespace {

using enum DType;

constexpr Tolerance kExact = {.of_largest = 0, .steps = 0};

/// Now and then one axis is long enough for vectors, or for threads.
Shape odd_shape(Random& random, Index least_rank = 1) {
  Shape shape = Ints::filled(random.between(least_rank, 4), 1);
  for (Index& size : shape) size = random.between(1, 5);
  shape[random.between(0, shape.size() - 1)] = random.pick({2, 7, 21, 70, 150, 1100});
  return shape;
}

Index any_axis(Random& random, const Shape& shape) { return random.between(-shape.size(), shape.size() - 1); }

/// Element i counts along an axis of sizes[i % their number], from either end.
ValueId indices(Net& net, const Shape& shape, const Ints& sizes) {
  std::vector<Index> values(element_count(shape));
  for (Index i = 0; i < std::ssize(values); ++i)
    values[i] = net.random.between(-sizes[i % sizes.size()], sizes[i % sizes.size()] - 1);
  const Tensor tensor = tensor_of_ints(net.random.pick({Int16, Int32, Int64}), shape, values);
  return net.random.chance(0.3) ? net.constant(tensor) : net.input(tensor);
}

/// With many ties, and among floats some NaNs and infinities.
ValueId tied_input(Net& net, const Shape& shape, DType dtype) {
  Tensor tensor = net.random.tensor({dtype}, shape);
  for (Index i = 0; i < element_count(shape); ++i) {
    if (net.random.chance(0.4)) store_int(dtype, tensor.data(), i, net.random.between(-1, 1));
    if (is_float(dtype) && net.random.chance(0.03))
      store_real(dtype, tensor.data(), i, net.random.pick<double>({NAN, INFINITY, -INFINITY, -0.0}));
  }
  return net.input(tensor);
}

TEST(Gather, MatchesReference) {
  for (int seed = 0; seed < 60; ++seed) {
    Net net(seed);
    Random& random = net.random;
    const Shape shape = odd_shape(random);
    const ValueId x = net.input(shape, {random.pick({Bool, Float16, Float32, Int64})});
    const Index axis = random.between(0, shape.size() - 1);
    const Index batch_dims = random.between(0, axis);
    Shape places = shape.slice(0, batch_dims);
    for (Index extra = random.between(0, 2); extra > 0; --extra) places.push_back(random.between(1, 4));
    Shape rows = places;
    rows.push_back(axis + 1 - batch_dims);
    Shape elements = shape;
    for (Index& size : elements) size = random.between((size + 1) / 2, size);
    elements[axis] = random.between(1, 9);
    EXPECT_TRUE(
        matches_reference(net,
                          {net.add(Gather{axis, batch_dims}, {x, indices(net, places, {shape[axis]})}),
                           net.add(GatherND{batch_dims}, {x, indices(net, rows, shape.slice(batch_dims, axis + 1))}),
                           net.add(GatherElements{axis}, {x, indices(net, elements, {shape[axis]})})},
                          kExact))
        << seed;
  }
}

TEST(Gather, ReadsAMisalignedTable) {
  Net net;
  Tensor bytes = net.random.tensor({UInt8}, {1 + 40 * 9 * 8});
  const ValueId table = net.constant(Tensor::view(Int64, {40, 9}, static_cast<std::byte*>(bytes.data()) + 1));
  EXPECT_TRUE(matches_reference(net, {net.add(Gather{}, {table, net.input(tensor_of_ints(Int32, {2}, Ints{39, 0}))})}));
}

TEST(Scatter, AppliesRepeatedIndicesInOrder) {
  for (int seed = 0; seed < 60; ++seed) {
    Net net(seed);
    Random& random = net.random;
    const auto combine = static_cast<Combine>(seed % 6);
    const DType dtype = random.pick({Float32, Float64, Int8, UInt16, Int32, Int64});
    const Shape shape = odd_shape(random);
    const Index depth = random.between(1, shape.size());
    Shape updates = shape.slice(depth, shape.size());
    updates.insert(0, 6);
    const ValueId first =
        net.add(ScatterND{combine}, {tied_input(net, shape, dtype), indices(net, {6, depth}, shape.slice(0, depth)),
                                     tied_input(net, updates, dtype)});
    // The second can work in the first's place.
    Shape elements = shape;
    elements[depth - 1] = 3;
    const ValueId second =
        net.add(ScatterElements{depth - 1, combine},
                {first, indices(net, elements, {shape[depth - 1]}), tied_input(net, elements, dtype)});
    EXPECT_TRUE(matches_reference(net, {net.add(Concat{}, {second, second})}, kExact)) << seed;
  }
}

TEST(Indices, AreCheckedWithTheReferencesMessage) {
  for (const Index index : {Index{5}, Index{-6}, Index{1} << 32, INT64_MIN}) {
    Net net;
    const ValueId x = net.input({5, 5});
    const ValueId at = net.input(tensor_of_ints(Int64, {1, 2}, std::array<Index, 2>{0, index}));
    for (const ValueId y :
         {net.add(Gather{}, {x, at}), net.add(GatherND{}, {x, at}), net.add(GatherElements{}, {x, at}),
          net.add(ScatterND{}, {x, at, net.weights({1})}), net.add(ScatterElements{}, {x, at, net.weights({1, 2})})}) {
      const Model model = net.model({y});
      const std::string message = error_of([&] { Runner(compile(model, {.fallback = false})).run(net.inputs); });
      EXPECT_NE(message.find("out of range"), std::string::npos);
      EXPECT_EQ(message, error_of([&] { run_reference(model, net.inputs); }));
    }
  }
}

TEST(ArgReduce, BreaksTiesAsTheReference) {
  for (int seed = 0; seed < 120; ++seed) {
    Net net(seed);
    const Shape shape = odd_shape(net.random);
    const ValueId x = tied_input(net, shape, net.random.pick({Float32, Float32, Float32, Int8, UInt8, Int64, Float64}));
    std::vector<ValueId> outputs;
    for (Index axis = 0; axis < shape.size(); ++axis) {
      outputs.push_back(net.add(ArgReduce{.largest = seed % 2 == 0, .axis = axis, .last = seed % 4 < 2}, {x}));
    }
    EXPECT_TRUE(matches_reference(net, outputs)) << seed;
  }
}

TEST(TopK, BreaksTiesAsTheReference) {
  for (int seed = 0; seed < 60; ++seed) {
    Net net(seed);
    const Shape shape = odd_shape(net.random);
    const Index axis = seed % 3 == 0 ? any_axis(net.random, shape) : std::ranges::max_element(shape) - shape.begin();
    const Index length = shape[normalize_axis(axis, shape.size())];
    const Index k = net.random.between(1, seed % 2 == 0 ? length : std::min<Index>(length, 5));
    const ValueId x = tied_input(net, shape, net.random.pick({Float32, Float32, Int8, Int64, UInt64}));
    EXPECT_TRUE(matches_reference(net, net.add_many(TopK{axis, seed % 4 < 2}, {x, net.ints({k})}, 2), kExact)) << seed;
  }
}

TEST(DetectionPostProcess, KeepsTheReferencesBoxes) {
  for (int seed = 0; seed < 40; ++seed) {
    Net net(seed, Arithmetic::Tflite);
    Random& random = net.random;
    const DetectionPostProcess op = {.classes = random.pick({1, 3, 40}),
                                     .most_boxes = random.pick({1, 10, 60}),
                                     .classes_per_box = random.between(1, 4),
                                     .by_class = seed % 2 == 0,
                                     .most_per_class = random.pick({2, 100}),
                                     .least_score = random.pick({-9.0F, 0.0F, 0.8F}),
                                     .most_overlap = random.pick({0.1F, 0.6F}),
                                     .divisors = {10, 10, 5, 5}};
    const Index images = random.between(1, 2);
    const Index boxes = random.pick({1, 7, 150});
    const Shape shape = {images, boxes, op.classes + random.between(0, 1)};
    const auto element = [&] { return seed % 4 < 2 ? random.bytes(random.pick({Int8, UInt8})) : Element{}; };
    const ValueId encodings = net.input({images, boxes, random.pick({4, 6})}, element());
    const ValueId scores = seed % 4 < 2 ? net.input(shape, element()) : tied_input(net, shape, Float32);
    const ValueId anchors = net.constant(random.reals({boxes, 4}, 0.1, 1));
    EXPECT_TRUE(matches_reference(net, net.add_many(op, {encodings, scores, anchors}, 4), kExact)) << seed;
  }
}

TEST(NonZero, MatchesReference) {
  for (int seed = 0; seed < 12; ++seed) {
    Net net(seed);
    const Shape shape = odd_shape(net.random);
    const ValueId x = seed % 4 == 0 ? net.input(shape, net.random.bytes(Int8))
                                    : tied_input(net, shape, net.random.pick({Float32, Bool, Int64}));
    EXPECT_TRUE(matches_reference(net, net.add_many(NonZero{}, {x}, 2))) << seed;
  }
}

TEST(Cumulative, MatchesReference) {
  for (int seed = 0; seed < 40; ++seed) {
    Net net(seed);
    const Shape shape = odd_shape(net.random);
    const Cumulative op = {seed % 5 == 0 ? Cumulative::Kind::Product : Cumulative::Kind::Sum, seed % 2 == 0,
                           seed % 4 < 2};
    const ValueId x = net.input(shape, {net.random.pick({Float32, Int32, Int64})});
    const ValueId axis = net.input(tensor_of_ints(Int32, {}, std::array{any_axis(net.random, shape)}));
    EXPECT_TRUE(matches_reference(net, {net.add(op, {x, axis})}, {.of_largest = 1e-12})) << seed;
  }
}

TEST(Range, MatchesReference) {
  for (const DType dtype : {Float32, Int32, Int64}) {
    Net net;
    const auto scalar = [&](double value) { return net.input(tensor_of_reals(dtype, {}, std::array{value})); };
    EXPECT_TRUE(matches_reference(net, {net.add(Range{}, {scalar(100.5), scalar(-250000), scalar(-3.3)})}, kExact));
  }
}

ValueId some_axes(Net& net, const Shape& shape) {
  return net.ints({any_axis(net.random, shape), any_axis(net.random, shape)});
}

TEST(IntegerReduce, MatchesReference) {
  using enum Reduce::Kind;
  for (int seed = 0; seed < 60; ++seed) {
    Net net(seed);
    const Shape shape = odd_shape(net.random);
    const Reduce::Kind kind = std::array{Sum, Mean, Max, Min, Product}[seed % 5];
    const DType dtype =
        net.random.pick({Int8, UInt8, Int32, kind == Mean ? UInt32 : Int64, kind == Max || kind == Min ? Bool : Int16});
    EXPECT_TRUE(matches_reference(
        net, {net.add(Reduce{kind, seed % 2 == 0}, {net.input(shape, {dtype}), some_axes(net, shape)})}))
        << seed;
  }
}

TEST(IntegerReduce, RescalesQuantizedWords) {
  using enum Reduce::Kind;
  for (int seed = 0; seed < 16; ++seed) {
    Net net(seed, seed < 8 ? Arithmetic::Onnx : Arithmetic::Tflite);
    const Shape shape = odd_shape(net.random);
    const ValueId x = net.input(shape, {Int16, per_tensor(1e-3F, 11)});
    const Reduce op = {std::array{Sum, Mean, Max, Min}[seed % 4]};
    EXPECT_TRUE(matches_reference(net, {net.add(op, {x, some_axes(net, shape)}, {Int16, per_tensor(1.7e-3F, -5)})}))
        << seed;
  }
}

TEST(LogSumExp, StaysRightFarFromZero) {
  for (int seed = 0; seed < 30; ++seed) {
    Net net(seed);
    const Shape shape = odd_shape(net.random);
    const double centre = net.random.pick({-3000, 0, 3000});
    const ValueId x =
        seed % 3 == 0 ? tied_input(net, shape, Float32) : net.input(net.random.reals(shape, centre - 9, centre + 9));
    EXPECT_TRUE(matches_reference(net, {net.add(Reduce{Reduce::Kind::LogSumExp}, {x, some_axes(net, shape)})},
                                  {.of_largest = 1e-6}))
        << seed;
  }
}

TEST(ScalesAsOperands, MatchReference) {
  for (int seed = 0; seed < 72; ++seed) {
    Net net(seed, seed % 7 == 0 ? Arithmetic::Tflite : Arithmetic::Onnx);
    Random& random = net.random;
    const Shape shape = odd_shape(random);
    const ScaleLayout layout = {random.between(0, shape.size() - 1), seed % 3 == 2 ? random.pick({2, 32}) : 0};
    Shape scales_shape = seed % 3 == 0 ? Shape{} : seed % 3 == 1 ? Shape{shape[layout.axis]} : shape;
    if (layout.block > 0) scales_shape[layout.axis] = ceil_div(shape[layout.axis], layout.block);
    const DType dtype = random.pick({Int8, UInt8, Int16, UInt16});
    const int bits = is_8_bit_integer(dtype) && random.chance(0.3) ? 4 : 0;
    const ValueId scales = net.input(random.reals(scales_shape, 0.002, 0.1));
    const auto zero_points = [&](DType type) {
      return random.chance(0.7) ? net.input(scales_shape, {type}) : kNoValue;
    };
    const DType from = seed % 4 == 0 ? Int32 : dtype;
    EXPECT_TRUE(
        matches_reference(net,
                          {net.add(Quantize{dtype, layout, bits}, {net.input(shape), scales, zero_points(dtype)}),
                           net.add(Dequantize{layout}, {net.input(shape, {from}), scales, zero_points(from)})},
                          kExact))
        << seed;
  }
}

TEST(Norm, TakesBroadcastOperands) {
  for (int seed = 0; seed < 40; ++seed) {
    Net net(seed);
    const Shape shape = odd_shape(net.random);
    const auto operand = [&] {
      Shape part = shape.slice(net.random.between(0, shape.size()), shape.size());
      for (Index& size : part) size = net.random.chance(0.3) ? 1 : size;
      return net.random.chance(0.8) ? net.input(part) : kNoValue;
    };
    const Norm op = {seed % 2 == 0 ? Norm::Kind::Layer : Norm::Kind::Rms, any_axis(net.random, shape)};
    EXPECT_TRUE(matches_reference(net, {net.add(op, {net.input(shape), operand(), operand()})})) << seed;
  }
}

TEST(GroupNorm, StaysRightFarFromZero) {
  for (int seed = 0; seed < 30; ++seed) {
    Net net(seed);
    Random& random = net.random;
    const Index groups = random.between(1, 4);
    const Index channels = groups * random.pick({1, 3, 11});
    const Shape shape = {random.between(1, 3), random.between(1, 9), random.pick({2, 13, 90}), channels};
    const double centre = random.pick({0, 5000});
    const ValueId x = net.add(Unary{Unary::Kind::Neg}, {net.input(random.reals(shape, centre - 1, centre + 1))});
    const auto operand = [&] { return random.chance(0.8) ? net.weights({channels}) : kNoValue; };
    ValueId y = net.add(GroupNorm{seed % 3 == 0 ? 0 : groups}, {x, operand(), operand()});
    if (seed % 2 == 0) y = net.add(Unary{Unary::Kind::Silu}, {y});
    y = seed % 4 < 2 ? net.add(Concat{-1}, {y, net.input(shape)})
                     : net.add(Reduce{Reduce::Kind::Max}, {y, net.ints({1})});
    EXPECT_TRUE(matches_reference(net, {y})) << seed;
  }
}

TEST(WordSoftmax, GivesTheReferencesBytes) {
  for (int seed = 0; seed < 6; ++seed) {
    Net net(seed, Arithmetic::Tflite);
    const Shape shape = odd_shape(net.random);
    const ValueId x = net.input(shape, {Int16, per_tensor(net.random.pick({2e-5F, 3e-4F, 1e-2F}), 0)});
    const Softmax op = {any_axis(net.random, shape), net.random.pick({1.0F, 0.7F})};
    EXPECT_TRUE(matches_reference(net, {net.add(op, {x}, {Int16, per_tensor(0x1p-15F, 0)})}, kExact)) << seed;
  }
}

TEST(Dft, TakesAnyLength) {
  for (int seed = 0; seed < 64; ++seed) {
    Net net(seed);
    Random& random = net.random;
    const Dft op = {.inverse = seed % 2 == 0, .onesided = seed % 4 < 2};
    const Index length = random.pick({1, 2, 7, 30, 97, 128, 257, 400, 526});
    const Index given = random.chance(0.5) ? length : random.between(1, length + 3);
    const Shape shape = {random.pick({1, 3, 19}), given, random.between(1, 3), op.inverse ? 2 : random.between(1, 2)};
    EXPECT_TRUE(matches_reference(net, {net.add(op, {net.input(shape), net.ints({length}), net.ints({1})})},
                                  {.of_largest = 2e-6}))
        << seed;
  }
}

TEST(Dft, KeepsTheMiddleBinOfARealSignalReal) {
  for (const Index length : {20, 64, 514}) {
    Net net;
    const Model model = net.model({net.add(Dft{.onesided = true}, {net.input({length, 1})})});
    const Tensor spectrum = Runner(compile(model, {.fallback = false})).run(net.inputs)[0];
    EXPECT_EQ(load_element<std::uint32_t>(spectrum.data(), length + 1), 0U) << length;
  }
}

TEST(GridSample, MatchesReference) {
  for (int seed = 0; seed < 81; ++seed) {
    Net net(seed);
    Random& random = net.random;
    const GridSample op = {static_cast<GridSample::Mode>(seed % 3), static_cast<GridSample::Outside>(seed / 3 % 3),
                           static_cast<GridSample::Coordinates>(seed / 9 % 3)};
    const Index axes = 1 + seed / 27;
    Shape shape = {2, random.pick({1, 8, 37})};
    for (Index axis = 0; axis < axes; ++axis) shape.insert(1, random.between(1, 6));
    Tensor grid = random.reals({2, 11, 13, axes}, seed % 2 == 0 ? -1.2 : -9, seed % 2 == 0 ? 1.2 : 9);
    for (const double place : {double{NAN}, HUGE_VAL, -1e20, -1.0, 0.0, 0.5, 1.0})
      store_real(Float32, grid.data(), random.between(0, 280), place);
    EXPECT_TRUE(matches_reference(net, {net.add(op, {net.input(shape), net.input(grid)})})) << seed;
  }
}

}  // namespace
}  // namespace ulna::test
