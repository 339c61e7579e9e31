// Gathers, scatters, TopK and running totals.
#include "graph/ops/indexing.hpp"

#include <cmath>

#include "backends/opencl/driver/driver.hpp"
#include "graph/ops/elementwise.hpp"
#include "graph/ops/numeric.hpp"
#include "graph/ops/selection.hpp"
#include "opencl/every_type.hpp"

namespace ulna::test {
namespace {

using enum DType;

constexpr Combine kCombines[] = {Combine::Update, Combine::Add, Combine::Sub, Combine::Mul, Combine::Max, Combine::Min};

/// Element i counts along an axis of sizes[i % their number], from either end.
ValueId indices(Net& net, const Shape& shape, const Ints& sizes, DType dtype = Int64) {
  std::vector<Index> values(element_count(shape));
  for (Index i = 0; i < std::ssize(values); ++i)
    values[i] = net.random.between(-sizes[i % sizes.size()], sizes[i % sizes.size()] - 1);
  return net.input(tensor_of_ints(dtype, shape, values));
}

/// With many ties, and among floats some NaNs and infinities.
ValueId awkward_input(Net& net, const Shape& shape, const Element& element, double share_of_ties) {
  const ValueId id = any_bits(net, shape, element);
  void* data = net.inputs.back().data();
  for (Index i = 0; i < element_count(shape); ++i) {
    if (net.random.chance(share_of_ties)) store_int(element.dtype, data, i, net.random.between(-1, 1));
    if (is_float(element.dtype) && net.random.chance(0.02))
      store_real(element.dtype, data, i, net.random.pick<double>({NAN, INFINITY, -INFINITY, -0.0}));
  }
  return id;
}

bool has_doubles() { return opencl::open_driver({}, {})->facts().has_doubles; }

TEST_F(OpenCl, GathersMatchReference) {
  Net net;
  const ValueId x = net.input({3, 4, 9, 8});
  const ValueId longs = any_bits(net, {6, 7}, {Int64});
  const std::vector outputs = {
      net.add(Gather{0}, {x, indices(net, {2, 5}, {3})}),
      net.add(Gather{2}, {x, indices(net, {}, {9})}),
      net.add(Gather{-1}, {x, indices(net, {300}, {8})}),
      net.add(Gather{2, 1}, {x, indices(net, {3, 2, 5}, {9})}),
      net.add(Gather{2, 2}, {x, indices(net, {3, 4}, {9})}),
      net.add(Gather{1}, {longs, indices(net, {5}, {7}, Int16)}),
      net.add(Gather{0}, {net.input({10, 32}, net.random.bytes(Int8)), indices(net, {7}, {10}, Int32)}),
      net.add(GatherND{}, {x, indices(net, {5, 2, 2}, {3, 4})}),
      net.add(GatherND{1}, {x, indices(net, {3, 6, 2}, {4, 9})}),
      net.add(GatherND{2}, {x, indices(net, {3, 4, 1}, {9})}),
      net.add(GatherElements{1}, {x, indices(net, {2, 7, 9, 5}, {4})}),
      net.add(GatherElements{-1}, {x, indices(net, {3, 4, 8, 11}, {8})}),
  };
  EXPECT_TRUE(opencl_matches(net, outputs, kExactly));
}

TEST_F(OpenCl, GatherTakesFollowers) {
  Net net;
  const ValueId words = net.add(Gather{0}, {net.weights({50, 16}), indices(net, {2, 7}, {50})});
  const std::vector outputs = {net.add(Binary{Binary::Kind::Add}, {words, net.input({7, 16})})};
  EXPECT_EQ(opencl_steps(net, outputs), "gather");
  EXPECT_TRUE(opencl_matches(net, outputs, kExactly, kOnDesktop));
}

TEST_F(OpenCl, ScatterNdMatchesReferenceInEveryModeAndType) {
  Net net;
  std::vector<ValueId> outputs;
  const bool combines_doubles = has_doubles();
  for (const Element& element : every_element(net.random)) {
    // Both counts repeat indices, and the larger is past what one launch takes.
    for (const Index rows : {20, 90}) {
      const ValueId x = awkward_input(net, {5, 6, 3}, element, 0.1);
      const ValueId places = indices(net, {rows, 2}, {5, 6});
      const ValueId updates = awkward_input(net, {rows, 3}, element, 0.1);
      for (const Combine combine : kCombines) {
        if (element.dtype != Float64 || combines_doubles || combine == Combine::Update)
          outputs.push_back(net.add(ScatterND{combine}, {x, places, updates}));
      }
    }
  }
  for (const bool rewrites : {false, true}) EXPECT_TRUE(opencl_equals(net, outputs, rewrites)) << rewrites;
}

TEST_F(OpenCl, ScattersTakeRepeatedIndicesInOrderAtAnySize) {
  const struct {
    Index rows;
    Combine combine;
    const char* step;
  } cases[] = {{3, Combine::Add, "scatter"},
               {64, Combine::Update, "scatter"},
               {700, Combine::Update, "claiming scatter"},
               {65, Combine::Sub, "sorting scatter"},
               {4099, Combine::Add, "sorting scatter"}};
  for (const auto& c : cases) {
    Net net(c.rows);
    const std::vector outputs = {
        net.add(ScatterND{c.combine}, {net.input({37, 8}), indices(net, {c.rows, 1}, {37}), net.input({c.rows, 8})}),
        net.add(ScatterElements{-2, c.combine},
                {net.input({2, 41, 3}), indices(net, {1, c.rows, 1}, {41}), net.input({1, c.rows, 1})}),
    };
    EXPECT_EQ(opencl_steps(net, outputs), fmt::format("{0}, {0}", c.step));
    EXPECT_TRUE(opencl_matches(net, outputs, kExactly, kOnDesktop)) << c.rows;
  }
}

TEST_F(OpenCl, ScatterElementsMatchesReferenceInEveryMode) {
  Net net;
  std::vector<ValueId> outputs;
  for (const Shape& shape : {Shape{2, 3, 4}, Shape{4, 5, 6}}) {
    for (const Index axis : {0, 1, 2}) {
      const Shape whole = {4, 6, 7};
      const Builder::Inputs inputs = {net.input(whole), indices(net, shape, {whole[axis]}), net.input(shape)};
      for (const Combine combine : kCombines) outputs.push_back(net.add(ScatterElements{axis, combine}, inputs));
    }
  }
  EXPECT_TRUE(opencl_matches(net, outputs, kExactly));
}

/// Comparing each row with every other would take minutes.
TEST_F(OpenCl, LargeScatterIsQuick) {
  constexpr Index kRows = 300'000;
  Net net;
  const ValueId x = net.input({2, 100'000, 1});
  const ValueId y =
      net.add(ScatterElements{1, Combine::Add}, {x, indices(net, {1, kRows, 1}, {100'000}), net.input({1, kRows, 1})});
  EXPECT_TRUE(opencl_matches(net, {y}, kExactly, kOnDesktop));
}

TEST_F(OpenCl, IndexOutOfRangeIsAnErrorThatTheRunnerSurvives) {
  const struct {
    Op op;
    Shape x, places, updates;
  } cases[] = {
      {Gather{0}, {9, 8}, {5}, {}},
      {GatherND{}, {9, 9, 8}, {5, 2}, {}},
      {GatherElements{1}, {2, 9, 2, 2}, {2, 3, 2, 2}, {}},
      {ScatterND{Combine::Add}, {9, 8}, {3, 1}, {3, 8}},
      {ScatterND{Combine::Update}, {9, 8}, {80, 1}, {80, 8}},
      {ScatterND{Combine::Add}, {9, 8}, {80, 1}, {80, 8}},
      {ScatterElements{1, Combine::Max}, {2, 9, 3}, {2, 20, 3}, {2, 20, 3}},
  };
  for (const auto& c : cases) {
    Net net;
    Builder::Inputs operands = {net.input(c.x), indices(net, c.places, {9})};
    if (!c.updates.empty()) operands.push_back(net.input(c.updates));
    const Model model = net.model({net.add(c.op, operands)});
    Runner runner(compile(model, opencl_options()));
    for (const Index bad : {Index{9}, Index{-10}, Index{1} << 32, std::numeric_limits<Index>::min()}) {
      std::vector<Tensor> inputs = net.inputs;
      inputs[1] = inputs[1].clone();
      store_int(Int64, inputs[1].data(), element_count(c.places) - 1, bad);
      const std::string message = error_of([&] { runner.run(inputs); });
      EXPECT_NE(message.find("out of range"), std::string::npos) << bad << ": " << message;
      EXPECT_NE(message.find(c.op.name()), std::string::npos) << message;
    }
    EXPECT_TRUE(is_close(runner.run(net.inputs)[0], run_reference(model, net.inputs)[0], kExactly)) << c.op.name();
  }
}

TEST_F(OpenCl, TopKMatchesReference) {
  const struct {
    DType dtype;
    Shape shape;
    Index axis, k;
  } cases[] = {
      {Float32, {3, 1001}, -1, 5}, {Float32, {2, 300, 3}, 1, 300}, {Float32, {4, 1}, 1, 1}, {Float32, {4500}, 0, 100},
      {Float32, {7, 5}, 0, 1},     {Float16, {2, 130}, 1, 70},     {BFloat16, {90}, 0, 90}, {Int16, {200}, 0, 200},
      {Int32, {2, 77}, 1, 9},      {UInt32, {77}, 0, 77},          {Int64, {150}, 0, 150},  {UInt64, {150}, 0, 150},
      {Float64, {150}, 0, 150},
  };
  Net net;
  std::vector<ValueId> outputs;
  for (const auto& c : cases) {
    const ValueId x = awkward_input(net, c.shape, {c.dtype}, 0.3);
    for (const bool largest : {false, true}) {
      for (const ValueId y : net.add_many(TopK{c.axis, largest}, {x, net.ints({c.k})}, 2)) outputs.push_back(y);
    }
  }
  EXPECT_TRUE(opencl_equals(net, outputs, /*rewrites=*/false, kOnDesktop));
}

TEST_F(OpenCl, CumulativeMatchesReference) {
  Net net;
  std::vector<ValueId> outputs;
  const ValueId inputs[] = {net.input(net.random.reals({2, 700, 3}, 0.9, 1.1)), any_bits(net, {2, 700, 3}, {Int32})};
  for (const ValueId x : inputs) {
    for (const auto kind : {Cumulative::Kind::Sum, Cumulative::Kind::Product}) {
      for (int flags = 0; flags < 4; ++flags) {
        for (const Index axis : {1, -1})
          outputs.push_back(net.add(Cumulative{kind, flags % 2 == 1, flags >= 2}, {x, net.scalar(Int64, axis)}));
      }
    }
  }
  outputs.push_back(net.add(Cumulative{}, {net.input({3, 9}, net.random.bytes(Int8)), net.scalar(Int64, 1)},
                            net.random.bytes(Int8, 4)));
  EXPECT_TRUE(opencl_matches(net, outputs, {}, kOnDesktop));
}

}  // namespace
}  // namespace ulna::test
