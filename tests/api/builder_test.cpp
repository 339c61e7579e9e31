// Building a model by hand, and walking its graph.
#include "api/support.hpp"
#include "graph/ops/control.hpp"
#include "runtime/api.hpp"
#include "ulna/graph.hpp"

namespace ulna::test {
namespace {

TEST(ModelBuilder, InfersShapesAndComputes) {
  ModelBuilder builder(21);
  const auto x = builder.input("x", DType::Float32, {-1, 1, 2, 3});
  Tensor weights = floats({1, 1, 1, 2}, {1, -1});
  const auto differences = builder.add("Conv", {x, builder.constant(weights)}, {{"pads", {0, 0, 0, 1}}});
  weights.values<float>()[0] = 100;  // The builder has its own copy.
  const auto y = builder.add("LeakyRelu", {differences}, {{"alpha", 0.5}});
  EXPECT_THAT(sizes_of(builder.info(y)), ElementsAre(-1, 1, 2, 3));
  const auto rows = builder.add_many("Split", {y}, 2, {{"axis", 2}, {"num_outputs", 2}});
  const auto capped = builder.add("Clip", {rows[1], {}, builder.constant(floats({}, {4}))});
  const Model model = builder.build({{"first", rows[0]}, {"second", capped}});

  const Tensor input = floats({1, 1, 2, 3}, {1, 2, 4, 9, 6, 5});
  const auto outputs = Runner(compile(model)).run({{"x", input}});
  EXPECT_THAT(reals_of(outputs.at("first")), ElementsAre(-0.5, -1, 4));
  EXPECT_THAT(reals_of(outputs.at("second")), ElementsAre(3, 1, 4));
  const Program inner = compile(model, {.outputs = {builder.info(differences).name}});
  EXPECT_THAT(reals_of(Runner(inner).run({input})[0]), ElementsAre(-1, -2, 4, 3, 1, 5));
}

TEST(ModelBuilder, TakesEveryKindOfAttributeAndOutlivesThem) {
  const Model model = [] {
    ModelBuilder builder(21);
    const auto x = builder.input("x", DType::Float32, {3});
    const auto table = builder.add("Constant", {}, {{"value", floats({3}, {10, 20, 30})}});
    const auto list = builder.add("Constant", {}, {{"value_floats", {0.5, 0.25, 0.125}}});
    const auto pads = builder.add("Constant", {}, {{"value_ints", {1, 0}}});
    const auto padded = builder.add("Pad", {builder.add("Sum", {x, table, list}), pads}, {{"mode", "edge"}});
    return builder.build({{"y", padded}, {"z", builder.add("com.microsoft.QuickGelu", {x}, {{"alpha", 0.F}})}});
  }();
  const std::vector<Tensor> outputs = Runner(compile(model)).run({floats({3}, {1, 2, 3})});
  EXPECT_THAT(reals_of(outputs[0]), ElementsAre(11.5, 11.5, 22.25, 33.125));
  EXPECT_THAT(reals_of(outputs[1]), ElementsAre(0.5, 1, 1.5));
}

TEST(ModelBuilder, FollowsItsOpset) {
  ModelBuilder old(11);
  const auto x = old.input("x", DType::Float32, {3});
  EXPECT_THAT(sizes_of(old.info(old.add("Unsqueeze", {x}, {{"axes", {0}}}))), ElementsAre(1, 3));
  ModelBuilder recent(21);
  EXPECT_THAT(error_of([&] { recent.add("Unsqueeze", {recent.input("x", DType::Float32, {3})}, {{"axes", {0}}}); }),
              HasSubstr("(Unsqueeze): "));
}

TEST(ModelBuilder, ReportsAMistakeWhereItIsMadeAndGoesOn) {
  ModelBuilder builder(21);
  const auto x = builder.input("x", DType::Float32, {2, 3});
  const auto foreign = ModelBuilder(21).input("x", DType::Float32, {2, 3});
  const struct {
    std::function<void()> mistake;
    const char* message;
  } cases[] = {
      {[&] { builder.add("MatMul", {x, x}); }, R"(node 0 "/MatMul_0" (MatMul): )"},
      {[&] { builder.add("relu", {x}); }, "(relu): there is no such operator"},
      {[&] { builder.add("Relu", {}); }, "input 0 is missing"},
      {[&] { builder.add("Relu", {x}, {{"alpha", 0.5}}); }, "the attribute \"alpha\" is not supported"},
      {[&] { builder.add("Softmax", {x}, {{"axis", "last"}}); }, "the attribute axis has the wrong type"},
      {[&] { builder.add("Softmax", {x}, {{"axis", 2}}); }, "axis"},
      {[&] { builder.add("Relu", {foreign}); }, "another builder"},
      {[&] { builder.add("If", {x}); }, "then_branch"},
      {[&] { builder.add_many("Relu", {x}, 2); }, "it has no output 1"},
      {[&] { builder.add_many("Relu", {x}, -1); }, "it cannot have -1 outputs"},
      {[&] { builder.input("x", DType::Float32, {}); }, "a tensor is named \"x\" already"},
      {[&] { builder.input("w", DType::Float32, {-2}); }, "has the size -2"},
      {[&] { builder.constant({}); }, "holds no tensor"},
      {[&] { builder.info({}); }, "left out"},
      {[&] { builder.build({}); }, "needs an output"},
      {[&] { builder.build({{"x", builder.add("Neg", {x})}}); }, "has the name of another tensor"},
  };
  for (const auto& c : cases) EXPECT_THAT(error_of(c.mistake), HasSubstr(c.message));
  const Model model = builder.build({{"y", builder.add("Abs", {x})}});
  builder.input("later", DType::Float32, {1});
  EXPECT_THAT(reals_of(Runner(compile(model)).run({floats({2, 3}, {-1, 2, -3, 4, -5, 6})})[0]),
              ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST(ModelBuilder, ItsModelsAreNeverMixedUpInACache) {
  const Program program = compile(dense_layers(128), {.cache = testing::TempDir() + "/unused"});
  EXPECT_THAT(program.cache_problem(), HasSubstr("built by hand"));
}

std::vector<std::string> ops_of(const GraphInfo& graph) {
  std::vector<std::string> ops;
  ops.reserve(graph.nodes.size());
  for (const GraphInfo::Node& node : graph.nodes)
    ops.push_back(node.op + (node.backend.empty() ? "" : "@") + node.backend);
  return ops;
}

TEST(GraphInfo, ShowsAModelAsImportedAndAsOptimised) {
  ModelBuilder builder(21);
  const auto x = builder.input("x", DType::Float32, {-1, 2});
  const auto weights = builder.add("Neg", {builder.constant(floats({2, 1}, {3, 4}))});
  const auto product = builder.add("MatMul", {x, weights});
  const Model model = builder.build({{"y", builder.add("Relu", {product})}});

  const GraphInfo loaded = graph_of(model);
  ASSERT_THAT(ops_of(loaded), ElementsAre("Unary", "MatMul", "Clamp"));
  EXPECT_EQ(loaded.nodes[0].sources.at(0).op, "Neg");
  EXPECT_EQ(loaded.nodes[1].inputs[0], loaded.inputs.at(0));
  EXPECT_EQ(loaded.nodes[2].inputs, loaded.nodes[1].outputs);
  EXPECT_EQ(loaded.outputs, loaded.nodes[2].outputs);
  EXPECT_EQ(loaded.values[loaded.inputs[0]].info.name, "x");
  EXPECT_EQ(loaded.values[loaded.outputs[0]].info.name, "y");
  const TensorInfo& middle = loaded.values[loaded.nodes[1].outputs[0]].info;
  EXPECT_EQ(middle.name, builder.info(product).name);
  EXPECT_THAT(sizes_of(middle), ElementsAre(-1, 1));

  const GraphInfo optimised = graph_of(compile(model));
  ASSERT_THAT(ops_of(optimised), ElementsAre("MatMul@cpu"));
  const GraphInfo::Node& fused = optimised.nodes[0];
  EXPECT_EQ(fused.sources.back().op, "Relu");
  EXPECT_THAT(reals_of(optimised.values[fused.inputs[1]].constant), ElementsAre(-3, -4));
  EXPECT_EQ(optimised.values[fused.outputs[0]].info.name, "y");
}

TEST(GraphInfo, HasTheBranchesOfAnIf) {
  const auto branch = [](const char* op) {
    ModelBuilder builder(21);
    const Model model = builder.build({{"y", builder.add(op, {builder.input("x", DType::Float32, {-1})})}});
    return std::make_shared<const Graph>(model.impl().data.entries[0].graph);
  };
  Net net;
  const ValueId condition = net.input({}, {DType::Bool});
  const Model model = net.model(
      net.add_many(If{}, {condition, net.input({4})}, std::vector<Element>(1), {branch("Exp"), branch("Relu")}));
  EXPECT_THAT(ops_of(graph_of(model).nodes.at(0).bodies.at(1)), ElementsAre("Clamp"));
  const GraphInfo placed = graph_of(compile(model));
  EXPECT_THAT(ops_of(placed), ElementsAre("If"));
  EXPECT_THAT(ops_of(placed.nodes[0].bodies.at(0)), ElementsAre("Unary@cpu"));
}

}  // namespace
}  // namespace ulna::test
