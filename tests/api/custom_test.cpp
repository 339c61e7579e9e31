#include "api/files.hpp"
#include "api/support.hpp"
#include "opencl/support.hpp"

namespace ulna::test {
namespace {

using Inputs = std::span<const Tensor>;

std::vector<Tensor> scale(const CustomNode& node, Inputs inputs) {
  Tensor y = inputs[0].clone();
  for (float& value : y.values<float>()) value *= std::get<float>(node.attributes.at("factor").value);
  return {y};
}

/// The positive elements, as a vector of int64.
std::vector<Tensor> positives(const CustomNode& /*node*/, Inputs inputs) {
  std::vector<double> kept = reals_of(inputs[0]);
  std::erase_if(kept, [](double value) { return value <= 0; });
  return {tensor_of_reals(DType::Int64, {std::ssize(kept)}, kept)};
}

Model one_node(const CustomOperator& op) {
  ModelBuilder builder(21, {{"my.Op", op}});
  return builder.build({{"y", builder.add("my.Op", {builder.input("x", DType::Float32, {-1, 2})})}});
}

TEST(CustomOperator, RunsInBothFormatsWithTheFilesAttributes) {
  const CustomOperator odd{[](const CustomNode& node, Inputs inputs) {
    EXPECT_EQ(std::get<std::int64_t>(node.attributes.at("count").value), 3);
    EXPECT_EQ(std::get<std::string>(node.attributes.at("mode").value), "fast");
    EXPECT_THAT(std::get<Attribute::Ints>(node.attributes.at("sizes").value), ElementsAre(4, 5));
    EXPECT_EQ(node.attributes.contains("custom_options"), node.name == "y");
    return scale(node, inputs);
  }};
  const LoadOptions options{{{"com.example.Odd", odd}, {"Odd", odd}}};
  const auto run = [&](const std::vector<std::byte>& file) {
    return reals_of(Runner(compile(load(file, {}, options), {.fallback = false})).run({floats({2}, {1, -2})})[0]);
  };
  EXPECT_THAT(run(onnx_with_custom_operator()), ElementsAre(-2.5, 5));
  EXPECT_THAT(run(tflite_with_custom_operator()), ElementsAre(2.5, -5));
  for (const auto& file : {onnx_with_custom_operator(), tflite_with_custom_operator()})
    EXPECT_THAT(error_of([&] { compile(load(file)); }), HasSubstr("or supply it when loading"));
}

TEST(CustomOperator, MayTakeABuiltInOnesPlace) {
  const CustomOperator same{[](const CustomNode&, Inputs inputs) { return std::vector{inputs[0]}; }};
  const Model model = load(onnx_with_custom_operator(), {}, {{{"com.example.Odd", {scale}}, {"Neg", same}}});
  EXPECT_THAT(reals_of(Runner(compile(model)).run({floats({2}, {1, -2})})[0]), ElementsAre(2.5, -5));
}

Model scale_between_convolutions() {
  ModelBuilder builder(21, {{"my.Scale", {scale}}});
  const auto weights = builder.constant(floats({1, 1, 2}, {1, 1}));
  const auto sums = builder.add("Conv", {builder.input("x", DType::Float32, {1, 1, -1}), weights});
  const auto scaled = builder.add("my.Scale", {sums}, {{"factor", 10.0}});
  return builder.build({{"y", builder.add("Conv", {scaled, weights})}});
}

TEST(CustomOperator, KeepsTheRankThatItsReadersNeed) {
  Runner runner(compile(scale_between_convolutions(), {.fallback = false}));
  EXPECT_THAT(reals_of(runner.run({floats({1, 1, 4}, {1, 2, 3, 4})})[0]), ElementsAre(80, 120));
  EXPECT_THAT(reals_of(runner.run({floats({1, 1, 3}, {1, 2, 3})})[0]), ElementsAre(80));
}

using OpenClCustomOperator = OpenCl;

TEST_F(OpenClCustomOperator, RunsOnTheHostBetweenTheDevicesStages) {
  Runner runner(compile(scale_between_convolutions(), opencl_options()));
  EXPECT_THAT(reals_of(runner.run({floats({1, 1, 4}, {1, 2, 3, 4})})[0]), ElementsAre(80, 120));
}

TEST(CustomOperator, MayGiveAnotherTypeAndASizeThatDependsOnData) {
  const auto infer = [](CustomNode& node) {
    node.outputs[0] = {.name = {}, .dtype = DType::Int64, .shape = std::vector<Dimension>(1)};
  };
  Runner runner(compile(one_node({positives, infer})));
  EXPECT_THAT(reals_of(runner.run({floats({2, 2}, {1, -2, 3, 4})})[0]), ElementsAre(1, 3, 4));
  EXPECT_THAT(reals_of(runner.run({floats({1, 2}, {-1, -2})})[0]), ElementsAre());
}

TEST(CustomOperator, IsInferredAgainForTheShapesThatCompilingFixes) {
  const auto infer = [](CustomNode& node) { node.outputs[0].shape = node.inputs[0].shape; };
  const Model model = one_node({scale, infer});
  EXPECT_THAT(sizes_of(model.outputs()[0]), ElementsAre(-1, 2));
  EXPECT_THAT(sizes_of(compile(model, {.shapes = {{"x", {5, 7}}}}).outputs()[0]), ElementsAre(5, 7));
}

TEST(CustomOperator, IsHeldToItsTypes) {
  const auto error_with = [](const CustomOperator& op) {
    return error_of([&] { Runner(compile(one_node(op))).run({floats({1, 2}, {1, 2})}); });
  };
  const auto giving = [](const std::vector<Tensor>& results) {
    return CustomOperator{[results](const CustomNode&, Inputs) { return results; }};
  };
  EXPECT_THAT(error_with({positives}), HasSubstr("(my.Op): its run function gives output 0 as int64 [2], but the graph "
                                                 "expects float32 [?, ?]. If that is right, say so in its infer"));
  EXPECT_THAT(error_with(giving({floats({2}, {1, 2})})), HasSubstr("as float32 [2], but"));
  EXPECT_THAT(error_with(giving({})), HasSubstr("gives 0 outputs, but the node has 1"));
  EXPECT_THAT(error_with(giving({Tensor()})), HasSubstr("gives no tensor for output 0"));
  EXPECT_THAT(error_with({}), HasSubstr("has no run function"));
  EXPECT_THAT(error_with({scale, [](CustomNode& node) { node.outputs.clear(); }}), HasSubstr("gives 0 outputs"));
}

TEST(CustomOperator, ItsExceptionsReachTheCallerAndTheRunnerGoesOn) {
  Runner runner(compile(one_node({[](const CustomNode&, Inputs inputs) {
    if (reals_of(inputs[0])[0] == 1) throw Error("one is too small");
    if (reals_of(inputs[0])[0] == 2) throw std::out_of_range("two");
    return std::vector{inputs[0]};
  }})));
  EXPECT_EQ(error_of([&] { runner.run({floats({1, 2}, {1, 0})}); }), R"(node 0 "/my.Op_0" (my.Op): one is too small)");
  EXPECT_THROW(runner.run({floats({1, 2}, {2, 0})}), std::out_of_range);
  EXPECT_THAT(reals_of(runner.run({floats({1, 2}, {3, 0})})[0]), ElementsAre(3, 0));
}

}  // namespace
}  // namespace ulna::test
