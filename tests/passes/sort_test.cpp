// Graph::sort returns at once for a sorted graph, so it must notice each kind of edit.
#include <fmt/ranges.h>

#include "support/layers.hpp"

namespace ulna::test {
namespace {

/// Such as "Unary(0)1 -> 1 of 2": each node with its inputs and outputs, the graph's outputs, and how many values.
std::string sorted(Graph& graph) {
  graph.sort();
  std::string text;
  for (const Node& node : graph.nodes())
    text += fmt::format("{}({}){} ", node.op.name(), fmt::join(node.inputs, ","), fmt::join(node.outputs, ","));
  return text + fmt::format("-> {} of {}", fmt::join(graph.outputs(), ","), graph.value_count());
}

class Sort : public testing::Test {
 protected:
  void SetUp() override {
    const ValueId x = net.input({4});
    const ValueId exp = net.add(Unary{Unary::Kind::Exp}, {x});
    const ValueId sum = binary(net, Binary::Kind::Add, x, x);
    graph.set_outputs({binary(net, Binary::Kind::Mul, exp, sum)});
    ASSERT_EQ(sorted(graph), kAsBuilt);
  }

  static constexpr const char* kAsBuilt = "Unary(0)1 Binary(0,0)2 Binary(1,2)3 -> 3 of 4";
  Net net;
  Graph& graph = net.graph();
};

TEST_F(Sort, DropsANodeThatNothingReads) {
  graph.set_input(2, 0, 0);
  EXPECT_EQ(sorted(graph), "Binary(0,0)1 Binary(0,1)2 -> 2 of 3");
}

TEST_F(Sort, DropsWhatNoOutputNeeds) {
  graph.set_outputs({1});
  EXPECT_EQ(sorted(graph), "Unary(0)1 -> 1 of 2");
}

TEST_F(Sort, DropsARemovedNode) {
  graph.remove_node(graph.value(net.add(Unary{Unary::Kind::Exp}, {3})).producer);
  EXPECT_EQ(sorted(graph), kAsBuilt);
}

TEST_F(Sort, DropsAnUnusedConstant) {
  net.weights({4});
  EXPECT_EQ(sorted(graph), kAsBuilt);
}

TEST_F(Sort, PutsANodeAfterItsNewProducer) {
  graph.set_input(0, 0, 2);
  EXPECT_EQ(sorted(graph), "Binary(0,0)1 Unary(1)2 Binary(2,1)3 -> 3 of 4");
}

TEST_F(Sort, PutsReadersBackInOrder) {
  graph.set_input(0, 0, 2);
  graph.set_input(0, 0, 0);
  ASSERT_EQ(graph.value(0).uses.back().node, 0);
  EXPECT_EQ(sorted(graph), kAsBuilt);
  EXPECT_EQ(graph.value(0).uses.front().node, 0);
}

TEST_F(Sort, RefusesACycle) {
  graph.set_input(0, 0, 1);
  EXPECT_EQ(error_of([&] { graph.sort(); }), "the graph has a cycle");
}

}  // namespace
}  // namespace ulna::test
