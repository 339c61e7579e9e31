// Products in float16 and bfloat16, on the instruction sets here that have them.
#include "support/layers.hpp"

namespace ulna::test {
namespace {

class NarrowFloats : public testing::TestWithParam<Precision> {
 protected:
  void SetUp() override {
    Net net;
    if (compile(net.model({net.input({1})}), {.precision = GetParam()}).precision() != GetParam())
      GTEST_SKIP() << "this CPU does not multiply in that type";
  }

  /// Calls `check(got, want)` for each instruction set that has the type.
  static void compare(const Net& net, ValueId y, FunctionRef<void(const Tensor&, const Tensor&)> check) {
    const Model model = net.model({y});
    const Tensor want = run_reference(model, net.inputs)[0];
    for_each_isa([&](std::string_view isa) {
      SCOPED_TRACE(isa);
      const Program program = compile(model, {.threads = 2, .precision = GetParam()});
      if (program.precision() == GetParam()) check(Runner(program).run(net.inputs)[0], want);
    });
  }

  static void expect_exact(const Net& net, ValueId y) {
    compare(net, y, [](const Tensor& got, const Tensor& want) { EXPECT_TRUE(is_close(got, want, {.of_largest = 0})); });
  }
};

/// Small enough that their products, and the sums of hundreds of those, are exact in either type.
Tensor whole_numbers(Random& random, const Shape& shape) {
  std::vector<double> values(element_count(shape));
  for (double& value : values) value = static_cast<double>(random.between(-3, 3));
  return tensor_of_reals(DType::Float32, shape, values);
}

TEST_P(NarrowFloats, AreExactOnWholeNumbers) {
  for (std::uint64_t seed = 0; seed < 80 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Net net(seed);
    Random& random = net.random;
    const Index groups = random.pick({1, 1, 2});
    const Index in = random.pick({2, 3, 4, 7, 8, 18, 70});
    const Index out = groups * random.pick({1, 5, 12, 16, 19, 37});
    const Shape kernel = {random.between(1, 3), random.between(1, 3)};
    Shape input;
    const Window window = random_window(random, kernel, input, 6);
    Tensor values = whole_numbers(random, channels_last(1, input, groups * in));
    // It must reach the sums whose windows hold it, and no others.
    if (seed % 3 == 0) values.values<float>()[random.between(0, std::ssize(values.values<float>()) - 1)] = NAN;
    const ValueId x = net.input(values);
    const Tensor weights = whole_numbers(random, channels_last(out, kernel, in));
    const ValueId w = random.chance(0.8) ? net.constant(weights) : net.input(weights);
    const ValueId bias = net.constant(whole_numbers(random, {out}));
    const ValueId y = net.add(Conv{.window = window, .groups = groups}, {x, w, bias});
    expect_exact(net, random.chance(0.5) ? net.add(kRelu, {y}) : y);
  }
}

TEST_P(NarrowFloats, LongSumsNeitherStallNorOverflow) {
  // In float16 this sum would stop growing at 16384, and could not pass 65504.
  Net net;
  const ValueId x = net.input(net.random.reals({1, 3, 1, 20000}, 2, 2));
  expect_exact(net, net.add(Conv{}, {x, net.constant(net.random.reals({5, 1, 1, 20000}, 3, 3))}));
}

TEST_P(NarrowFloats, ErrorsStayNearTheRoundingOfTheFactors) {
  Net net;
  const ValueId y = conv(net, net.input({1, 4, 4, 256}), 16, 3);
  compare(net, y, [](const Tensor& got, const Tensor& want) {
    EXPECT_TRUE(is_close(got, want, {.of_largest = GetParam() == Precision::Float16 ? 0x1p-9 : 0x1p-8}));
    EXPECT_FALSE(is_close(got, want, {})) << "that was float32";
  });
}

INSTANTIATE_TEST_SUITE_P(, NarrowFloats, testing::Values(Precision::Float16, Precision::BFloat16),
                         [](const auto& test) { return test.param == Precision::Float16 ? "fp16" : "bf16"; });

}  // namespace
}  // namespace ulna::test
