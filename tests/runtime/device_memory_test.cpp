// A Runner's memory on a device, and what it does when the device fails.
#include <thread>

#include "graph/ops/control.hpp"
#include "graph/ops/indexing.hpp"
#include "runtime/executor.hpp"
#include "runtime/fake_device.hpp"

namespace ulna::test {
namespace {

using enum Binary::Kind;

ValueId dense(Net& net, ValueId x, Index depth, Index features) {
  return net.add(MatMul{}, {x, net.weights({depth, features})});
}

testing::AssertionResult runs_right(Runner& runner, const Model& model, const std::vector<Tensor>& inputs) {
  return is_close(runner.run(inputs)[0], run_reference(model, inputs)[0], {});
}

/// Four tensors of x's size, which is [rows, 16], live at once.
Model fan(Net& net, Index rows) {
  const ValueId x = net.dynamic_input({rows, 16});
  const std::array parts = {dense(net, x, 16, 16), dense(net, x, 16, 16), dense(net, x, 16, 16)};
  return net.model({binary(net, Mul, binary(net, Mul, parts[0], parts[1]), parts[2])});
}

TEST(DeviceMemory, APartLiesInItsWholeOnlyIfItIsAligned) {
  const struct {
    Index rows, first, second, axis;
    int copies;
  } cases[] = {
      {2, 4, 8, 1, 0}, {2, 4, 5, 1, 2}, {2, 3, 5, 1, 1}, {1, 4, 5, 1, 0},
      {1, 3, 5, 1, 1}, {2, 6, 6, 0, 0}, {3, 5, 5, 0, 1},
  };
  for (const auto& c : cases) {
    SCOPED_TRACE(fmt::format("{} rows of {} and {}, axis {}", c.rows, c.first, c.second, c.axis));
    Net net;
    const ValueId x = net.input({c.rows, 4});
    const Model model = net.model({net.add(Concat{c.axis}, {dense(net, x, 4, c.first), dense(net, x, 4, c.second)})});
    FakeDevice device;
    Runner runner(device.compile(model));
    EXPECT_TRUE(runs_right(runner, model, net.inputs));
    EXPECT_EQ(device.counts.launches, 2 + c.copies);
  }
}

TEST(DeviceMemory, TheArenaIsSplitButATensorIsNot) {
  Net net;
  const Model model = fan(net, 32);
  FakeDevice device{.largest_allocation = 5000};
  Runner runner(device.compile(model));
  EXPECT_TRUE(runs_right(runner, model, net.inputs));
  EXPECT_EQ(runner.arena_bytes(), 4 * 2048);
  EXPECT_EQ(device.counts.allocations, 4) << "an input, an output, and the arena's two halves";
  EXPECT_TRUE(error_of([&] { runner.run({net.random.tensor({}, {79, 16})}); })
                  .ends_with("a tensor takes 5056 bytes, but the device allocates at most 5000 at a time. Use smaller "
                             "inputs, or the backend cpu"));
  EXPECT_TRUE(runs_right(runner, model, {net.random.tensor({}, {78, 16})}));
}

TEST(DeviceMemory, FollowsChangingShapes) {
  Net net;
  const Model model = fan(net, 1);
  FakeDevice device;
  Runner runner(device.compile(model));
  for (const Index rows : {1, 50, 2, 0, 50})
    EXPECT_TRUE(runs_right(runner, model, {net.random.tensor({}, {rows, 16})}));
  device.counts.allocations = 0;
  for (Index rows = 50; rows < 150; ++rows) runner.run({net.random.tensor({}, {rows, 16})});
  EXPECT_LT(device.counts.allocations, 15) << "memory grows in steps";
  EXPECT_EQ(device.counts.constants, 3);
}

TEST(DeviceMemory, ARunnerWorksAgainAfterRunningOut) {
  Net net;
  const Model model = fan(net, 40);
  constexpr Index kNeeded = 3 * 1024 + 6 * 2560;
  // Each of the allocations gets to be the one that fails.
  for (Index memory = 0; memory < kNeeded; memory += 500) {
    FakeDevice device{.memory = memory};
    Runner runner(device.compile(model));
    ASSERT_TRUE(error_of([&] { runner.run(net.inputs); }).ends_with("out of memory")) << memory;
    EXPECT_LE(device.counts.bytes_held, 3 * 1024) << "only the weights stay";
    device.memory = 2 * kNeeded;
    EXPECT_TRUE(runs_right(runner, model, net.inputs));
  }
}

TEST(DeviceMemory, BlocksOfEarlierShapesMakeRoom) {
  Net net;
  const Model model = net.model({dense(net, net.dynamic_input({1, 16}), 16, 16)});
  FakeDevice device{.memory = 1024 + 2 * 64 * 64};
  Runner runner(device.compile(model));
  for (const Index rows : {1, 8, 32, 64}) EXPECT_TRUE(runs_right(runner, model, {net.random.tensor({}, {rows, 16})}));
}

TEST(DeviceMemory, RunnersOnThreadsShareTheWeights) {
  Net net;
  const Model model = fan(net, 8);
  FakeDevice device;
  const Program program = device.compile(model);
  std::vector<std::jthread> callers(4);
  for (Index i = 0; i < std::ssize(callers); ++i) {
    callers[i] = std::jthread([&, i] {
      Runner runner(program);
      for (Index run = 0; run < 10; ++run)
        EXPECT_TRUE(runs_right(runner, model, {Random(i).tensor({}, {1 + (i + run) % 3, 16})}));
    });
  }
  callers.clear();
  EXPECT_EQ(device.counts.constants, 3);
}

TEST(DeviceFaults, AreReportedAndLeaveTheStateAsItWas) {
  Net net;
  const ValueId before = net.add_many(ReadState{0, 1}, {}, std::vector<Element>(1))[0];
  const ValueId row = net.add(Gather{}, {net.weights({3, 4}), net.input({}, {DType::Int64})});
  net.add_many(WriteState{0}, {binary(net, Add, before, row)}, 0);
  // Nothing that the faulty kernel touches leaves the device in the same run.
  const Model model = net.model({before}, {{"sum", Tensor(DType::Float32, {4})}});
  FakeDevice device;
  Runner runner(device.compile(model, {.fallback = false}));
  Runner reference(compile(model, {.backends = {"ref"}}));
  for (const Index index : {7, 1, 3, 2, 0}) {
    const std::vector<Tensor> inputs = {tensor_of_ints(DType::Int64, {}, {&index, 1})};
    if (index < 3) {
      EXPECT_TRUE(is_close(runner.run(inputs)[0], reference.run(inputs)[0], {}));
    } else {
      EXPECT_TRUE(error_of([&] { runner.run(inputs); }).ends_with("is out of range for an axis of size 3"));
    }
  }
  runner.reset();
  EXPECT_TRUE(is_close(runner.run({Tensor(DType::Int64, {})})[0], Tensor(DType::Float32, {4}), {}));
}

TEST(DeviceFaults, ARunThatFailsInPlanningEndsFinished) {
  Net net;
  const ValueId y = dense(net, net.input({2, 4}), 4, 4);
  net.add_many(WriteState{0}, {y}, 0);
  const ValueId late = net.add_many(ReadState{0, 2}, {}, std::vector<Element>(1))[0];
  const ValueId misfit = net.add(Reshape{}, {dense(net, late, 4, 4), net.ints({5})});
  FakeDevice device;
  Runner runner(device.compile(net.model({misfit}, {{"last", {}}})));
  EXPECT_NE(error_of([&] { runner.run(net.inputs); }), "no error");
  EXPECT_EQ(device.traffic(), "1 up, 1 wait");
}

}  // namespace
}  // namespace ulna::test
