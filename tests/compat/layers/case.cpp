#include "case.hpp"

#include <algorithm>
#include <armnnSerializer/ISerializer.hpp>
#include <cmath>
#include <sstream>

namespace armnn::test {
namespace {

constexpr float kInputScale = 1.f / 16;
// Not the slots' numbers, so that a mix-up shows.
constexpr int kFirstInput = 10, kFirstOutput = 20;

std::vector<Case> table;

void retype(std::vector<Data>& tensors, const std::function<Data(const Data&)>& change) {
  for (Data& x : tensors) {
    if (x.info.GetDataType() == DataType::Float32) x = change(x);
  }
}

Case in_float16(Case c) {
  c.name += " Float16";
  for (auto* tensors : {&c.inputs, &c.outputs, &c.constants}) {
    retype(*tensors, [](const Data& x) { return x.as(DataType::Float16); });
  }
  return c;
}

Case quantized(Case c, DataType type) {
  c.name += type == DataType::QAsymmU8 ? " QAsymmU8" : " QAsymmS8";
  const int lowest = type == DataType::QAsymmU8 ? 0 : -128;
  const auto like_input = [&](const Data& x) { return x.as(type, kInputScale, lowest + 121); };
  retype(c.inputs, like_input);
  retype(c.constants, [&](const Data& x) { return x.as(type, kInputScale, lowest + 133); });
  if (c.also == Also::Weighted && c.constants.size() > 1) {
    c.constants[1] = c.constants[1].as(DataType::Signed32, kInputScale * kInputScale);
  }
  retype(c.outputs, [&](const Data& y) {
    if (c.also == Also::Moved) return like_input(y);
    if (c.also == Also::Probabilities) return y.as(type, 1.f / 256, lowest);
    const float low = std::min(0.f, std::ranges::min(y.values)), high = std::max(0.f, std::ranges::max(y.values));
    const float scale = (high - low) / 250;
    return y.as(type, scale, lowest + 2 - std::lround(low / scale));
  });
  return c;
}

Case per_axis(Case c) {
  c.name += " per-axis";
  std::vector<float> scales;
  for (int i = 0; i < c.constants[0].shape[c.channel_axis]; ++i) scales.push_back(1.f / (8 + i % 5 * 8));
  c.constants[0].info = TensorInfo(c.constants[0].info.GetShape(), DataType::QSymmS8, scales, c.channel_axis);
  for (float& scale : scales) scale *= kInputScale;
  if (c.constants.size() > 1)
    c.constants[1].info = TensorInfo(c.constants[1].info.GetShape(), DataType::Signed32, scales, 0);
  return c;
}

void insert(Case c) {
  if (c.constants_vary) c.inputs.insert(c.inputs.end(), c.constants.begin(), c.constants.end());
  table.push_back(std::move(c));
}

}  // namespace

void add(Case c) {
  c.name = c.builder.layer + (c.name.empty() ? "" : " ") + c.name;
  insert(c);
  if (c.also >= Also::Float16) insert(in_float16(c));
  if (c.also < Also::Moved) return;
  insert(quantized(c, DataType::QAsymmU8));
  insert(quantized(c, DataType::QAsymmS8));
  if (c.also == Also::Weighted && c.channel_axis >= 0) insert(per_axis(quantized(c, DataType::QAsymmS8)));
}

void add(DataLayout layout, Case c) {
  c.name += (c.name.empty() ? "" : " ") + std::string(GetDataLayoutName(layout));
  c.inputs[0] = laid_out(layout, c.inputs[0]);
  c.outputs[0] = laid_out(layout, c.outputs[0]);
  add(std::move(c));
}

const std::vector<Case>& all_cases() {
  if (!table.empty()) return table;
  add_elementwise_cases();
  add_movement_cases();
  add_norm_cases();
  add_recurrent_cases();
  add_special_cases();
  add_window_cases();
  return table;
}

INetworkPtr build(const Case& c) {
  INetworkPtr network = INetwork::Create();
  std::vector<Bytes> storage;
  Constants constants;
  for (const Data& x : c.constants) constants.emplace_back(x.info, storage.emplace_back(x.encode()).data());
  IConnectableLayer* layer = c.builder.call(*network, constants);
  if (layer->GetNumInputSlots() < c.inputs.size() || layer->GetNumOutputSlots() != c.outputs.size()) {
    throw std::runtime_error("the layer has other slots than the case");
  }
  for (unsigned i = 0; i < layer->GetNumInputSlots(); ++i) {
    const bool is_input = i < c.inputs.size();
    IConnectableLayer* source = is_input ? network->AddInputLayer(kFirstInput + i)
                                         : network->AddConstantLayer(constants.at(i - c.inputs.size()));
    source->GetOutputSlot(0).SetTensorInfo(is_input ? c.inputs[i].info : c.constants[i - c.inputs.size()].info);
    source->GetOutputSlot(0).Connect(layer->GetInputSlot(i));
  }
  for (unsigned i = 0; i < c.outputs.size(); ++i) {
    layer->GetOutputSlot(i).SetTensorInfo(c.outputs[i].info);
    layer->GetOutputSlot(i).Connect(network->AddOutputLayer(kFirstOutput + i)->GetInputSlot(0));
  }
  return network;
}

IRuntime& runtime() {
  static const IRuntimePtr shared = [] {
    IRuntime::CreationOptions options;
    if (const char* folder = std::getenv("ARMNN_BACKENDS")) options.m_DynamicBackendsPath = folder;
    return IRuntime::Create(options);
  }();
  return *shared;
}

std::vector<Bytes> run(const Case& c, const INetwork& network, const std::string& backend) {
  NetworkId id = 0;
  std::string error;
  IOptimizedNetworkPtr optimized = Optimize(network, {backend}, runtime().GetDeviceSpec());
  if (!optimized) throw InvalidArgumentException("Optimize gives null");
  if (runtime().LoadNetwork(id, std::move(optimized), error) != Status::Success) throw std::runtime_error(error);
  std::vector<Bytes> given, results;
  InputTensors inputs;
  OutputTensors outputs;
  for (const Data& x : c.inputs) {
    const int binding = kFirstInput + inputs.size();
    inputs.emplace_back(binding,
                        ConstTensor(runtime().GetInputTensorInfo(id, binding), given.emplace_back(x.encode())));
  }
  for (const Data& y : c.outputs) {
    const int binding = kFirstOutput + outputs.size();
    const TensorInfo info = runtime().GetOutputTensorInfo(id, binding);
    if (info.GetShape() != y.info.GetShape() || info.GetDataType() != y.info.GetDataType()) {
      throw std::runtime_error("an output is not as it was declared");
    }
    outputs.emplace_back(binding, Tensor(info, results.emplace_back(info.GetNumBytes(), 0x55).data()));
  }
  if (runtime().EnqueueWorkload(id, inputs, outputs) != Status::Success) throw std::runtime_error("the run failed");
  runtime().UnloadNetwork(id);
  return results;
}

Bytes serialized(const INetwork& network) {
  const auto serializer = armnnSerializer::ISerializer::Create();
  serializer->Serialize(network);
  std::ostringstream out;
  serializer->SaveSerializedToStream(out);
  const std::string text = out.str();
  return {text.begin(), text.end()};
}

}  // namespace armnn::test
