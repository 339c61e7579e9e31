// The public API: shapes that change, fallback, control flow, state and errors.
#include "graph/ops/control.hpp"
#include "graph/ops/indexing.hpp"
#include "support/layers.hpp"

namespace ulna::test {
namespace {

using enum Binary::Kind;

Tensor int64s(const Shape& shape, const std::vector<Index>& values) {
  return tensor_of_ints(DType::Int64, shape, values);
}

std::vector<Index> ints_of(const Tensor& tensor) { return to_ints({tensor.dtype(), tensor.shape()}, tensor.data()); }

std::shared_ptr<const Graph> body_of(const Net& net, const std::vector<ValueId>& outputs) {
  auto graph = std::make_shared<Graph>(net.graph());
  graph->set_outputs(outputs);
  return graph;
}

TEST(Runner, FollowsChangingShapes) {
  Net net;
  const ValueId x = net.graph().add_input({DType::Float32, {unknown_dim(), unknown_dim(), 5, 3}});
  const Model model = net.model({net.add(Flatten{}, {conv(net, x, 4, 3)})});
  Runner runner(compile(model));
  for (const Index rows : {1, 50, 2, 0, 50}) {
    const std::vector<Tensor> inputs = {net.random.tensor({}, {2, rows, 5, 3})};
    EXPECT_TRUE(is_close(runner.run(inputs)[0], run_reference(model, inputs)[0], {})) << rows;
  }
}

TEST(Runner, FollowsSizesThatDependOnData) {
  Net net;
  const ValueId limit = net.add(Reduce{Reduce::Kind::Max, false}, {net.input({3}, {DType::Int64})});
  Runner runner(
      compile(net.model({net.add(Range{}, {net.scalar(DType::Int64, 0), limit, net.scalar(DType::Int64, 1)})})));
  EXPECT_EQ(ints_of(runner.run({int64s({3}, {1, 3, 2})})[0]), (std::vector<Index>{0, 1, 2}));
  EXPECT_EQ(ints_of(runner.run({int64s({3}, {1, 0, 2})})[0]), (std::vector<Index>{0, 1}));
}

TEST(Runner, RefusesInputsThatDoNotFitAndThenWorks) {
  Net net;
  const Model model = net.model({net.add(kRelu, {net.input({2, 3})})});
  Runner runner(compile(model));
  EXPECT_EQ(error_of([&] { runner.run(std::vector<Tensor>{}); }), "the model takes 1 input(s) (\"x0\"), but got 0");
  EXPECT_EQ(error_of([&] { runner.run({Tensor(DType::Int32, {2, 3})}); }),
            "input \"x0\" is int32, but the model takes float32");
  EXPECT_EQ(error_of([&] { runner.run({Tensor(DType::Float32, {6})}); }),
            "input \"x0\" has the shape [6], but the model takes [2, 3]");
  EXPECT_EQ(error_of([&] { runner.run({{"x\n", net.inputs[0]}}); }),
            "no input is named \"x\\n\". The model takes \"x0\"");
  EXPECT_TRUE(is_close(runner.run({{"x0", net.inputs[0]}}).at("the output numbered 0"),
                       run_reference(model, net.inputs)[0], {}));
  EXPECT_EQ(Runner(compile(model, {.shapes = {{"x0", {4, 1}}}})).run({Tensor(DType::Float32, {4, 1})})[0].size(), 4);
}

TEST(Program, ShowsAFallbackOrRefusesIt) {
  Net net;
  const ValueId doubles = net.input({2, 2}, {DType::Float64});
  const Model model = net.model({net.add(kRelu, {net.input({2})}), net.add(MatMul{}, {doubles, doubles})});
  const std::vector<NodeInfo> nodes = compile(model).nodes();
  ASSERT_EQ(nodes.size(), 2);
  EXPECT_EQ(nodes[0].backend + nodes[0].fallback_reason, "cpu");
  EXPECT_EQ(nodes[1].backend, "ref");
  EXPECT_EQ(nodes[1].fallback_reason, "cpu: it has no kernel for this MatMul from float64, float64 to float64");
  EXPECT_TRUE(
      error_of([&] { compile(model, {.fallback = false}); }).ends_with("Allow fallback, or list the backend ref"));
  EXPECT_TRUE(error_of([&] { compile(model, {.backends = {"npu"}}); }).starts_with("there is no backend \"npu\""));
}

TEST(ControlFlow, ALoopCarriesSwapsAndCollects) {
  Net body;
  body.input({}, {DType::Int64});
  const ValueId goes_on = body.input({}, {DType::Bool});
  const ValueId a = body.input({}, {DType::Int64});
  const ValueId b = body.input({}, {DType::Int64});
  Net net;
  const ValueId one = net.scalar(DType::Int64, 1);
  const std::vector<ValueId> outputs =
      net.add_many(Loop{2}, {net.input({}, {DType::Int64}), kNoValue, one, one},
                   std::vector<Element>(3, {DType::Int64}), {body_of(body, {goes_on, b, binary(body, Add, a, b), a})});
  Runner runner(compile(net.model(outputs)));
  const std::vector<Tensor> eleven = runner.run({int64s({}, {11})});
  EXPECT_EQ(ints_of(eleven[0])[0], 144);
  EXPECT_EQ(ints_of(eleven[2]), (std::vector<Index>{1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89}));
  const std::vector<Tensor> none = runner.run({int64s({}, {0})});
  EXPECT_EQ(ints_of(none[0])[0], 1);
  EXPECT_EQ(none[2].shape(), std::vector<Index>{0});
}

TEST(ControlFlow, OnlyTheTakenBranchMustFit) {
  Net then_net;
  const ValueId squeezed = then_net.add(Squeeze{}, {then_net.dynamic_input({1}), then_net.ints({0})});
  Net else_net;
  const ValueId same = else_net.dynamic_input({1});
  Net net;
  const Builder::Inputs inputs = {net.input({}, {DType::Bool}), net.input({3})};
  Runner runner(compile(net.model(net.add_many(If{}, inputs, std::vector<Element>(1),
                                               {body_of(then_net, {squeezed}), body_of(else_net, {same})}))));
  const auto run = [&](Index condition) {
    return runner.run({tensor_of_ints(DType::Bool, {}, {&condition, 1}), net.inputs[1]});
  };
  EXPECT_TRUE(error_of([&] { run(1); }).ends_with("axis 0 of the shape [3] is not of size 1"));
  EXPECT_TRUE(is_close(run(0)[0], net.inputs[1], {}));
}

TEST(State, LivesInTheRunnerAndCanBeReset) {
  Net net;
  const auto read = [&] { return net.add_many(ReadState{0, 0}, {}, std::vector<Element>{{DType::Int64}})[0]; };
  const ValueId before = read();
  net.add_many(WriteState{0}, {binary(net, Add, before, net.input({}, {DType::Int64}))}, 0);
  const Program program = compile(net.model({before, read()}, {{"total", int64s({}, {100})}}));
  Runner runner(program);
  const auto add = [](Runner& to, Index amount) {
    const std::vector<Tensor> outputs = to.run({int64s({}, {amount})});
    return std::pair(ints_of(outputs[0])[0], ints_of(outputs[1])[0]);
  };
  EXPECT_EQ(add(runner, 1), std::pair(Index{100}, Index{101}));
  EXPECT_EQ(add(runner, 2), std::pair(Index{101}, Index{103}));
  Runner other(program);
  EXPECT_EQ(add(other, 5).second, 105);
  runner.reset();
  EXPECT_EQ(add(runner, 7).second, 107);
}

TEST(Subnormals, AreFlushedOnEveryThreadDuringARunOnly) {
  Net net;
  const ValueId x = net.input(net.random.reals({1 << 18}, 1e-40, 2e-40));
  const Model model = net.model({binary(net, Mul, x, net.scalar(DType::Float32, 1e30))});
  const Tensor flushed = Runner(compile(model, {.threads = 3})).run(net.inputs)[0];
  EXPECT_EQ(std::ranges::count(flushed.values<float>(), 0.F), flushed.size());
  const volatile float tiny = net.inputs[0].values<float>()[0];
  EXPECT_GT(tiny * 1e30F, 0);
}

TEST(Scale, ALongChainNeedsNoDeepStack) {
  Net net;
  ValueId y = net.input({2, 3});
  for (int i = 0; i < 20000; ++i) y = net.add(Unary{Unary::Kind::Neg}, {net.add(Transpose{{1, 0}}, {y})});
  EXPECT_TRUE(is_close(Runner(compile(net.model({y}))).run(net.inputs)[0], net.inputs[0], {.of_largest = 0}));
}

}  // namespace
}  // namespace ulna::test
