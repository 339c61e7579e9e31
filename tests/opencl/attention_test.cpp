#include "graph/ops/attention.hpp"

#include "opencl/support.hpp"

namespace ulna::test {
namespace {

using enum Binary::Kind;
using OpenClAttention = OpenCl;

ValueId reshape(Net& net, ValueId x, const Shape& shape) { return net.add(Reshape{}, {x, net.ints(shape)}); }
ValueId transpose(Net& net, ValueId x, const Ints& permutation) { return net.add(Transpose{permutation}, {x}); }
ValueId wide_input(Net& net, const Shape& shape) { return net.input(net.random.reals(shape, -2, 2)); }

TEST_F(OpenClAttention, MatchesReferenceAtAnySize) {
  const struct {
    const char* why;
    Index queries, keys, key_depth, value_depth;
  } cases[] = {
      {"whole tiles", 128, 128, 32, 32},
      {"ragged tiles", 37, 197, 64, 64},
      {"blocks of 32 queries, and a depth that is padded", 96, 33, 80, 96},
      {"depths that differ and leave vectors", 19, 70, 7, 35},
      {"deeper than any tile", 9, 40, 132, 520},
      {"one query", 1, 200, 64, 64},
  };
  for (const auto& c : cases) {
    Net net;
    const ValueId y =
        net.add(Attention{}, {wide_input(net, {2, 4, c.queries, c.key_depth}),
                              wide_input(net, {2, 2, c.keys, c.key_depth}), net.input({2, 2, c.keys, c.value_depth})});
    EXPECT_TRUE(opencl_matches(net, {y})) << c.why;
  }
}

TEST_F(OpenClAttention, TakesEveryAttribute) {
  using enum Attention::Layout;
  // The last has so few queries that its keys are cut into parts.
  for (const auto& [batch, queries, keys] : {std::array<Index, 3>{2, 45, 150}, {1, 1, 3000}}) {
    for (const Index window : {Index{0}, keys / 2}) {
      Net net;
      const Attention op{PositionsFirst, PositionsFirst, 0.4F, 3, true, window};
      // A negative position leaves the first queries with no key.
      const std::vector<Index> starts = batch == 1 ? std::vector{keys - 300} : std::vector{keys - queries, Index{-20}};
      const ValueId y = net.add(op, {wide_input(net, {batch, queries, 2, 16}), wide_input(net, {batch, keys, 1, 16}),
                                     net.input({batch, keys, 1, 24}), net.input({2, 1, keys}),
                                     net.input(tensor_of_ints(DType::Int64, {batch}, starts)), net.input({2})});
      EXPECT_TRUE(opencl_matches(net, {y})) << queries << " queries, window " << window;
    }
  }
}

TEST_F(OpenClAttention, RescalesAsTheMaximumGrowsAndGivesZerosWithoutKeys) {
  Net net;
  Tensor bias = net.random.reals({20, 300}, 0, 0);
  for (Index i = 0; i < 20 * 300; ++i)
    bias.values<float>()[i] = i < 300 || i % 300 < 110 ? -HUGE_VALF : static_cast<float>(i % 300) / 8;
  const ValueId y = net.add(
      Attention{}, {net.input({1, 2, 20, 8}), net.input({1, 1, 300, 8}), net.input({1, 1, 300, 8}), net.input(bias)});
  EXPECT_TRUE(opencl_matches(net, {y}));
}

TEST_F(OpenClAttention, IsOneStepWhereAFileSpellsItOut) {
  Net net;
  std::vector<ValueId> heads;
  const ValueId all = transpose(net, reshape(net, net.input({2, 21, 96}), {2, 21, 3, 2, 16}), {2, 0, 3, 1, 4});
  for (const Index i : {0, 1, 2}) heads.push_back(reshape(net, slice(net, all, 0, i, i + 1), {2, 2, 21, 16}));
  ValueId scores = net.add(MatMul{}, {heads[0], transpose(net, heads[1], {0, 1, 3, 2})});
  scores = binary(net, Add, binary(net, Mul, scores, net.scalar(DType::Float32, 0.7)), net.input({2, 1, 1, 21}));
  // These masks hide whole rows too: by infinity, which gives NaN, and by a number that swallows the scores.
  scores = net.add(Select{}, {net.input({21, 1}, {DType::Bool}), net.scalar(DType::Float32, -3e38), scores});
  scores = net.add(Select{}, {net.input({2, 21, 1}, {DType::Bool}), scores, net.scalar(DType::Float32, -HUGE_VAL)});
  const ValueId y = transpose(net, net.add(MatMul{}, {net.add(Softmax{}, {scores}), heads[2]}), {0, 2, 1, 3});
  EXPECT_EQ(opencl_steps(net, {y}), "attention");
  EXPECT_TRUE(opencl_matches(net, {y}));
}

TEST_F(OpenClAttention, ReadsKeysThatLieTransposed) {
  Net net;
  const ValueId scores = net.add(MatMul{}, {net.input({3, 19, 40}), net.input({3, 40, 70})});
  const ValueId y = net.add(MatMul{}, {net.add(Softmax{}, {scores}), net.input({3, 70, 36})});
  EXPECT_EQ(opencl_steps(net, {y}), "attention");
  EXPECT_TRUE(opencl_matches(net, {y}));
}

}  // namespace
}  // namespace ulna::test
