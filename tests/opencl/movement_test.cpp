// Operators that move elements. A test puts all its cases in one graph, since each Program opens the device anew.
#include "graph/ops/movement.hpp"

#include "backends/opencl/driver/lowered_limits.hpp"
#include "graph/ops/elementwise.hpp"
#include "graph/ops/indexing.hpp"
#include "opencl/every_type.hpp"

namespace ulna::test {
namespace {

using enum DType;

TEST_F(OpenCl, TransposeMatchesReference) {
  const struct {
    const char* why;
    DType dtype;
    Shape shape;
    Ints permutation;
  } cases[] = {
      {"whole tiles", Float32, {2, 64, 32}, {0, 2, 1}},
      {"ragged tiles, of merged axes", Float32, {3, 5, 9, 36}, {0, 3, 1, 2}},
      {"the planes' axes lie apart", Float32, {44, 3, 13}, {2, 1, 0}},
      {"a picture's three channels", Float32, {2, 3, 8, 10}, {0, 2, 3, 1}},
      {"the innermost axis stays", Float32, {2, 5, 3, 8}, {0, 2, 1, 3}},
      {"bytes", UInt8, {2, 40, 68}, {0, 2, 1}},
      {"64 bits, and several other axes", Int64, {2, 14, 3, 1, 33}, {2, 4, 3, 0, 1}},
  };
  Net net;
  std::vector<ValueId> outputs;
  for (const auto& c : cases) outputs.push_back(net.add(Transpose{c.permutation}, {net.input(c.shape, {c.dtype})}));
  EXPECT_TRUE(opencl_matches(net, outputs, kExactly));
}

TEST_F(OpenCl, TransposeUsesLocalMemoryOnlyWhereItMay) {
  Net net;
  const std::vector outputs = {net.add(Transpose{{0, 2, 1}}, {net.input({2, 64, 32})})};
  EXPECT_EQ(opencl_steps(net, outputs), "tiled transpose");
  EXPECT_EQ(opencl_steps(net, outputs, opencl_options(opencl::Profile::Mobile)), "transpose");
  for (const opencl::Limits limits : {opencl::Limits{.largest_group = 32}, opencl::Limits{.local_memory = 4096}}) {
    const opencl::LoweredLimits lowered(limits);
    EXPECT_EQ(opencl_steps(net, outputs), "transpose");
    EXPECT_TRUE(opencl_matches(net, outputs, kExactly, kOnDesktop));
  }
}

TEST_F(OpenCl, DepthToSpaceMatchesReferenceInEveryModeAndType) {
  Net net;
  std::vector<ValueId> outputs;
  for (const Element& element : every_element(net.random)) {
    for (const bool channels_outermost : {false, true}) {
      const ValueId deep = any_bits(net, {2, 3, 5, 45}, element);
      const ValueId wide = any_bits(net, {2, 9, 15, 5}, element);
      outputs.push_back(net.add(DepthToSpace{3, channels_outermost, false}, {deep}));
      outputs.push_back(net.add(DepthToSpace{3, channels_outermost, true}, {wide}));
    }
  }
  for (const bool channels_outermost : {false, true}) {
    for (const bool inverse : {false, true}) {
      for (const Index block : {1, 2, 4})
        outputs.push_back(net.add(DepthToSpace{block, channels_outermost, inverse}, {net.input({2, 4, 8, 64})}));
    }
  }
  EXPECT_TRUE(opencl_equals(net, outputs, /*rewrites=*/false));
}

TEST_F(OpenCl, SplitMatchesReferenceOnEveryAxisAndInEveryType) {
  Net net;
  std::vector<ValueId> outputs;
  const auto add = [&](const std::vector<ValueId>& parts) {
    outputs.insert(outputs.end(), parts.begin(), parts.end());
  };
  for (const Element& element : every_element(net.random)) {
    // A Split is the runtime's, and lies on the side of what it splits.
    const ValueId x = net.add(Transpose{{0, 2, 1}}, {any_bits(net, {7, 9, 7}, element)});
    for (const Index axis : {0, 1, -1}) {
      add(net.add_many(Split{axis}, {x}, 3));
      add(net.add_many(Split{axis}, {x, net.ints({1, -1, 0, 3})}, 4));
    }
  }
  EXPECT_TRUE(opencl_equals(net, outputs, /*rewrites=*/false));
  Options options = opencl_options();
  options.optimize = false;
  const std::string steps = opencl_steps(net, outputs, options);
  // Of each element's 21 parts, 3 are empty, and the 6 along the first axis may be views.
  EXPECT_GE(std::ranges::count(steps, ','), 12 * std::ssize(every_element(net.random))) << steps;
}

TEST_F(OpenCl, PadMatchesReferenceInEveryMode) {
  const struct {
    const char* why;
    Shape shape;
    std::vector<Index> amounts;
  } cases[] = {
      {"a picture", {2, 5, 6, 8}, {0, 1, 2, 0, 0, 2, 1, 0}},
      {"wider than the input", {2, 3, 1, 4}, {0, 7, 3, 0, 0, 8, 2, 0}},
      {"cropped and padded", {2, 6, 5, 4}, {0, -2, 3, 0, 0, 3, -1, 0}},
      {"shifted, at the same size", {2, 6, 5, 4}, {0, -2, 1, 0, 0, 2, -1, 0}},
      {"every axis", {2, 3, 4, 5}, {1, 1, 2, 3, 1, 0, 1, 2}},
      {"whole vectors of channels", {2, 3, 4, 8}, {1, 1, 1, 4, 1, 1, 1, 8}},
      {"channels that leave their vectors", {2, 3, 4, 8}, {1, 1, 1, 2, 1, 1, 1, 2}},
  };
  Net net;
  std::vector<ValueId> outputs;
  using enum Pad::Mode;
  for (const auto& c : cases) {
    const ValueId x = net.input(c.shape);
    for (const Pad::Mode mode : {Constant, Reflect, Symmetric, Edge, Wrap})
      outputs.push_back(net.add(Pad{mode}, {x, net.ints(c.amounts)}));
    outputs.push_back(net.add(Pad{}, {x, net.ints(c.amounts), net.input({})}));
  }
  for (const Element& element : {net.random.bytes(Int8), Element{Int64}}) {
    const ValueId x = net.input({3, 16}, element);
    outputs.push_back(net.add(Pad{}, {x, net.ints({1, 2}), kNoValue, net.ints({0})}));
    outputs.push_back(net.add(Pad{}, {x, net.ints({2, 0, 1, 0}), net.weights({}, element)}));
  }
  EXPECT_TRUE(opencl_matches(net, outputs, kExactly));
}

TEST_F(OpenCl, PadTakesFollowers) {
  Net net;
  const ValueId padded = net.add(Pad{}, {net.input({6, 8}), net.ints({0, 0, 0, 4})});
  const std::vector outputs = {net.add(Binary{Binary::Kind::Add}, {padded, net.input({6, 12})})};
  EXPECT_EQ(opencl_steps(net, outputs), "pad");
  EXPECT_TRUE(opencl_matches(net, outputs, kExactly, kOnDesktop));
}

TEST_F(OpenCl, ExpandAndTileMatchReference) {
  Net net;
  const std::vector outputs = {
      net.add(Expand{}, {net.input({}), net.ints({3, 5})}),
      net.add(Expand{}, {net.input({3, 1, 8}), net.ints({2, 1, 4, 8})}),
      net.add(Expand{}, {net.input({3, 1}, {Bool}), net.ints({3, 7})}),
      net.add(Tile{}, {net.input({2, 3, 4}), net.ints({2, 1, 3})}),
      net.add(Tile{}, {net.input({1, 5}, {Int64}), net.ints({4, 2})}),
      net.add(Tile{}, {net.input({2, 1, 1, 1, 3, 1, 1, 1, 3}), net.ints({2, 1, 1, 1, 2, 1, 1, 1, 2})}),
  };
  EXPECT_TRUE(opencl_matches(net, outputs, kExactly));
}

TEST_F(OpenCl, RangeMatchesReference) {
  const struct {
    DType dtype;
    double start, limit, step;
  } cases[] = {{Float32, -3.3, 700, 0.1},
               {Float32, 5, -5, -0.75},
               {Float16, 1, 90, 0.3},
               {Int32, 7, -3000, -3},
               {Int64, -1e15, 1e15, 1e12}};
  Net net;
  std::vector<ValueId> outputs;
  for (const auto& c : cases) {
    const auto scalar = [&](double value) { return net.input(tensor_of_reals(c.dtype, {}, {&value, 1})); };
    outputs.push_back(net.add(Range{}, {scalar(c.start), scalar(c.limit), scalar(c.step)}));
  }
  EXPECT_TRUE(opencl_equals(net, outputs, /*rewrites=*/false, kOnDesktop));
}

}  // namespace
}  // namespace ulna::test
