// The parsers, ISerializer and IDeserializer.
#include <armnn/backends/ITensorHandle.hpp>
#include <armnnDeserializer/IDeserializer.hpp>
#include <armnnOnnxParser/IOnnxParser.hpp>
#include <armnnSerializer/ISerializer.hpp>
#include <armnnTfLiteParser/ITfLiteParser.hpp>
#include <armnnUtils/TensorUtils.hpp>
#include <cstring>
#include <sstream>
#include <ulna/ulna.hpp>

#include "support.hpp"

namespace armnn::test {
namespace {

using armnnDeserializer::IDeserializer;
using armnnOnnxParser::IOnnxParser;
using armnnTfLiteParser::ITfLiteParser;
using Bytes = std::vector<uint8_t>;

Bytes serialized(const INetwork& network) {
  const auto serializer = armnnSerializer::ISerializer::Create();
  std::ostringstream out;
  EXPECT_FALSE(serializer->SaveSerializedToStream(out));
  serializer->Serialize(network);
  EXPECT_TRUE(serializer->SaveSerializedToStream(out));
  const std::string text = out.str();
  return {text.begin(), text.end()};
}

INetworkPtr deserialized(const Bytes& bytes) { return IDeserializer::Create()->CreateNetworkFromBinary(bytes); }

/// A model of one operator from "x", whose floats are [batch, 2], to "y".
Bytes onnx_model(const std::string& op) {
  const auto field = [](int number, const std::string& text) {
    return std::string{char(number << 3 | 2), char(text.size())} + text;
  };
  const std::string shape = field(2, field(1, field(2, "batch")) + field(1, "\x08\x02"));
  const std::string node = field(1, "x") + field(2, "y") + field(4, op);
  const std::string graph =
      field(1, node) + field(11, field(1, "x") + field(2, field(1, "\x08\x01" + shape))) + field(12, field(1, "y"));
  const std::string model = "\x08\x07" + field(7, graph) + field(8, "\x10\x0d");
  return {model.begin(), model.end()};
}

/// A descriptor with some fields changed.
#define WITH(Name, ...) \
  [&] {                 \
    Name##Descriptor d; \
    __VA_ARGS__;        \
    return d;           \
  }()

/// Every layer that a file can hold, with parameters that are not the defaults. They are wired, but could not run.
INetworkPtr every_layer() {
  INetworkPtr network = INetwork::Create();
  INetwork& n = *network;
  static const int64_t kElements[] = {0x0102030405060708, -2, 3, 4};
  const ConstTensor a({{2, 2}, DataType::QSymmS8, {0.5f, 0.25f}, 1}, kElements),
      b({{3}, DataType::Float16}, kElements + 1), c({{2}, DataType::Signed32, 0.1f, 0}, kElements + 2),
      e({{2}, DataType::Signed64}, kElements);
  IConnectableLayer* x = add_input(n, -4, {{{1, 0, 3}, {true, false, true}}, DataType::QAsymmU8, 0.5f, 7}, "x");
#define PLAIN(Name) n.Add##Name##Layer(#Name);
  ULNA_ARMNN_PLAIN_LAYERS(PLAIN)
  const DataLayout nhwc = DataLayout::NHWC;
#define WINDOW d.m_PadLeft = 1, d.m_PadRight = 2, d.m_PadTop = 3, d.m_PadBottom = 4, d.m_StrideX = 5, d.m_StrideY = 6
#define DEPTH d.m_PadFront = 9, d.m_PadBack = 10, d.m_StrideZ = 11
#define CONVOLUTION WINDOW, d.m_DilationX = 7, d.m_DilationY = 8, d.m_BiasEnabled = true
#define POOLING                                                                       \
  WINDOW, d.m_PoolType = PoolingAlgorithm::L2, d.m_PoolWidth = 7, d.m_PoolHeight = 8, \
          d.m_OutputShapeRounding = OutputShapeRounding::Ceiling, d.m_PaddingMethod = PaddingMethod::IgnoreValue
#define GATES d.m_CifgEnabled = false, d.m_PeepholeEnabled = d.m_ProjectionEnabled = d.m_LayerNormEnabled = true
  n.AddConstantLayer(e);
  n.AddActivationLayer({ActivationFunction::Gelu, 1e-30f, -2});
  n.AddArgMinMaxLayer(WITH(ArgMinMax, d.m_Function = ArgMinMaxFunction::Max, d.m_Axis = 0));
  n.AddBatchMatMulLayer({true, false, false, true, nhwc, DataLayout::NCDHW});
  n.AddBatchNormalizationLayer(WITH(BatchNormalization, d.m_Eps = 3), a, b, c, e);
  n.AddBatchToSpaceNdLayer({{2, 3}, {{4, 5}, {6, 0xffffffff}}});
  n.AddBroadcastToLayer({{2, 3}});
  n.AddChannelShuffleLayer({2, 3});
  n.AddComparisonLayer(ComparisonOperation::LessOrEqual);
  const TensorShape parts[] = {{1, 2, 3}, {1, 2, 5}};
  n.AddConcatLayer(CreateDescriptorForConcatenation(parts, parts + 2, 2));
  n.AddConvolution2dLayer(WITH(Convolution2d, CONVOLUTION, d.m_DataLayout = nhwc));
  n.AddConvolution2dLayer(WITH(Convolution2d, CONVOLUTION), a, c);
  n.AddConvolution3dLayer(
      WITH(Convolution3d, CONVOLUTION, DEPTH, d.m_DilationZ = 12, d.m_DataLayout = DataLayout::NCDHW));
  n.AddDepthToSpaceLayer({2, DataLayout::NCHW});
  n.AddDepthwiseConvolution2dLayer(WITH(DepthwiseConvolution2d, CONVOLUTION));
  n.AddDetectionPostProcessLayer(
      WITH(DetectionPostProcess, d.m_MaxDetections = 3, d.m_UseRegularNms = true, d.m_ScaleW = 5), b);
  n.AddElementwiseBinaryLayer(BinaryOperation::FloorDiv);
  n.AddElementwiseUnaryLayer(UnaryOperation::Exp);
  n.AddFillLayer(2.5f);
  n.AddFullyConnectedLayer(WITH(FullyConnected, d.m_TransposeWeightMatrix = true), a);
  n.AddFullyConnectedLayer(WITH(FullyConnected, d.m_BiasEnabled = true, d.m_ConstantWeights = false));
  n.AddGatherLayer(GatherDescriptor(-2));
  n.AddInstanceNormalizationLayer(WITH(InstanceNormalization, d.m_Gamma = 2, d.m_Beta = 3));
  n.AddL2NormalizationLayer(WITH(L2Normalization, d.m_DataLayout = nhwc));
  n.AddLogicalBinaryLayer(LogicalBinaryOperation::LogicalOr);
  n.AddLogSoftmaxLayer(WITH(LogSoftmax, d.m_Beta = 2, d.m_Axis = 0));
  n.AddMeanLayer({{0, 2}, true});
  n.AddNormalizationLayer(WITH(Normalization, d.m_NormChannelType = NormalizationAlgorithmChannel::Within, d.m_K = 2));
  n.AddPadLayer({{{1, 2}}, 3, PaddingMode::Symmetric});
  n.AddPermuteLayer({{1, 2, 0}});
  n.AddPooling2dLayer(WITH(Pooling2d, POOLING));
  n.AddPooling3dLayer(WITH(Pooling3d, POOLING, DEPTH, d.m_PoolDepth = 12));
  n.AddReduceLayer(WITH(Reduce, d.m_vAxis = {1}, d.m_ReduceOperation = ReduceOperation::Prod));
  n.AddReshapeLayer({{4, 5}});
  n.AddResizeBilinearLayer(WITH(ResizeBilinear, d.m_TargetWidth = 2, d.m_TargetHeight = 3, d.m_AlignCorners = true));
  n.AddResizeLayer(WITH(Resize, d.m_HalfPixelCenters = true));
  n.AddScatterNdLayer({ScatterNdFunction::Mul, false, -1});
  n.AddSliceLayer({{1}, {2}});
  n.AddSoftmaxLayer(WITH(Softmax, d.m_Axis = -2));
  n.AddSpaceToBatchNdLayer({{2}, {{3, 4}}});
  n.AddSpaceToDepthLayer({3, nhwc});
  n.AddSplitterLayer(WITH(Views, d = {2, 3}, d.SetViewOriginCoord(1, 2, 3), d.SetViewSize(0, 1, 4), d.SetAxis(-1)));
  n.AddStackLayer({1, 3, {4, 5}});
  n.AddStandInLayer({2, 3});
  n.AddStridedSliceLayer(WITH(StridedSlice, d = {{-1}, {2}, {-3}}, d.m_EndMask = 1, d.m_NewAxisMask = 2));
  n.AddTileLayer({{2, 3}});
  n.AddTransposeLayer({{2, 0, 1}});
  n.AddTransposeConvolution2dLayer(
      WITH(TransposeConvolution2d, WINDOW, d.m_OutputShapeEnabled = true, d.m_OutputShape = {1, 2}), b);

  LstmInputParams w;
  w.m_InputToInputWeights = w.m_RecurrentToForgetWeights = w.m_CellBias = w.m_OutputLayerNormWeights =
      w.m_CellToInputWeights = &a;
  w.m_InputToForgetWeights = w.m_RecurrentToCellWeights = w.m_OutputGateBias = w.m_InputLayerNormWeights =
      w.m_CellToForgetWeights = &b;
  w.m_InputToCellWeights = w.m_RecurrentToOutputWeights = w.m_InputGateBias = w.m_ForgetLayerNormWeights =
      w.m_CellToOutputWeights = &c;
  w.m_InputToOutputWeights = w.m_RecurrentToInputWeights = w.m_ForgetGateBias = w.m_CellLayerNormWeights =
      w.m_ProjectionWeights = &e;
  n.AddLstmLayer(WITH(Lstm, d.m_ActivationFunc = 4, d.m_ClippingThresProj = 2), w);
  n.AddQLstmLayer(WITH(QLstm, GATES, d.m_CellClip = 3, d.m_HiddenStateZeroPoint = -5), w);
  n.AddUnidirectionalSequenceLstmLayer(WITH(Lstm, GATES, d.m_TimeMajor = true, d.m_CellIntermediateScale = 2), w);
  n.AddQuantizedLstmLayer({w});
  n.AddOutputLayer(8, "y")->GetInputSlot(0).SetTensorInfo(floats(TensorShape(Dimensionality::Scalar)));

  Visits visits;
  n.ExecuteStrategy(visits);
  for (const IConnectableLayer* layer : visits.layers) {
    for (unsigned slot = 0; slot < layer->GetNumInputSlots(); ++slot) {
      x->GetOutputSlot(0).Connect(const_cast<IConnectableLayer*>(layer)->GetInputSlot(slot));
    }
  }
  return network;
}

TEST(Serializer, KeepsEveryLayer) {
  const INetworkPtr network = every_layer();
  const Bytes bytes = serialized(*network);
  const INetworkPtr copy = deserialized(bytes);
  Visits before, after;
  network->ExecuteStrategy(before);
  copy->ExecuteStrategy(after);
  ASSERT_EQ(after.summary, before.summary);
  std::set<LayerType> types;
  for (size_t i = 0; i < before.layers.size(); ++i) {
    const IConnectableLayer &old = *before.layers[i], &read = *after.layers[i];
    SCOPED_TRACE(GetLayerTypeAsCString(*types.insert(old.GetType()).first));
    EXPECT_TRUE(read.GetParameters() == old.GetParameters());
    ASSERT_EQ(read.GetNumInputSlots(), old.GetNumInputSlots());
    for (unsigned slot = 0; slot < old.GetNumInputSlots(); ++slot) {
      EXPECT_EQ(read.GetInputSlot(slot).GetTensorInfo(), old.GetInputSlot(slot).GetTensorInfo());
    }
    EXPECT_TRUE(
        std::ranges::equal(before.constants[i], after.constants[i], [](const ConstTensor& a, const ConstTensor& b) {
          return a.GetInfo() == b.GetInfo() && std::memcmp(a.GetMemoryArea(), b.GetMemoryArea(), a.GetNumBytes()) == 0;
        }));
  }
  // Eight types have no builder, and Fused and PreCompiled are for backends.
  EXPECT_EQ(types.size(), 78U - 10);
  EXPECT_TRUE(serialized(*copy) == bytes);
}

TEST(Serializer, WritesWhatUlnaLoads) {
  const Bytes bytes = serialized(*small_network());
  const auto deserializer = IDeserializer::Create();
  std::istringstream stream({bytes.begin(), bytes.end()});
  EXPECT_EQ(Loaded(*deserializer->CreateNetworkFromBinary(stream)).run({1, 2, 3, 4}), (Floats{3, 10, 21, 36}));
  EXPECT_EQ(deserializer->GetNetworkInputBindingInfo(0, "x").m_BindingId, 7);
  EXPECT_EQ(deserializer->GetNetworkOutputBindingInfo(0, "y").m_TensorInfo, floats({1, 4}));
  EXPECT_REFUSED(deserializer->GetNetworkOutputBindingInfo(0, "x"), ParseException, "The network has \"y\"");
  EXPECT_EQ(ulna::load(std::as_bytes(std::span(bytes))).outputs().at(0).name, "y");
}

TEST(Deserializer, RefusesDamagedFiles) {
  EXPECT_THROW(deserialized({}), ParseException);
  EXPECT_THROW(deserialized(onnx_model("Relu")), ParseException);
  const Bytes bytes = serialized(*every_layer());
  EXPECT_THROW(deserialized({bytes.begin(), bytes.end() - 40}), ParseException);
  int refused = 0;
  for (size_t at = 0; at < bytes.size(); at += 29) {
    Bytes damaged = bytes;
    damaged[at] ^= at % 2 == 0 ? 0x01 : 0xff;
    try {
      deserialized(damaged);
    } catch (const ParseException&) {
      ++refused;
    }
  }
  EXPECT_GT(refused, 100);
}

TEST(OnnxParser, FixesOpenShapes) {
  const auto parser = IOnnxParser::Create();
  EXPECT_REFUSED(parser->CreateNetworkFromBinary(onnx_model("Relu")), ParseException, "Pass its shape");
  EXPECT_REFUSED(parser->CreateNetworkFromBinary(onnx_model("Relu"), {{"z", {1}}}), ParseException, "\"z\"");
  const INetworkPtr network = parser->CreateNetworkFromBinary(onnx_model("Relu"), {{"x", {2, 2}}});
  EXPECT_EQ(parser->GetNetworkOutputBindingInfo("y"), BindingPointInfo(0, floats({2, 2})));
  const INetworkPtr copy = deserialized(serialized(*network));
  for (const INetwork* each : {network.get(), copy.get()}) {
    Visits visits;
    each->ExecuteStrategy(visits);
    EXPECT_EQ(visits.summary, "Input x 0; PreCompiled ulna.model 0; Output y 0; ");
    EXPECT_EQ(Loaded(*each).run({-1, 2, 3, -4}, 0, 0), (Floats{0, 2, 3, 0}));
  }
  const Bytes wrapped = serialized(*network);
  EXPECT_EQ(ulna::load(std::as_bytes(std::span(wrapped))).outputs().at(0).name, "y");

  add_output(*network, 1, add_input(*network, 1, floats({1})));
  EXPECT_REFUSED(Loaded{*network}, InvalidArgumentException, "cannot be added to");
}

TEST(OnnxParser, CopiesAnOutputWhoseShapeDependsOnData) {
  const Log log;
  const Loaded loaded(*IOnnxParser::Create()->CreateNetworkFromBinary(onnx_model("NonZero"), {{"x", {1, 2}}}));
  EXPECT_EQ(loaded.runtime->GetOutputTensorInfo(loaded.id, 0).GetShape(), TensorShape({2, 0}, {true, false}));
  std::vector<int64_t> room = {9, 9};
  const OutputTensors outputs = {{0, {{{2}, DataType::Signed64}, room.data()}}};
  EXPECT_EQ(loaded.runtime->EnqueueWorkload(loaded.id, {{0, {floats({1, 2}), Floats{0, 5}}}}, outputs),
            Status::Success);
  EXPECT_EQ(room, (std::vector<int64_t>{0, 1}));
  EXPECT_EQ(loaded.runtime->EnqueueWorkload(loaded.id, {{0, {floats({1, 2}), Floats{5, 5}}}}, outputs),
            Status::Failure);
  EXPECT_TRUE(has(log.text(), "has room for 16"));
}

TEST(Parsers, RefuseWithArmNNsExceptions) {
  const auto onnx = IOnnxParser::Create();
  const auto tflite = ITfLiteParser::Create();
  EXPECT_REFUSED(onnx->CreateNetworkFromBinary(onnx_model("Frobnicate"), {{"x", {1, 2}}}), ParseException,
                 "Frobnicate");
  EXPECT_REFUSED(onnx->CreateNetworkFromString("ir_version: 3"), ParseException, "as text");
  EXPECT_THROW(onnx->GetNetworkInputBindingInfo("x"), ParseException);
  EXPECT_REFUSED(tflite->CreateNetworkFromBinary(onnx_model("Relu")), ParseException, "is a .onnx model");
  EXPECT_THROW(tflite->CreateNetworkFromBinary({}), ParseException);
  EXPECT_THROW(tflite->CreateNetworkFromBinaryFile("no-such-model"), FileNotFoundException);
  EXPECT_THROW(tflite->CreateNetworkFromBinaryFile("."), FileNotFoundException);
  EXPECT_THROW(tflite->GetSubgraphInputTensorNames(0), ParseException);
}

/// Runs a case of ../shared twice, finding its inputs and outputs as ExecuteNetwork does.
void expect_stored_outputs(const INetwork& network, const std::filesystem::path& folder, float tolerance) {
  struct Ports : IStrategy {
    void ExecuteStrategy(const IConnectableLayer* layer, const BaseDescriptor&, const std::vector<ConstTensor>&,
                         const char*, LayerBindingId id) override {
      if (layer->GetType() == LayerType::Input) inputs.emplace_back(id, layer->GetOutputSlot(0).GetTensorInfo());
      if (layer->GetType() == LayerType::Output) outputs.emplace_back(id, layer->GetInputSlot(0).GetTensorInfo());
    }
    std::vector<BindingPointInfo> inputs, outputs;
  } ports;
  network.ExecuteStrategy(ports);
  const ulna::Tensor input = ulna::read_npy(folder / "input_0.npy"), stored = ulna::read_npy(folder / "output_0.npy");
  const auto [output_id, info] = ports.outputs.at(0);
  ASSERT_EQ(info.GetNumBytes(), stored.byte_size());
  const TensorInfo plain(info.GetShape(), info.GetDataType());
  const auto* first = static_cast<const uint8_t*>(stored.data());
  const auto expected = armnnUtils::ToFloatArray(Bytes(first, first + stored.byte_size()), plain);
  const Loaded loaded(network);
  for (int run = 0; run < 2; ++run) {
    Bytes output(stored.byte_size());
    loaded.runtime->EnqueueWorkload(loaded.id, {{ports.inputs.at(0).first, {ports.inputs[0].second, input.data()}}},
                                    {{output_id, {info, output.data()}}});
    const auto values = armnnUtils::ToFloatArray(output, plain);
    for (unsigned i = 0; i < info.GetNumElements(); ++i)
      EXPECT_NEAR(values[i], expected[i], tolerance) << folder << run;
  }
}

TEST(SharedFiles, WhatArmNNWroteIsRead) {
  if (shared_path("armnn").empty()) GTEST_SKIP() << "there is no ../shared";
  for (const auto& [name, tolerance] : {std::pair("armnn/float-cnn", 1e-5f), {"armnn/uint8-cnn", 1}}) {
    const auto deserializer = IDeserializer::Create();
    const INetworkPtr network = deserializer->CreateNetworkFromBinary(bytes_of(shared_path(name) / "model.armnn"));
    EXPECT_EQ(deserializer->GetNetworkInputBindingInfo(0, "input").m_TensorInfo.GetNumElements(), 192U);
    expect_stored_outputs(*network, shared_path(name), tolerance);
    expect_stored_outputs(*deserialized(serialized(*network)), shared_path(name), tolerance);
  }
}

TEST(SharedFiles, AnLstmStartsEachRunAfresh) {
  const std::filesystem::path folder = shared_path("models/mnist-lstm-float32");
  if (folder.empty()) GTEST_SKIP() << "there is no ../shared";
  const INetworkPtr network = ITfLiteParser::Create()->CreateNetworkFromBinaryFile((folder / "model.tflite").c_str());
  expect_stored_outputs(*network, folder, 1e-6f);
  expect_stored_outputs(*deserialized(serialized(*network)), folder, 1e-6f);
}

TEST(SharedFiles, TheTfLiteParserHasArmNNsBindings) {
  const std::filesystem::path path = shared_path("armnn/programs/tiny_int8.tflite");
  if (path.empty()) GTEST_SKIP() << "there is no ../shared";
  const auto parser = ITfLiteParser::Create();
  const Loaded loaded(*parser->CreateNetworkFromBinary(bytes_of(path)), {false, true});
  const BindingPointInfo input = parser->GetNetworkInputBindingInfo(0, "image"),
                         output = parser->GetNetworkOutputBindingInfo(0, "Identity");
  // As Arm NN 20.08 gives them.
  EXPECT_EQ(input.first, 0);
  EXPECT_EQ(output, BindingPointInfo(3328, TensorInfo({1, 5}, DataType::QAsymmS8, 1.f / 256, -128)));
  EXPECT_THROW(parser->GetSubgraphOutputTensorNames(1), ParseException);

  Bytes result(5);
  std::vector<Bytes> seen;
  loaded.runtime->RegisterDebugCallback(loaded.id, [&](LayerGuid, unsigned, ITensorHandle* tensor) {
    seen.emplace_back(size_t{tensor->GetStrides()[0]} * tensor->GetShape()[0]);
    tensor->CopyOutTo(seen.back().data());
  });
  const Bytes image = bytes_of(shared_path("armnn/programs/tiny_int8.raw"));
  loaded.runtime->EnqueueWorkload(loaded.id, {{0, {input.second, image}}}, {{3328, {output.second, result.data()}}});
  ASSERT_GT(seen.size(), 4U);
  EXPECT_EQ(seen.front(), image);
  EXPECT_EQ(seen.back(), result);
}

}  // namespace
}  // namespace armnn::test
