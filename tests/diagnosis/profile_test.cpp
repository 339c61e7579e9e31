#include "ulna/profile.hpp"

#include <gmock/gmock.h>

#include "runtime/fake_device.hpp"
#include "ulna/inspect.hpp"

namespace ulna::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Profile profile_of(const Net& net, const std::vector<ValueId>& outputs) {
  return profile(compile(net.model(outputs), {.threads = 1}), net.inputs, 0);
}

/// Such as "Tanh: its reason".
std::string declined_in(const Net& net, const std::vector<ValueId>& outputs) {
  std::string text;
  for (const Profile::Node& node : profile_of(net, outputs).nodes) {
    for (const auto& declined : node.declined) text += fmt::format("{}: {}\n", declined.op, declined.reason);
  }
  return text;
}

TEST(Profile, CountsTheWorkOfAFusedStep) {
  Net net;
  const ValueId product = conv(net, net.input({1, 9, 7, 3}), 5, 3, {.strides = {2, 2}, .padding = Padding::SameUpper});
  const Profile result = profile_of(net, {net.add(Unary{Unary::Kind::Tanh}, {product})});
  ASSERT_EQ(result.nodes.size(), 1U);
  const Profile::Node& node = result.nodes[0];
  const Index outputs = Index{5} * 4 * 5;
  EXPECT_EQ(node.op, "Conv+Tanh");
  EXPECT_EQ(node.flops, outputs * (2 * 27 + 1));
  EXPECT_EQ(node.bytes, 4 * (9 * 7 * 3 + 5 * 27 + 5 + outputs));
  EXPECT_EQ(node.attributes, "kernel 3x3, strides 2x2, padding before 1x1, padding after 1x1");
  EXPECT_TRUE(node.declined.empty());
  EXPECT_GT(node.least_ms, 0);
}

TEST(Profile, ConnectsStepsThroughViewsAndConcatenations) {
  Net net;
  const ValueId x = conv(net, net.input({1, 4, 4, 8}), 16);
  const ValueId both = net.add(Concat{3}, {conv(net, x, 16), conv(net, x, 16, 3)});
  const Profile result = profile_of(net, {net.add(Softmax{}, {net.add(Reshape{}, {both, net.ints({2, -1})})})});
  ASSERT_EQ(result.nodes.size(), 4U);
  EXPECT_THAT(result.nodes[2].feeders, ElementsAre(0));
  EXPECT_THAT(result.nodes[3].feeders, ElementsAre(1, 2));
  std::vector<std::array<Index, 3>> blocks;
  for (const Profile::Block& block : result.arena) blocks.push_back({block.bytes, block.first_node, block.last_node});
  EXPECT_THAT(blocks, ElementsAre(ElementsAre(1024, 0, 2), ElementsAre(2048, 1, 3)));
}

TEST(Profile, SaysWhyFusionsWereDeclined) {
  Net net;
  const ValueId x = net.input({1, 6, 6, 4});
  const ValueId product = conv(net, x, 4);
  EXPECT_EQ(declined_in(net, {product, net.add(Unary{Unary::Kind::Tanh}, {product})}),
            "Tanh: that step's result is needed elsewhere too\n");

  const ValueId mirrored = net.add(Pad{Pad::Mode::Reflect}, {x, net.ints({0, 1, 1, 0, 0, 1, 1, 0})});
  EXPECT_THAT(declined_in(net, {conv(net, mirrored, 4, 3, {})}), HasSubstr("Pad: it does not add constant zeros"));

  const ValueId weights = net.add(Softmax{}, {net.add(MatMul{.transpose_b = true}, {x, x})});
  const ValueId attended = net.add(MatMul{}, {weights, x});
  EXPECT_EQ(declined_in(net, {attended}), "");
  EXPECT_EQ(declined_in(net, {attended, weights}), "Softmax: its result is needed elsewhere too\n");

  const Element bytes = net.random.bytes(DType::Int8);
  const ValueId floats = net.add(Convert{}, {net.input({4, 4}, bytes)}, {});
  const ValueId quotient = binary(net, Binary::Kind::Div, floats, floats);
  EXPECT_THAT(declined_in(net, {net.add(Convert{}, {quotient}, bytes)}),
              HasSubstr("Div: this operator has no integer form"));
}

TEST(RunTimed, TakesADevicesClockAndShowsEachTransfer) {
  Net net;
  const ValueId before = conv(net, net.input({1, 40, 40, 64}), 64, 3);
  const Model model = net.model({conv(net, net.add(Softmax{}, {before}), 64, 3)});
  FakeDevice device;
  Runner runner(device.compile(model));
  std::array<Tensor, 1> outputs;
  std::vector<std::string> steps;
  for (const StepTime& step : run_timed(runner, net.inputs, outputs)) {
    steps.push_back(step.op == "Transfer" ? step.kernel : step.backend);
    EXPECT_EQ(step.ms == 1000 * FakeDevice::kSecondsALaunch, step.backend == "fake");
  }
  EXPECT_THAT(steps, ElementsAre("to device", "fake", "to host", "cpu", "to device", "fake", "to host"));
  EXPECT_TRUE(is_close(outputs[0], runner.run(net.inputs)[0], {.of_largest = 0}));
}

/// Counts what the library allocates for weights, arenas and outputs.
class Meter final : public std::pmr::memory_resource {
 public:
  std::atomic<Index> held = 0;
  std::atomic<Index> most = 0;

 private:
  void* do_allocate(std::size_t bytes, std::size_t alignment) override {
    most = std::max(most.load(), held += static_cast<Index>(bytes));
    return std::pmr::new_delete_resource()->allocate(bytes, alignment);
  }
  void do_deallocate(void* data, std::size_t bytes, std::size_t alignment) override {
    held -= static_cast<Index>(bytes);
    std::pmr::new_delete_resource()->deallocate(data, bytes, alignment);
  }
  bool do_is_equal(const std::pmr::memory_resource& other) const noexcept override { return this == &other; }
};

TEST(Inspect, TellsTheMemoryOfARunWithoutAllocatingIt) {
  Net net;
  ValueId x = net.input({1, 48, 48, 64});
  for (const Index kernel : {3, 1, 3}) x = conv(net, x, 96, kernel);
  const Model model = net.model({x});
  const auto meter = std::make_shared<Meter>();
  const Options options{.threads = 2, .allocator = meter};
  const Inspection inspection = inspect(model, options);
  EXPECT_LT(meter->most, 4096);

  Runner runner(compile(model, options));
  const std::vector<Tensor> outputs = runner.run(net.inputs);
  const auto input_bytes = static_cast<Index>(net.inputs[0].byte_size());
  EXPECT_EQ(inspection.host.arena, static_cast<Index>(runner.arena_bytes()));
  EXPECT_NEAR(static_cast<double>(inspection.host.total() - input_bytes), static_cast<double>(meter->held),
              0.01 * static_cast<double>(meter->held));
  EXPECT_EQ(inspection.parameters, 96 * (9 * 64 + 96 + 9 * 96 + 3));
  EXPECT_EQ(inspection.flops, Index{2} * 48 * 48 * 96 * (9 * 64 + 96 + 9 * 96));
  EXPECT_EQ(inspection.device.total(), 0);
}

}  // namespace
}  // namespace ulna::test
