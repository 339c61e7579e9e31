#include "network.hpp"

#include <cstring>
#include <fstream>

#include "armnn/utility/Timer.hpp"
#include "armnnDeserializer/IDeserializer.hpp"
#include "armnnOnnxParser/IOnnxParser.hpp"
#include "armnnSerializer/ISerializer.hpp"
#include "armnnTfLiteParser/ITfLiteParser.hpp"
#include "basics/types.hpp"
#include "ulna/ulna.hpp"

namespace ulna::execute_network {
namespace {

using compat::concat;
using compat::fail;
using compat::quote;

/// A network's Input or Output layers, in the model's order.
struct Ends final : armnn::IStrategy {
  template <class AnyNetwork>
  Ends(const AnyNetwork& network, armnn::LayerType wanted) : type(wanted) {
    network.ExecuteStrategy(*this);
  }

  void ExecuteStrategy(const armnn::IConnectableLayer* layer, const armnn::BaseDescriptor&,
                       const std::vector<armnn::ConstTensor>&, const char* name, armnn::LayerBindingId id) override {
    if (layer->GetType() != type) return;
    layers.push_back(layer);
    bindings.push_back(id);
    // A layer without a name is called as `ulna inspect` calls it.
    names.push_back(*name != 0 ? name : concat(type == armnn::LayerType::Input ? "input_" : "output_", id));
  }

  armnn::LayerType type;
  std::vector<const armnn::IConnectableLayer*> layers;
  std::vector<armnn::LayerBindingId> bindings;
  Words names;
};

/// The places of `names`: first those of the `chosen` ones, then the rest.
std::vector<std::size_t> order_of(const Words& names, const Words& chosen, const char* flag) {
  std::vector<std::size_t> order;
  const auto is_free = [&](std::size_t i) { return std::ranges::count(order, i) == 0; };
  for (const std::string& name : chosen) {
    std::size_t i = 0;
    while (i < names.size() && !(names[i] == name && is_free(i))) ++i;
    if (i == names.size()) {
      std::string list;
      for (const std::string& known : names) list += ' ' + quote(known);
      fail(flag, " has ", quote(name), ", but takes each of these at most once:", list);
    }
    order.push_back(i);
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (is_free(i)) order.push_back(i);
  }
  return order;
}

/// The shapes of -s, by the places of their inputs.
std::map<std::size_t, armnn::TensorShape> given_shapes(const Words& inputs, const Flags& flags) {
  std::map<std::size_t, armnn::TensorShape> shapes;
  const std::vector<std::size_t> order = order_of(inputs, flags.input_names, "--input-name");
  const std::size_t wanted = flags.input_names.empty() ? inputs.size() : flags.input_names.size();
  if (!flags.input_shapes.empty() && flags.input_shapes.size() != wanted)
    fail("--input-tensor-shape has ", flags.input_shapes.size(), " shapes for ", wanted, " inputs. Name them with -i");
  for (std::size_t i = 0; const std::vector<unsigned>& sizes : flags.input_shapes)
    shapes.emplace(order[i++], armnn::TensorShape(sizes.size(), sizes.data()));
  return shapes;
}

armnn::INetworkPtr parse_onnx(const Flags& flags) {
  const std::vector<TensorInfo> inputs = load(flags.model).inputs();
  Words names;
  for (const TensorInfo& input : inputs) names.push_back(input.name);
  std::map<std::string, armnn::TensorShape> shapes;
  for (const auto& [place, shape] : given_shapes(names, flags)) shapes.emplace(names[place], shape);
  for (const TensorInfo& input : inputs) {
    if (!shapes.contains(input.name) && std::ranges::count(compat::sizes_of(input), -1) > 0)
      fail("the model leaves sizes of ", quote(input.name), " open. Give them with --input-tensor-shape");
  }
  return armnnOnnxParser::IOnnxParser::Create()->CreateNetworkFromBinaryFile(flags.model.c_str(), shapes);
}

armnn::INetworkPtr parse_tflite(const Flags& flags) {
  using armnnTfLiteParser::ITfLiteParser;
  const ITfLiteParser::TfLiteParserOptions options{flags.expands_dims, flags.parses_unsupported, flags.infers_shapes};
  return ITfLiteParser::Create(options)->CreateNetworkFromBinaryFile(flags.model.c_str());
}

armnn::INetworkPtr parse_armnn(const Flags& flags) {
  std::ifstream file(flags.model, std::ios::binary);
  if (!file) fail("cannot open ", quote(flags.model), ": ", std::strerror(errno));
  return armnnDeserializer::IDeserializer::Create()->CreateNetworkFromBinary(file);
}

armnn::INetworkPtr parse_model(const Flags& flags) {
  if (flags.model.ends_with(".onnx")) return parse_onnx(flags);
  const bool is_tflite = flags.model.ends_with(".tflite");
  if (!is_tflite && !flags.model.ends_with(".armnn"))
    fail("the name ", quote(flags.model), " must end in .tflite, .onnx or .armnn, which gives its format");
  armnn::INetworkPtr network = is_tflite ? parse_tflite(flags) : parse_armnn(flags);
  const Ends inputs(*network, armnn::LayerType::Input);
  for (const auto& [place, shape] : given_shapes(inputs.names, flags)) {
    // A strategy is the only way to a parsed network's layers.
    armnn::IOutputSlot& slot = const_cast<armnn::IConnectableLayer*>(inputs.layers[place])->GetOutputSlot(0);
    armnn::TensorInfo info = slot.GetTensorInfo();
    info.SetShape(shape);
    slot.SetTensorInfo(info);
  }
  return network;
}

armnn::OptimizerOptions optimizer_options(const Flags& flags) {
  armnn::OptimizerOptions options;
  options.m_ReduceFp32ToFp16 = flags.fp16;
  options.m_Debug = flags.prints_layers;
  options.m_DebugToFile = flags.writes_layers;
  options.m_ProfilingEnabled = flags.profiles;
  options.m_AllowExpandedDims = flags.expands_dims;
  if (flags.infers_shapes) options.m_shapeInferenceMethod = armnn::ShapeInferenceMethod::InferAndValidate;
  options.m_ModelOptions = {
      {"CpuAcc", {{"NumberOfThreads", flags.threads}}},
      {"GpuAcc", {{"SaveCachedNetwork", flags.saves_cache}, {"CachedNetworkFilePath", flags.cache_file}}}};
  for (const char* backend : {"CpuAcc", "GpuAcc"}) {
    if (flags.fast_math) options.m_ModelOptions.push_back({backend, {{"FastMathEnabled", *flags.fast_math}}});
  }
  return options;
}

void draw(const armnn::IOptimizedNetwork& network, const std::filesystem::path& path) {
  std::ostringstream dot;
  network.SerializeToDot(dot);
  write_whole(path, std::move(dot).str());
}

/// The folder and the names are Arm NN's.
void serialize(const armnn::INetwork& network, const armnn::IOptimizedNetwork& optimized) {
  const std::filesystem::path folder = std::filesystem::temp_directory_path() / "ArmNNSerializeNetwork";
  std::filesystem::create_directory(folder);
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  const std::chrono::nanoseconds fraction = now % std::chrono::seconds(1);
  const std::string stem = folder / concat(now / std::chrono::seconds(1), '_', fraction.count());
  const armnnSerializer::ISerializerPtr serializer = armnnSerializer::ISerializer::Create();
  serializer->Serialize(network);
  std::ostringstream bytes;
  if (!serializer->SaveSerializedToStream(bytes)) throw std::bad_alloc();
  const std::string file = stem + "_network.armnn", picture = stem + "_optimized_networkgraph.dot";
  write_whole(file, std::move(bytes).str());
  ARMNN_LOG(info) << "The network has been serialized to:" << compat::printable(file);
  draw(optimized, picture);
  ARMNN_LOG(info) << "Its graph has been serialized to:" << compat::printable(picture);
}

Values values_of(const Ends& ends, const Words& chosen, const char* flag) {
  Values values;
  for (const std::size_t i : order_of(ends.names, chosen, flag)) {
    const armnn::IConnectableLayer& layer = *ends.layers[i];
    const bool is_input = ends.type == armnn::LayerType::Input;
    values.emplace_back(ends.names[i], ends.bindings[i],
                        is_input ? layer.GetOutputSlot(0).GetTensorInfo() : layer.GetInputSlot(0).GetTensorInfo());
  }
  return values;
}

}  // namespace

void log_milliseconds(const char* label, double milliseconds) {
  ARMNN_LOG(info) << label << ": " << std::fixed << std::setprecision(2) << milliseconds << " ms";
}

Network::Network(armnn::IRuntime& runtime, const Flags& flags) : runtime_(runtime), flags_(flags) {
  const armnn::INetworkPtr network = parse_model(flags);
  const auto start = armnn::GetTimeNow();
  armnn::IOptimizedNetworkPtr optimized = armnn::Optimize(*network, {flags.backends.begin(), flags.backends.end()},
                                                          runtime.GetDeviceSpec(), optimizer_options(flags));
  log_milliseconds("Optimization time", armnn::GetTimeDuration(start).count());
  if (flags.draws) draw(*optimized, std::filesystem::path(flags.model).replace_extension(".dot"));
  if (flags.serializes) serialize(*network, *optimized);

  inputs_ = values_of({*optimized, armnn::LayerType::Input}, flags.input_names, "--input-name");
  outputs_ = values_of({*optimized, armnn::LayerType::Output}, flags.output_names, "--output-name");
  shown_ = flags.output_names.empty() ? std::ssize(outputs_) : std::ssize(flags.output_names);

  using Details = armnn::ProfilingDetailsMethod;
  const Details details = flags.details_only ? Details::DetailsOnly
                          : flags.details    ? Details::DetailsWithEvents
                                             : Details::Undefined;
  const armnn::INetworkProperties properties(armnn::MemorySource::Undefined, armnn::MemorySource::Undefined,
                                             flags.profiles, details);
  std::string problem;
  if (runtime.LoadNetwork(id_, std::move(optimized), problem, properties) != armnn::Status::Success) fail(problem);
}

void Network::print_profile() const { runtime_.GetProfiler(id_)->Print(std::cout); }

}  // namespace ulna::execute_network
