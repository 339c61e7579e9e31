#include "diagnosis/compare.hpp"

#include "backends/reference/backend.hpp"
#include "support/layers.hpp"

namespace ulna::test {
namespace {

using Cause = Comparison::Cause;

/// Takes the nodes of one name, computes them as `ref` does, and then spoils one element of the result.
class PlantedBackend final : public Backend {
 public:
  struct Fault {
    std::string layer;
    float error;
    /// As a fused kernel's would, the fault shows only if the tensor before it is never stored.
    bool only_when_fused = false;
  };
  explicit PlantedBackend(Fault fault) : fault_(std::move(fault)) {}

  std::string_view name() const override { return "planted"; }
  std::string decline(const Graph& /*graph*/, const Node& node) const override {
    return node.sources.at(0)->name == fault_.layer ? "" : "it is another layer";
  }
  void lower(Lowering& lowering, std::span<const NodeId> run) const override {
    Lowering right(lowering.shaped(), lowering.weights(), 1, lowering.team());
    reference::ReferenceBackend().lower(right, run);
    for (Step& step : right.take_steps()) {
      const Node& node = lowering.node(step.nodes[0]);
      const bool is_fused =
          lowering.graph().producer(node.inputs[0]) != nullptr && lowering.graph().is_only_use(node.inputs[0]);
      const float error = is_fused || !fault_.only_when_fused ? fault_.error : 0;
      step.kernel = make_kernel([kernel = std::move(step.kernel), y = node.outputs[0], error](const Frame& frame) {
        kernel->run(frame);
        frame.write<float>(y)[5] += error;
      });
      lowering.add(std::move(step));
    }
  }

 private:
  Fault fault_;
};

/// Four residual blocks, each "conv N", "tanh N" and "add N".
Model residual_network(Net& net) {
  ValueId x = net.input({1, 6, 6, 8});
  Index index = 0;
  const auto layer = [&](std::string_view op, int block, FunctionRef<ValueId()> build) {
    return net.import_node({index++, fmt::format("{} {}", op, block), std::string(op)}, {}, {Element{}},
                           [&] { return std::vector{build()}; })[0];
  };
  for (int block = 0; block < 4; ++block) {
    const ValueId product = layer("conv", block, [&] { return conv(net, x, 8, 3); });
    const ValueId bent = layer("tanh", block, [&] { return net.add(Unary{Unary::Kind::Tanh}, {product}); });
    x = layer("add", block, [&] { return binary(net, Binary::Kind::Add, x, bent); });
  }
  return net.model({x});
}

Comparison compare_with(const PlantedBackend::Fault& fault, const CompareOptions& how = {}) {
  Net net;
  const Model model = residual_network(net);
  return diagnosis::compare(model, net.inputs, {.threads = 1}, how, [&](const Options& options) {
    Backends backends = make_backends(options);
    backends.list.insert(backends.list.begin(), std::make_unique<const PlantedBackend>(fault));
    return backends;
  });
}

TEST(Compare, FindsNothingInRightKernels) {
  const Comparison result = compare_with({"conv 2", 0});
  EXPECT_EQ(result.layers.size(), 12U);
  EXPECT_EQ(result.cause, Cause::None);
  EXPECT_EQ(result.first_divergent, -1);
  EXPECT_EQ(result.first_nan, -1);
  EXPECT_LT(result.outputs.at(0).from_reference.max_abs_error, 1e-4);
}

TEST(Compare, NamesAWrongKernelAndNoLayerAfterIt) {
  for (const std::string name : {"conv 0", "conv 2", "tanh 1", "add 2"}) {
    const Comparison result = compare_with({name, 0.25F});
    ASSERT_EQ(result.cause, Cause::Layer) << name;
    EXPECT_EQ(result.layers.at(result.first_divergent).name, name);
    for (const Comparison::Layer& layer : result.layers)
      EXPECT_NEAR(layer.isolated.value_or(Difference{.max_abs_error = -1}).max_abs_error, layer.name == name ? 0.25 : 0,
                  1e-4)
          << layer.name;
    EXPECT_GT(result.layers.back().accumulated.max_abs_error, 1e-3) << name;
  }
}

TEST(Compare, NamesAKernelThatIsWrongOnlyWhenFused) {
  for (const std::string name : {"tanh 0", "tanh 2", "tanh 3"}) {
    const Comparison result = compare_with({name, 0.5F, /*only_when_fused=*/true});
    ASSERT_EQ(result.cause, Cause::Fusion) << name;
    EXPECT_EQ(result.layers.at(result.first_divergent).name, name);
  }
}

TEST(Compare, NamesTheFirstNan) {
  const Comparison result = compare_with({"tanh 1", std::nanf("")});
  const Comparison::Layer& layer = result.layers.at(result.first_nan);
  EXPECT_EQ(layer.name, "tanh 1");
  EXPECT_EQ(layer.nans, 1);
  EXPECT_EQ(layer.reference_nans, 0);
  EXPECT_EQ(result.first_divergent, result.first_nan);
  EXPECT_GT(result.layers.back().nans, 1);
}

TEST(Compare, FollowsTheTolerance) {
  EXPECT_EQ(compare_with({"conv 2", 0.01F}).cause, Cause::Layer);
  EXPECT_EQ(compare_with({"conv 2", 0.01F}, {.tolerance = 0.05}).cause, Cause::None);
}

}  // namespace
}  // namespace ulna::test
