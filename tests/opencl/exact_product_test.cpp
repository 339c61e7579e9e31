// Quantised products on OpenCL give the reference's bytes.
#include "backends/opencl/choice.hpp"
#include "opencl/support.hpp"
#include "support/products.hpp"

namespace ulna::test {
namespace {

using enum DType;
using OpenClExactProduct = OpenCl;

constexpr Tolerance kSameBytes = {.steps = 0};
constexpr OnDevice kDesktop = {.profile = opencl::Profile::Desktop};

Tensor filled(DType dtype, const Shape& shape, Index value) {
  return tensor_of_ints(dtype, shape, std::vector<Index>(element_count(shape), value));
}

/// It spans about +-`range`.
Element spanning(DType dtype, double range, int zero_point = 0) {
  return {dtype, per_tensor(static_cast<float>(range / (width_of(dtype) == 1 ? 128 : 32768)), zero_point)};
}

struct Layer {
  Op op;
  ProductShapes shapes;
};

Layer layer_of(std::uint64_t number) {
  const Window same = {.padding = Padding::SameUpper};
  const Layer layers[] = {
      {Conv{.window = same}, {{1, 9, 11, 72}, {20, 3, 3, 72}, 0, 20, 648}},
      {Conv{.window = same, .groups = 24}, {{2, 13, 11, 24}, {24, 3, 3, 1}, 0, 24, 9}},
      {MatMul{.transpose_b = true}, {{70, 33}, {25, 33}, 0, 25, 33}},
      {ConvTranspose{.window = {.strides = {2, 2}}}, {{1, 7, 6, 9}, {12, 3, 3, 9}, 0, 12, 36}},
  };
  return layers[number % std::size(layers)];
}

TEST_F(OpenClExactProduct, TakesEveryWidth) {
  const struct {
    const char* why;
    Arithmetic arithmetic;
    Element x, w;
    DType bias;
  } cases[] = {
      {"int16 by int8", Arithmetic::Tflite, spanning(Int16, 1), spanning(Int8, 0.9), Int64},
      {"int8", Arithmetic::Tflite, spanning(Int8, 1, -20), spanning(Int8, 0.9), Int32},
      {"int16 with 32-bit sums", Arithmetic::Tflite, spanning(Int16, 1), spanning(Int8, 0.9), Int32},
      {"uint8", Arithmetic::Tflite, spanning(UInt8, 1, 100), spanning(UInt8, 0.9, 140), Int32},
      {"steps of 17 bits", Arithmetic::Onnx, spanning(UInt16, 1, 30000), spanning(Int8, 0.9, 3), Int32},
      {"int16 by int16", Arithmetic::Tflite, spanning(Int16, 1), spanning(Int16, 0.9), Int64},
      {"a float factor", Arithmetic::Onnx, spanning(UInt8, 1, 100), spanning(Int8, 0.9), Int32},
  };
  // The counts of cases and of layers have no common factor, so a long run meets every pair.
  for (std::uint64_t seed = 0; seed < seed_count(std::size(cases)); ++seed) {
    const auto& c = cases[seed % std::size(cases)];
    const auto [op, shapes] = layer_of(seed);
    Net net(seed, c.arithmetic);
    const Builder::Inputs inputs = {net.input(shapes.x, c.x), net.weights(shapes.weights, c.w),
                                    net.weights({shapes.channels}, {c.bias})};
    const double range = net.random.real(0.5, 1) * std::sqrt(static_cast<double>(shapes.depth));
    const ValueId y = net.add(op, inputs, spanning(c.x.dtype, range, c.x.quant->zero_point()));
    const opencl::ForcedAlternative forced(static_cast<int>(net.random.between(0, 1000)));
    EXPECT_TRUE(opencl_matches(net, {y}, kSameBytes, kDesktop)) << c.why << ", seed " << seed;
  }
}

TEST_F(OpenClExactProduct, RoundsTiesAndFactorsAboveOne) {
  Net net(1, Arithmetic::Tflite);
  const ValueId x = net.input({256, 1}, {Int8, per_tensor(1, 0)});
  const auto times = [&](const std::vector<float>& scales) {
    const auto quant = std::make_shared<const Quantization>(Quantization{scales, {0, 0, 0, 0}, 0});
    return net.add(MatMul{.transpose_b = true}, {x, net.constant(filled(Int8, {4, 1}, 1), quant)},
                   {Int8, per_tensor(1, 3)});
  };
  EXPECT_TRUE(opencl_matches(net, {times({0.5F, 0.25F, 0.375F, 1e-12F}), times({1, 1.5F, 0.125F, 1e20F})}, kSameBytes,
                             kDesktop));
}

TEST_F(OpenClExactProduct, SumsPassThirtyTwoBits) {
  const struct {
    const char* why;
    DType dtype;
    Index depth;
    DType bias_dtype;
    Index bias;
    float y_scale;
  } cases[] = {
      {"int16", Int16, 1000, Int64, Index{1} << 33, 5e5F},
      {"int8 with the largest bias", Int8, 1000, Int32, INT32_MAX, 3e7F},
      {"very deep int8", Int8, 140000, Int32, 0, 3e7F},
  };
  for (const auto& c : cases) {
    Net net(1, Arithmetic::Tflite);
    const ValueId x = net.input(filled(c.dtype, {3, c.depth}, highest_of(c.dtype)), {c.dtype, per_tensor(1, 0)});
    const ValueId w = net.constant(filled(Int8, {8, c.depth}, 127), per_tensor(1, 0));
    const ValueId bias = net.constant(filled(c.bias_dtype, {8}, c.bias));
    const ValueId y = net.add(MatMul{.transpose_b = true}, {x, w, bias}, {c.dtype, per_tensor(c.y_scale, 0)});
    EXPECT_TRUE(opencl_matches(net, {y}, kSameBytes, kDesktop)) << c.why;
  }
}

}  // namespace
}  // namespace ulna::test
