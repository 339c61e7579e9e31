// Building a network, its shapes, strategies and the support queries.
#include <armnn/BackendHelper.hpp>
#include <armnn/StrategyBase.hpp>
#include <numeric>

#include "support.hpp"

namespace armnn::test {
namespace {

const TensorInfo kInfo = floats({1, 4});

TEST(Network, KeepsItsConnections) {
  const INetworkPtr network = INetwork::Create();
  IConnectableLayer *x = add_input(*network, 0, kInfo), *sum = network->AddAdditionLayer("sum");
  IOutputSlot& slot = x->GetOutputSlot(0);
  EXPECT_FALSE(sum->GetInputSlot(1).IsTensorInfoSet());
  EXPECT_EQ(slot.Connect(sum->GetInputSlot(0)), 0);
  EXPECT_EQ(slot.Connect(sum->GetInputSlot(1)), 1);
  EXPECT_REFUSED(slot.Connect(sum->GetInputSlot(1)), InvalidArgumentException, "connected already");
  slot.Disconnect(sum->GetInputSlot(0));
  EXPECT_EQ(slot.GetNumConnections(), 1U);
  EXPECT_EQ(sum->GetInputSlot(0).GetConnection(), nullptr);
  EXPECT_EQ(slot.GetConnection(0)->GetSlotIndex(), 1U);
  EXPECT_EQ(&slot.GetConnection(0)->GetOwningIConnectableLayer(), sum);
  EXPECT_EQ(sum->GetInputSlot(1).GetTensorInfo(), kInfo);
  EXPECT_EQ(slot.GetOwningLayerGuid(), x->GetGuid());
  EXPECT_NE(sum->GetGuid(), x->GetGuid());

  EXPECT_REFUSED(sum->GetInputSlot(2), InvalidArgumentException, "layer \"sum\" (Addition) has 2 input(s)");
  EXPECT_REFUSED(network->AddInputLayer(0), InvalidArgumentException, "binding id 0");
  EXPECT_REFUSED(slot.Connect(INetwork::Create()->AddFloorLayer()->GetInputSlot(0)), InvalidArgumentException,
                 "different networks");
  EXPECT_REFUSED(network->AddLstmLayer({}, {}), InvalidArgumentException, "needs its inputToForgetWeights");
  FullyConnectedDescriptor biased;
  biased.m_BiasEnabled = true;
  EXPECT_REFUSED(network->AddFullyConnectedLayer(biased, ConstTensor(kInfo, Floats(4))), InvalidArgumentException,
                 "biases");
}

/// Input 7, [2, 4], then a layer, then output 9.
INetworkPtr around(IConnectableLayer* (*add)(INetwork&), const NetworkOptions& options = {}) {
  INetworkPtr network = INetwork::Create(options);
  IConnectableLayer* layer = add(*network);
  add_input(*network, 7, floats({2, 4}))->GetOutputSlot(0).Connect(layer->GetInputSlot(0));
  add_output(*network, 9, layer);
  return network;
}

TEST(Optimize, RefusesWithArmNNsExceptions) {
  EXPECT_REFUSED(Loaded(*around([](INetwork& n) { return wire(n.AddAdditionLayer("a"), {}, kInfo); })),
                 LayerValidationException, "layer \"a\" (Addition): input 1 is not connected");
  EXPECT_REFUSED(Loaded(*around([](INetwork& n) { return wire(n.AddFloorLayer("f"), {}, floats({2, 5})); })),
                 LayerValidationException, "\"f\"");
  EXPECT_REFUSED(Loaded(*around([](INetwork& n) { return n.AddFloorLayer(); })), LayerValidationException,
                 "InferAndValidate");
  EXPECT_REFUSED(Loaded(*around([](INetwork& n) { return wire(n.AddStandInLayer({1, 1}, "odd"), {}, kInfo); })),
                 InvalidArgumentException, "odd");
  EXPECT_REFUSED(Loaded(*around([](INetwork& n) { return wire(n.AddFusedLayer({1, 1}), {}, kInfo); })),
                 InvalidArgumentException, "(Fused)");
  const auto add_cycle = [](INetwork& n) {
    IConnectableLayer* sum = wire(n.AddAdditionLayer(), {}, kInfo);
    sum->GetOutputSlot(0).Connect(sum->GetInputSlot(1));
    return sum;
  };
  EXPECT_REFUSED(Loaded(*around(add_cycle)), GraphValidationException, "cycle");
}

TEST(Optimize, InfersShapesAndTypes) {
  const auto add_mean = [](INetwork& n) { return n.AddMeanLayer({{1}, true}); };
  const Loaded by_network(*around(add_mean, {{"ShapeInferenceMethod", {{"InferAndValidate", true}}}}));
  EXPECT_EQ(by_network.runtime->GetOutputTensorInfo(by_network.id, 9), floats({2, 1}));
  EXPECT_EQ(by_network.run({1, 2, 3, 4, 5, 6, 7, 8}), (Floats{2.5f, 6.5f}));

  OptimizerOptionsOpaque options;
  options.SetShapeInferenceMethod(ShapeInferenceMethod::InferAndValidate);
  const Loaded by_option(*around([](INetwork& n) { return n.AddArgMinMaxLayer({}); }), options);
  EXPECT_EQ(by_option.runtime->GetOutputTensorInfo(by_option.id, 9), TensorInfo({2}, DataType::Signed32));
}

TEST(Optimize, AllowsExpandedDims) {
  const INetworkPtr network = INetwork::Create();
  IConnectableLayer* floor =
      wire(network->AddFloorLayer(), {add_input(*network, 7, floats({2, 2}))}, floats({2, 1, 2}));
  add_output(*network, 9, wire(network->AddTransposeLayer({{2, 1, 0}}), {floor}, floats({1, 2, 2})));
  OptimizerOptionsOpaque options;
  options.SetAllowExpandedDims(true);
  const Loaded loaded(*network, options);
  EXPECT_EQ(loaded.runtime->GetOutputTensorInfo(loaded.id, 9), floats({1, 2, 2}));
  EXPECT_EQ(loaded.run({1.5f, 2.5f, 3.5f, 4.5f}), (Floats{1, 3, 2, 4}));
}

TEST(Network, InfersALayersShapes) {
  const INetworkPtr network = INetwork::Create();
  using Shapes = std::vector<TensorShape>;
  Convolution2dDescriptor convolution;
  convolution.m_StrideX = convolution.m_StrideY = 2;
  const Shapes image_and_weights = {{1, 3, 9, 7}, {5, 3, 3, 3}}, result = {{1, 5, 4, 3}};
  EXPECT_EQ(network->AddConvolution2dLayer(convolution)->InferOutputShapes(image_and_weights), result);
  EXPECT_EQ(network->AddConvolution2dLayer(convolution, {floats({5, 3, 3, 3}), Floats(135)})
                ->InferOutputShapes(image_and_weights),
            result);
  convolution.m_BiasEnabled = true;
  EXPECT_EQ(network->AddConvolution2dLayer(convolution)->InferOutputShapes(image_and_weights), result);
  EXPECT_EQ(network->AddGatherLayer()->InferOutputShapes({{7, 3}, {2, 4}}), (Shapes{{2, 4, 3}}));
  EXPECT_EQ(network->AddEqualLayer()->InferOutputShapes({{2, 1}, {1, 3}}), (Shapes{{2, 3}}));
  EXPECT_THROW(network->AddAdditionLayer()->InferOutputShapes({{2, 2}, {2, 3}}), LayerValidationException);
  EXPECT_THROW(network->AddAdditionLayer()->InferOutputShapes({{2, 2}}), InvalidArgumentException);

  const std::vector<int> sizes = {3, 2};
  const TensorInfo info({2}, DataType::Signed32);
  IConnectableLayer* fill =
      wire(network->AddFillLayer(1), {wire(network->AddConstantLayer({info, sizes}), {}, info)}, kInfo);
  EXPECT_EQ(fill->InferOutputShapes({{2}}), (Shapes{{3, 2}}));
}

TEST(Network, TellsTheLayoutsOfDepthwiseWeightsApart) {
  // On ones, each result is the sum of a channel's weights.
  const struct {
    const char* why;
    TensorShape weights, output;
    Floats expected;
  } cases[] = {
      {"20.08's, with a multiplier", {2, 2, 2, 2}, {1, 1, 1, 4}, {6, 38, 22, 54}},
      {"both fit, which means 20.08's", {1, 2, 2, 2}, {1, 1, 1, 2}, {6, 22}},
      {"the output tells that it is the later one", {1, 2, 2, 4}, {1, 1, 1, 4}, {24, 28, 32, 36}},
      {"only the later one fits", {1, 1, 2, 2}, {1, 2, 1, 2}, {2, 4, 2, 4}},
  };
  DepthwiseConvolution2dDescriptor descriptor;
  descriptor.m_DataLayout = DataLayout::NHWC;
  // All in one network too, whose file has one layout.
  const INetworkPtr all = INetwork::Create();
  IConnectableLayer* shared_input = add_input(*all, 7, floats({1, 2, 2, 2}));
  std::vector<Floats> results(std::size(cases), Floats(4));
  OutputTensors outputs;
  for (int i = 0; const auto& c : cases) {
    Floats weights(c.weights.GetNumElements());
    std::iota(weights.begin(), weights.end(), 0);
    const auto add = [&](INetwork& network, IConnectableLayer* x, LayerBindingId id) {
      add_output(network, id,
                 wire(network.AddDepthwiseConvolution2dLayer(descriptor, {floats(c.weights), weights}), {x},
                      floats(c.output)));
    };
    const INetworkPtr alone = INetwork::Create();
    add(*alone, add_input(*alone, 7, floats({1, 2, 2, 2})), 9);
    EXPECT_EQ(Loaded(*alone).run(Floats(8, 1)), c.expected) << c.why;
    add(*all, shared_input, i);
    results[i].resize(c.expected.size());
    outputs.emplace_back(i, Tensor(floats(c.output), results[i].data()));
    ++i;
  }
  const Loaded loaded(*all);
  loaded.runtime->EnqueueWorkload(loaded.id, {{7, {floats({1, 2, 2, 2}), Floats(8, 1)}}}, outputs);
  for (int i = 0; const auto& c : cases) EXPECT_EQ(results[i++], c.expected) << c.why;
}

TEST(Strategy, VisitsInOrder) {
  const INetworkPtr network = INetwork::Create();
  IConnectableLayer *late = network->AddOutputLayer(2, "late"), *sum = network->AddAdditionLayer("sum");
  Floats values = {1, 2, 3, 4};
  IConnectableLayer* constant = wire(network->AddConstantLayer({kInfo, values}, "c"), {}, kInfo);
  values[0] = 0;
  IConnectableLayer *b = add_input(*network, 5, kInfo, "b"), *a = add_input(*network, 3, kInfo, "a");
  wire(sum, {wire(network->AddFloorLayer("floor"), {a}, kInfo), constant}, kInfo)
      ->GetOutputSlot(0)
      .Connect(late->GetInputSlot(0));
  add_output(*network, 1, b, "early");

  const IOptimizedNetworkPtr optimized = Optimize(*network, {"CpuRef"}, IRuntime::Create({})->GetDeviceSpec());
  Visits before, after;
  network->ExecuteStrategy(before);
  optimized->ExecuteStrategy(after);
  EXPECT_EQ(before.summary,
            "Input b 5; Input a 3; Constant c 0; Floor floor 0; Addition sum 0; Output late 2; Output early 1; ");
  EXPECT_EQ(after.summary, before.summary);
  EXPECT_EQ(after.layers[4]->GetGuid(), sum->GetGuid());
  EXPECT_TRUE(sum->GetParameters().IsNull());
  EXPECT_EQ(*static_cast<const float*>(after.constants[2].at(0).GetMemoryArea()), 1);
  EXPECT_EQ(optimized->GetNumInputs(), 2U);

  struct Strict : StrategyBase<ThrowingStrategy> {
  } strict;
  EXPECT_REFUSED(network->ExecuteStrategy(strict), UnimplementedException, "Input");
}

TEST(Support, AnswersByCompiling) {
  for (const Compute backend : {Compute::CpuRef, Compute::CpuAcc}) {
    LayerSupportHandle handle = GetILayerSupportByBackendId(backend);
    std::string reason;
    EXPECT_TRUE(handle.IsBackendRegistered());
    EXPECT_TRUE(handle.IsInputSupported(kInfo, reason)) << reason;
    EXPECT_TRUE(handle.IsAdditionSupported(kInfo, floats({3, 1}), floats({3, 4}), reason)) << reason;
    EXPECT_TRUE(handle.IsConvolution2dSupported(floats({1, 2, 3, 3}), floats({1, 4, 1, 1}), {}, floats({4, 2, 3, 3}),
                                                {}, reason))
        << reason;
    EXPECT_TRUE(handle.IsConvolution3dSupported(floats({1, 1, 1, 1, 2}), floats({1, 1, 1, 1, 3}), {},
                                                floats({1, 1, 1, 2, 3}), {}, reason))
        << reason;
    EXPECT_TRUE(handle.IsFullyConnectedSupported(kInfo, floats({1, 2}), floats({4, 2}), {}, {}, reason)) << reason;

    const TensorInfo state = floats({1, 2}), from_input = floats({2, 4}), from_state = floats({2, 2}),
                     bias = floats({2});
    LstmInputParamsInfo weights;
    weights.m_InputToForgetWeights = weights.m_InputToCellWeights = weights.m_InputToOutputWeights = &from_input;
    weights.m_RecurrentToForgetWeights = weights.m_RecurrentToCellWeights = weights.m_RecurrentToOutputWeights =
        &from_state;
    weights.m_ForgetGateBias = weights.m_CellBias = weights.m_OutputGateBias = &bias;
    EXPECT_TRUE(handle.IsLstmSupported(kInfo, state, state, floats({1, 6}), state, state, state, {}, weights, reason))
        << reason;

    EXPECT_FALSE(handle.IsFloorSupported(kInfo, floats({1, 5}), reason));
    EXPECT_TRUE(has(reason, "declared shape"));
    EXPECT_FALSE(handle.IsStandInSupported({&kInfo}, {&kInfo}, {1, 1}));
    EXPECT_FALSE(handle.IsStackSupported({&kInfo}, kInfo, {0, 2, {1, 4}}, reason));
    EXPECT_TRUE(has(reason, "has 2 input(s)"));
  }
  std::string reason;
  EXPECT_FALSE(GetILayerSupportByBackendId("Npu").IsFloorSupported(kInfo, kInfo, reason));
  EXPECT_TRUE(has(reason, "no backend \"Npu\""));
  LayerSupportHandle gpu = GetILayerSupportByBackendId("GpuAcc");
  EXPECT_EQ(gpu.IsAdditionSupported(kInfo, kInfo, kInfo), gpu.IsBackendRegistered());
}

TEST(Support, ListsCapabilities) {
  EXPECT_TRUE(HasMatchingCapability({"NonConstWeights", true}, Compute::CpuAcc));
  EXPECT_TRUE(HasCapability("ProtectedContentAllocation", "CpuRef"));
  EXPECT_FALSE(HasMatchingCapability({"ProtectedContentAllocation", true}, "CpuRef"));
  EXPECT_FALSE(HasCapability("NonConstWeights", "Npu"));
  EXPECT_TRUE(IsCapabilitySupported("CpuRef", BackendCapability::AsyncExecution));
}

}  // namespace
}  // namespace armnn::test
