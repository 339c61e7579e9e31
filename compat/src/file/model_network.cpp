#include "file/model_network.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>

#include "basics/types.hpp"
#include "tflite_schema_generated.h"

namespace ulna::compat {
namespace {

using armnn::ParseException;

Model load_or_refuse(const Bytes& bytes) try {
  return load(std::as_bytes(std::span(*bytes)), bytes);
} catch (const Error& error) {
  throw ParseException(error.what());
}

const armnn::BindingPointInfo& binding_named(const std::vector<Bindings::Named>& all, const std::string& name,
                                             const char* side) {
  std::string names;
  for (const Bindings::Named& candidate : all) {
    if (candidate.name == name) return candidate.binding;
    names += (names.empty() ? "" : ", ") + quote(candidate.name);
  }
  fail<ParseException>("no ", side, " is named ", quote(name), ". ",
                       all.empty() ? "Parse a network first" : "The network has ", names);
}

armnn::TensorInfo input_info(const TensorInfo& input, const ParseOptions& options) {
  armnn::TensorInfo info = info_of(input);
  if (const auto given = options.input_shapes.find(input.name); given != options.input_shapes.end()) {
    info.SetShape(given->second);
  }
  if (!is_known(info.GetShape())) {
    fail("input ", quote(input.name), " has the shape ", info.GetShape(), ", but Arm NN's API needs all of its sizes. ",
         options.format == "onnx" ? "Pass its shape to the parser" : "Convert the model with fixed sizes");
  }
  return info;
}

/// Compiling finds what cannot run, and the outputs' shapes. It packs no weights.
std::vector<TensorInfo> outputs_of(const Layer& layer, bool defers_refusal) try {
  Options options{.backends = {"ref"}, .threads = 1, .shapes = shapes_for(layer), .optimize = false};
  const std::vector<TensorInfo> outputs = compile(layer.model->model, options).outputs();
  if (std::ranges::none_of(outputs,
                           [](const TensorInfo& info) { return std::ranges::count(sizes_of(info), -1) > 0; })) {
    return outputs;
  }
  // The rewrites fold the arithmetic of shapes.
  options.optimize = true;
  return compile(layer.model->model, options).outputs();
} catch (const Error&) {
  if (defers_refusal) return layer.model->model.outputs();
  throw;
}

void build(Graph& graph, const std::shared_ptr<const ModelFile>& file, const ParseOptions& options) {
  const std::vector<TensorInfo> inputs = file->model.inputs();
  for (const auto& [name, shape] : options.input_shapes) {
    if (std::ranges::count(inputs, name, &TensorInfo::name) == 0) {
      fail("a shape is given for ", quote(name), ", but no input has that name");
    }
  }
  const auto counts = std::make_shared<armnn::PreCompiledDescriptor>(inputs.size(), file->model.outputs().size());
  Layer& body = graph.add(
      {.type = LayerType::PreCompiled, .descriptor = counts, .name = std::string(kWrapperName), .model = file});
  for (int i = 0; const TensorInfo& input : inputs) {
    OutputSlot& slot = graph.add({.type = LayerType::Input, .name = input.name, .binding = i}).outputs[0];
    slot.SetTensorInfo(input_info(input, options));
    slot.Connect(body.inputs[i++]);
  }
  for (int i = 0; const TensorInfo& output : outputs_of(body, options.defers_refusal)) {
    OutputSlot& slot = body.outputs[i];
    slot.SetTensorInfo(info_of(output));
    slot.Connect(graph.add({.type = LayerType::Output, .name = output.name, .binding = i++}).inputs[0]);
  }
}

}  // namespace

ModelFile::ModelFile(Bytes file) : bytes(std::move(file)), model(load_or_refuse(bytes)) {
  if (model.format() != "tflite") return;
  // Loading has verified the buffer.
  if (const auto* tensors = tflite::schema::GetModel(bytes->data())->subgraphs()->Get(0)->tensors()) {
    for (const auto* tensor : *tensors) has_variable_tensors |= tensor->is_variable();
  }
}

Bindings::Bindings(const Graph& graph) {
  for (const Layer* layer : graph.layers_of(LayerType::Input)) {
    inputs.push_back({layer->name, {layer->binding, layer->outputs[0].info}});
  }
  for (const Layer* layer : graph.layers_of(LayerType::Output)) {
    outputs.push_back({layer->name, {layer->binding, layer->inputs[0].GetTensorInfo()}});
  }
}

const armnn::BindingPointInfo& Bindings::input(const std::string& name) const {
  return binding_named(inputs, name, "input");
}
const armnn::BindingPointInfo& Bindings::output(const std::string& name) const {
  return binding_named(outputs, name, "output");
}

Bytes read_file(const char* path) {
  if (path == nullptr) fail("the model's path is a null pointer");
  std::error_code problem;
  const std::uintmax_t size = std::filesystem::file_size(path, problem);
  if (problem) fail<armnn::FileNotFoundException>("cannot open ", quote(path), ": ", problem.message());
  auto bytes = std::make_shared<std::vector<std::uint8_t>>(size);
  if (!std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(bytes->data()), std::ssize(*bytes))) {
    fail<armnn::FileNotFoundException>("cannot read ", quote(path), ": ", std::strerror(errno));
  }
  return bytes;
}

armnn::INetworkPtr parse_model(Bytes bytes, const ParseOptions& options) {
  const auto file = std::make_shared<const ModelFile>(std::move(bytes));
  if (file->model.format() != options.format) {
    fail<ParseException>("the file is a .", file->model.format(), " model, not a .", options.format,
                         " one. Use the parser of its format");
  }
  armnn::INetworkPtr network = armnn::INetwork::Create();
  try {
    build(graph_of(*network), file, options);
  } catch (const Error& error) {
    throw ParseException(error.what());
  } catch (const armnn::InvalidArgumentException& error) {
    throw ParseException(error.what());
  }
  return network;
}

const Layer* model_layer_of(const Graph& graph) {
  const auto found = std::ranges::find_if(graph.layers, [](const auto& layer) { return layer->model != nullptr; });
  if (found == graph.layers.end()) return nullptr;
  const Layer& body = **found;
  const auto is_source = [](const InputSlot& slot, const Layer* input) { return slot.source == input->outputs.data(); };
  const auto is_read = [](const OutputSlot& slot, const Layer* output) { return output->inputs[0].source == &slot; };
  if (graph.layers.size() != 1 + body.inputs.size() + body.outputs.size() ||
      !std::ranges::equal(body.inputs, graph.layers_of(LayerType::Input), is_source) ||
      !std::ranges::equal(body.outputs, graph.layers_of(LayerType::Output), is_read)) {
    fail("a parsed network's layers cannot be added to or connected anew. Change the model, or run a second network");
  }
  return &body;
}

std::map<std::string, std::vector<std::int64_t>> shapes_for(const Layer& model_layer) {
  const std::vector<TensorInfo> inputs = model_layer.model->model.inputs();
  std::map<std::string, std::vector<std::int64_t>> shapes;
  for (const InputSlot& slot : model_layer.inputs) {
    const TensorInfo& input = inputs[slot.index];
    const armnn::TensorShape& shape = slot.GetTensorInfo().GetShape();
    // A scalar is [1] here. Of inputs that share a name, the first is meant.
    const bool is_scalar = sizes_of(input).empty() && shape.GetNumElements() == 1;
    shapes.emplace(input.name, is_scalar ? sizes_of(input) : sizes_of(shape));
  }
  return shapes;
}

}  // namespace ulna::compat
