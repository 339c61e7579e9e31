// Elementwise operators beyond arithmetic on float32 and bytes.
#include <cmath>

#include "graph/ops/elementwise.hpp"
#include "support/harness.hpp"

namespace ulna::test {
namespace {

using enum DType;
using B = Binary::Kind;
using U = Unary::Kind;

constexpr std::array kDTypes = {Float32, Float64, Float16, BFloat16, Int8,   Int16, Int32,
                                Int64,   UInt8,   UInt16,  UInt32,   UInt64, Bool};
constexpr Tolerance kExact = {.of_largest = 0, .steps = 0};

template <class Kind>
std::vector<Kind> kinds(Kind first, Kind last) {
  std::vector<Kind> all;
  for (int kind = static_cast<int>(first); kind <= static_cast<int>(last); ++kind)
    all.push_back(static_cast<Kind>(kind));
  return all;
}

/// Small numbers, the ends of every type, and all between.
Tensor hard_values(Random& random, DType dtype, const Shape& shape) {
  Tensor tensor = uninitialized_tensor(dtype, shape);
  for (Index i = 0; i < element_count(shape); ++i) {
    const auto power = static_cast<int>(random.pick({0, 7, 8, 15, 16, 31, 32, 63}));
    if (is_float(dtype)) {
      const double edge = std::ldexp(random.pick({-1, 1}), power) + random.pick({-1.0, -0.5, 0.0, 1.0});
      const double any = std::ldexp(random.real(-1, 1), static_cast<int>(random.between(-26, 66)));
      const double special = random.pick<double>({0, NAN, INFINITY, -INFINITY, 65519, 65520, 2049, 2051, 0x1.8p-24});
      store_real(dtype, tensor.data(), i, random.pick({edge, any, special, random.real(-3, 3)}));
    } else {
      const auto edge = static_cast<Index>((std::uint64_t{1} << power) - random.between(0, 1));
      const Index any = random.between(-(Index{1} << 40), Index{1} << 40);
      store_int(dtype, tensor.data(), i, random.pick({edge, any, random.between(-2, 2), random.between(0, 66)}));
    }
  }
  return tensor;
}

Tensor without(Tensor tensor, FunctionRef<bool(Index)> is_unwanted) {
  for (Index i = 0; i < element_count(tensor.shape()); ++i) {
    if (is_unwanted(load_int(tensor.dtype(), tensor.data(), i))) store_int(tensor.dtype(), tensor.data(), i, 3);
  }
  return tensor;
}

/// A shape that broadcasts to `shape`.
Shape part_of(Random& random, Shape shape) {
  for (Index& size : shape) size = random.chance(0.35) ? 1 : size;
  return shape.slice(random.chance(0.3) ? random.between(0, shape.size()) : 0, shape.size());
}

Shape odd_shape(Random& random) {
  return {random.between(1, 3), random.between(1, 5), random.pick({1, 3, 33, 70, 600})};
}

Element words(Random& random, double range, DType dtype = Int16) {
  const auto zero_point = static_cast<std::int32_t>(dtype == UInt16 ? random.between(20000, 40000) : 0);
  return {dtype, per_tensor(static_cast<float>(range * random.real(0.7, 1.4) / 32768), zero_point)};
}

TEST(Cast, BetweenAllTypes) {
  for (const DType from : kDTypes) {
    Net net;
    const ValueId x = net.input(hard_values(net.random, from, {3, 211}));
    for (const DType to : kDTypes) {
      EXPECT_TRUE(matches_reference(net, {net.add(Cast{to}, {x})}, kExact)) << name_of(from) << " to " << name_of(to);
    }
  }
}

TEST(Cast, WidensAndNarrowsEveryHalf) {
  for (const DType dtype : {Float16, BFloat16}) {
    Tensor all = uninitialized_tensor(dtype, {1 << 16});
    // Subnormal bfloat16 numbers are flushed.
    for (Index i = 0; i < 1 << 16; ++i)
      store_int(UInt16, all.data(), i, dtype == BFloat16 && (i & 0x7f80) == 0 ? 0 : i);
    Net net;
    const ValueId wide = net.add(Cast{Float32}, {net.input(all)});
    const ValueId moved = net.add(Binary{B::Mul}, {wide, net.scalar(Float32, 1.5)});
    EXPECT_TRUE(matches_reference(net, {wide, net.add(Cast{dtype}, {moved})}, kExact));
  }
}

TEST(IntegerBinary, WrapsAndRoundsAsTheReference) {
  for (const DType dtype : {Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, Bool}) {
    for (const B kind : kinds(B::Add, B::GreaterEqual)) {
      if (kind == B::Atan2) continue;
      Net net(static_cast<int>(dtype) * 100 + static_cast<int>(kind));
      const Shape shape = odd_shape(net.random);
      const auto is_unwanted = [&](Index b) {
        return kind == B::Pow ? b < 0 : kind >= B::Div && kind < B::Pow && b == 0;
      };
      const ValueId a = net.input(hard_values(net.random, dtype, shape));
      const ValueId b = net.input(without(hard_values(net.random, dtype, part_of(net.random, shape)), is_unwanted));
      const ValueId c = net.constant(without(hard_values(net.random, dtype, {shape.back()}), is_unwanted));
      EXPECT_TRUE(matches_reference(net, {net.add(Binary{kind}, {a, b}), net.add(Binary{kind}, {a, c})}))
          << name_of(dtype) << ", kind " << static_cast<int>(kind);
    }
  }
}

TEST(IntegerBinary, TakesUInt64WhereTheSignDoesNotMatter) {
  Net net;
  const ValueId a = net.input(hard_values(net.random, UInt64, {77}));
  const ValueId b = net.input(hard_values(net.random, UInt64, {77}));
  for (const B kind : {B::Add, B::Sub, B::Mul, B::And, B::Or, B::Xor, B::ShiftLeft, B::Equal, B::NotEqual}) {
    EXPECT_TRUE(matches_reference(net, {net.add(Binary{kind}, {a, b})})) << static_cast<int>(kind);
  }
  const Model less = net.model({net.add(Binary{B::Less}, {a, b})});
  EXPECT_NE(error_of([&] { compile(less, {.fallback = false}); }).find("no kernel"), std::string::npos);
}

TEST(IntegerBinary, RaisesToExponentsOfEitherSignAndWidth) {
  Net net;
  const ValueId a = net.input(without(hard_values(net.random, Int32, {99}), [](Index base) { return base == 0; }));
  for (const DType exponent : {Int32, Int64}) {
    EXPECT_TRUE(
        matches_reference(net, {net.add(Binary{B::Pow}, {a, net.input(hard_values(net.random, exponent, {99}))})}));
  }
}

TEST(IntegerBinary, ReportsADivisionByZero) {
  for (const B kind : kinds(B::Div, B::Pow)) {
    for (const bool is_constant : {false, true}) {
      std::vector<Index> divisors(50000, 2);
      divisors.back() = kind == B::Pow ? -1 : 0;
      Net net;
      const Tensor b = tensor_of_ints(Int16, {50000}, divisors);
      const ValueId a = net.add(Unary{U::Neg}, {net.input(tensor_of_ints(Int16, {50000}, std::vector<Index>(50000)))});
      const Model model = net.model({net.add(Binary{kind}, {a, is_constant ? net.constant(b) : net.input(b)})});
      const std::string message =
          error_of([&] { Runner(compile(model, {.fallback = false, .threads = 3})).run(net.inputs); });
      EXPECT_NE(message.find("zero"), std::string::npos);
      EXPECT_EQ(message, error_of([&] { run_reference(model, net.inputs); }));
    }
  }
}

TEST(IntegerUnary, MatchesReference) {
  for (const DType dtype : {Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, Bool}) {
    Net net;
    const ValueId x = net.input(hard_values(net.random, dtype, {2, 301}));
    std::vector<ValueId> outputs;
    for (const U kind : dtype == Bool ? std::vector{U::Not} : kinds(U::Abs, U::Round))
      outputs.push_back(net.add(Unary{kind}, {x}));
    for (const Interval range : {Interval{.lo = 0}, {-1.5, 2.5}, {300, 1e10}, {5, -5}}) {
      if (dtype != UInt32 && dtype != Bool) outputs.push_back(net.add(Clamp{range}, {x}));
    }
    EXPECT_TRUE(matches_reference(net, outputs)) << name_of(dtype);
  }
}

TEST(FloatFunctions, AreRightToTheLastPlaces) {
  Net net;
  const ValueId a = net.input(hard_values(net.random, Float32, {7, 143}));
  const ValueId b = net.input(hard_values(net.random, Float32, {143}));
  const Tolerance close = {.of_largest = 0, .relative = 4e-7};
  std::vector<U> unary = kinds(U::Sin, U::Cosh);
  unary.insert(unary.end(), {U::Asinh, U::Acosh, U::Atanh, U::Sign, U::IsNan, U::IsInf});
  for (const U kind : unary)
    EXPECT_TRUE(matches_reference(net, {net.add(Unary{kind}, {a})}, close)) << static_cast<int>(kind);
  std::vector<B> binary = kinds(B::Equal, B::GreaterEqual);
  binary.insert(binary.end(), {B::FloorDiv, B::FloorMod, B::TruncMod, B::Pow, B::Atan2});
  for (const B kind : binary) {
    ValueId y = net.add(Binary{kind}, {a, b});
    // Subnormal powers are flushed, so all are lifted above them.
    if (kind == B::Pow) y = net.add(Binary{B::Add}, {y, net.scalar(Float32, 1e-30)});
    EXPECT_TRUE(matches_reference(net, {y}, close)) << static_cast<int>(kind);
  }
  for (const double exponent : {2.0, 3.0, 0.5, -1.0, 0.0}) {
    for (const DType dtype : {Float32, Int64}) {
      EXPECT_TRUE(matches_reference(net, {net.add(Binary{B::Pow}, {a, net.scalar(dtype, exponent)})}, close))
          << exponent;
    }
  }
}

TEST(FloatFunctions, KeepSineAndCosineAccurateFarFromZero) {
  for (const double range : {4.0, 3e3, 1e6, 3e6}) {
    Net net;
    const ValueId x = net.input(net.random.reals({20001}, -range, range));
    EXPECT_TRUE(matches_reference(net, {net.add(Unary{U::Sin}, {x}), net.add(Unary{U::Cos}, {x})},
                                  {.of_largest = 0, .relative = 3e-7}))
        << range;
  }
}

TEST(HalfFloats, AreComputedInFloat32) {
  for (int seed = 0; seed < 24; ++seed) {
    Net net(seed);
    const Element half = {seed % 2 == 0 ? Float16 : BFloat16};
    const Shape shape = odd_shape(net.random);
    const ValueId a = net.input(part_of(net.random, shape), half);
    const ValueId b = net.input(part_of(net.random, shape), half);
    const ValueId sum = net.add(Binary{net.random.pick({B::Sub, B::Mul, B::Max})}, {a, b});
    const ValueId y = net.add(Unary{U::Tanh}, {net.add(Clamp{{-0.5, 0.75}}, {sum})});
    EXPECT_TRUE(matches_reference(net, {y, net.add(Binary{B::Less}, {a, b})},
                                  {.of_largest = 0, .relative = half.dtype == Float16 ? 0x1p-10 : 0x1p-7}))
        << seed;
  }
}

TEST(Select, TakesAnyWidthAndBroadcast) {
  for (int seed = 0; seed < 60; ++seed) {
    Net net(seed);
    const Element element = {kDTypes[seed % kDTypes.size()]};
    const Shape shape = seed % 10 == 0 ? Shape{2, 20011} : odd_shape(net.random);
    const ValueId condition = net.add(Unary{U::Not}, {net.input(part_of(net.random, shape), {Bool})});
    const ValueId first = net.add(Select{}, {condition, net.input(part_of(net.random, shape), element),
                                             net.input(part_of(net.random, shape), element)});
    const ValueId y =
        net.add(Select{}, {net.input(part_of(net.random, shape), {Bool}), net.weights({}, element), first});
    EXPECT_TRUE(matches_reference(net, {y}, kExact)) << seed;
  }
}

TEST(ShortRows, AreJoined) {
  for (int seed = 0; seed < 30; ++seed) {
    Net net(seed);
    Random& random = net.random;
    const Element element =
        std::array<Element, 5>{{{Float32}, {Int64}, {Int16}, {Float16}, random.bytes(UInt8)}}[seed % 5];
    const Shape shape = {random.pick({64, 95, 3001}), random.pick({1, 2, 3, 17, 31})};
    const auto operand = [&] { return net.input(part_of(random, shape), element); };
    const ValueId y =
        net.add(Binary{B::Max}, {operand(), net.add(Binary{B::Min}, {net.input(shape, element), operand()})});
    EXPECT_TRUE(
        matches_reference(net, {net.add(Select{}, {net.input(part_of(random, shape), {Bool}), operand(), y})}, kExact))
        << seed;
  }
}

TEST(Convert, BetweenAllRealTypes) {
  for (const Arithmetic arithmetic : {Arithmetic::Onnx, Arithmetic::Tflite}) {
    Net net(1, arithmetic);
    const std::vector<Element> elements = {{Float32},
                                           {Float16},
                                           {BFloat16},
                                           net.random.bytes(Int8),
                                           net.random.bytes(UInt8),
                                           words(net.random, 0.5),
                                           words(net.random, 1, UInt16),
                                           {Int32, per_tensor(1e-5F, 7)}};
    for (const Element& from : elements) {
      const ValueId x = net.input({3, 187}, from);
      for (const Element& to : elements) {
        if (from.dtype == Int32 && to.dtype == Int32) continue;
        const double last_place = to.dtype == Float16 ? 0x1p-10 : to.dtype == BFloat16 ? 0x1p-7 : 0x1p-23;
        EXPECT_TRUE(matches_reference(net, {net.add(Convert{}, {x}, to)}, {.of_largest = 1e-7, .relative = last_place}))
            << name_of(from.dtype) << " to " << name_of(to.dtype);
      }
    }
  }
}

TEST(QuantizedWords, StayWithinAStep) {
  for (int seed = 0; seed < 28; ++seed) {
    Net net(seed, seed % 2 == 0 ? Arithmetic::Tflite : Arithmetic::Onnx);
    const Shape shape = odd_shape(net.random);
    const ValueId a = net.input(shape, words(net.random, 1));
    const ValueId b = net.input(part_of(net.random, shape), words(net.random, 1));
    const B kind = std::array{B::Add, B::Sub, B::Mul, B::Div, B::Max, B::Min, B::PRelu}[seed % 7];
    EXPECT_TRUE(matches_reference(net, {net.add(Binary{kind, {-0.5, 1}}, {a, b}, words(net.random, 1.5)),
                                        net.add(Clamp{{0, 0.5}}, {a}, words(net.random, 1))}))
        << seed;
  }
}

TEST(QuantizedWords, FollowTheReferenceThroughATable) {
  Net net(1, Arithmetic::Tflite);
  const ValueId x = net.input({1001}, words(net.random, 8));
  for (const U kind : {U::Sigmoid, U::Gelu}) {
    EXPECT_TRUE(matches_reference(net, {net.add(Unary{kind}, {x}, {Int16, per_tensor(0x1p-15F, 0)})}, kExact));
  }
}

TEST(QuantizedComparison, RoundsAsItsFormatDoes) {
  for (const B kind : kinds(B::Equal, B::GreaterEqual)) {
    for (const Arithmetic arithmetic : {Arithmetic::Onnx, Arithmetic::Tflite}) {
      Net net(static_cast<int>(kind), arithmetic);
      const Element a = net.random.bytes(Int8, 0.1);
      const Element b = arithmetic == Arithmetic::Tflite ? net.random.bytes(Int8, 0.1) : a;
      EXPECT_TRUE(matches_reference(net, {net.add(Binary{kind}, {net.input({40, 37}, a), net.input({37}, b)})}));
    }
  }
}

}  // namespace
}  // namespace ulna::test
