#include "support.hpp"

#include <fstream>

#include "../support/temporary_folder.hpp"

namespace armnn::test {

TensorInfo floats(const TensorShape& shape) { return {shape, DataType::Float32}; }

IConnectableLayer* wire(IConnectableLayer* layer, const std::vector<IConnectableLayer*>& sources,
                        const TensorInfo& info) {
  for (unsigned slot = 0; IConnectableLayer * source : sources)
    source->GetOutputSlot(0).Connect(layer->GetInputSlot(slot++));
  layer->GetOutputSlot(0).SetTensorInfo(info);
  return layer;
}

IConnectableLayer* add_input(INetwork& network, LayerBindingId id, const TensorInfo& info, const char* name) {
  return wire(network.AddInputLayer(id, name), {}, info);
}

IConnectableLayer* add_output(INetwork& network, LayerBindingId id, IConnectableLayer* source, const char* name) {
  IConnectableLayer* output = network.AddOutputLayer(id, name);
  source->GetOutputSlot(0).Connect(output->GetInputSlot(0));
  return output;
}

INetworkPtr small_network(const char* name) {
  INetworkPtr network = INetwork::Create();
  const TensorInfo info = floats({1, 4});
  IConnectableLayer* x = add_input(*network, 7, info, "x");
  IConnectableLayer* linear = wire(network->AddActivationLayer({ActivationFunction::Linear, 2, 1}, name), {x}, info);
  add_output(*network, 9, wire(network->AddMultiplicationLayer("product"), {linear, x}, info), "y");
  return network;
}

Loaded::Loaded(const INetwork& network, const OptimizerOptionsOpaque& options,
               const IRuntime::CreationOptions& creation, const std::vector<BackendId>& backends)
    : runtime(IRuntime::Create(creation)) {
  EXPECT_EQ(runtime->LoadNetwork(id, Optimize(network, backends, runtime->GetDeviceSpec(), options, messages)),
            Status::Success);
}

Floats Loaded::run(const Floats& input, LayerBindingId input_id, LayerBindingId output_id) const {
  const TensorInfo info = runtime->GetOutputTensorInfo(id, output_id);
  Floats output(info.GetNumElements());
  EXPECT_EQ(runtime->EnqueueWorkload(id, {{input_id, ConstTensor(runtime->GetInputTensorInfo(id, input_id), input)}},
                                     {{output_id, Tensor(info, output.data())}}),
            Status::Success);
  return output;
}

Log::Log(LogSeverity lowest) : text_(std::make_shared<std::string>()) {
  struct Collector : LogSink {
    void Consume(const std::string& line) override { *text += line + "\n"; }
    std::shared_ptr<std::string> text;
  };
  const auto sink = std::make_shared<Collector>();
  sink->text = text_;
  ConfigureLogging(false, false, lowest);
  SimpleLogger<LogSeverity::Debug>::Get().AddSink(sink);
  SimpleLogger<LogSeverity::Info>::Get().AddSink(sink);
  SimpleLogger<LogSeverity::Warning>::Get().AddSink(sink);
  SimpleLogger<LogSeverity::Error>::Get().AddSink(sink);
}

Log::~Log() { ConfigureLogging(false, true, LogSeverity::Warning); }

void Visits::ExecuteStrategy(const IConnectableLayer* layer, const BaseDescriptor& descriptor,
                             const std::vector<ConstTensor>& held, const char* name, LayerBindingId id) {
  EXPECT_EQ(&descriptor, &layer->GetParameters());
  layers.push_back(layer);
  constants.push_back(held);
  summary += std::string(GetLayerTypeAsCString(layer->GetType())) + " " + name + " " + std::to_string(id) + "; ";
}

testing::AssertionResult has(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return testing::AssertionSuccess();
  return testing::AssertionFailure() << "there is no " << part << " in: " << text;
}

std::filesystem::path shared_path(const std::string& relative) {
  const std::filesystem::path path = std::filesystem::path(ULNA_SOURCE_DIR "/../shared") / relative;
  const char* folder = std::getenv("ULNA_SHARED");
  return folder != nullptr ? std::filesystem::path(folder) / relative : exists(path) ? path : "";
}

std::vector<uint8_t> bytes_of(const std::filesystem::path& path) {
  std::vector<uint8_t> bytes(file_size(path));
  std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(bytes.data()), std::ssize(bytes));
  return bytes;
}

std::filesystem::path scratch_folder() {
  static const ulna::test::TemporaryFolder root;
  static int count = 0;
  const std::filesystem::path folder = root.path / std::to_string(++count);
  create_directory(folder);
  return folder;
}

}  // namespace armnn::test
