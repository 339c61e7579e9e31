#include "formats/onnx/import.hpp"

#include <unordered_set>

#include "formats/onnx/scope.hpp"

namespace ulna::onnx {
namespace {

TensorType input_type(const ValueInfo& input, ModelData& model) {
  const TypeProto& type = input.type;
  if (!is_supported(type.element) || is_narrow(type.element) || type.sequence || type.optional) {
    unsupported(
        "the input {} is {}{}{}, which is not supported. Export the model with plain tensors of numbers as inputs",
        quote(input.name), type.optional ? "optional " : "", type.sequence ? "a sequence of " : "", type.element);
  }
  if (!type.shape) return TensorType(element_of(type));
  Shape shape;
  for (const TypeProto::Dim& dim : *type.shape) {
    shape.push_back(dim.size >= 0 ? dim.size : model.add_symbol({.name = std::string(dim.name)}));
  }
  return {element_of(type), shape};
}

void define_inputs(const GraphProto& graph, Scope& scope, Entry& entry, ModelData& model) {
  std::unordered_set<std::string_view> constants;
  for (const TensorProto& tensor : graph.initializers) constants.insert(tensor.name);
  for (const ValueInfo& input : graph.inputs) {
    if (constants.contains(input.name)) continue;
    require(!scope.names().contains(input.name), "two inputs are named {}. Export the model again", quote(input.name));
    scope.define(input.name, {{scope.builder(), entry.graph.add_input(input_type(input, model))}});
    entry.input_names.emplace_back(input.name);
  }
}

std::map<std::string, std::string> metadata_of(const ModelProto& proto) {
  std::map<std::string, std::string> metadata;
  if (!proto.producer_name.empty()) {
    metadata["producer"] =
        fmt::format("{}{}{}", proto.producer_name, proto.producer_version.empty() ? "" : " ", proto.producer_version);
  }
  for (const auto& [key, value] : proto.metadata) metadata[std::string(key)] = value;
  return metadata;
}

}  // namespace

ModelData import(const SharedBytes& file, const std::string& path, const CustomOperators& custom_operators) {
  return import(parse(file), file, path, custom_operators);
}

ModelProto parse(const SharedBytes& file) {
  return parse_model({reinterpret_cast<const char*>(file.bytes.data()), file.bytes.size()});
}

ModelData import(const ModelProto& proto, const SharedBytes& file, const std::string& path,
                 const CustomOperators& custom_operators) {
  FileState state{.tensors = {file.owner, path}, .custom_operators = custom_operators};
  for (const FunctionProto& function : proto.functions) {
    state.functions[{function.domain, function.body.name, function.overload}] = &function;
  }

  ModelData model;
  model.format = "onnx";
  model.metadata = metadata_of(proto);
  Entry& entry = model.entries.emplace_back();
  entry.name = proto.graph.name;
  Builder builder(entry.graph);
  Scope scope(state, builder, proto.opsets);
  define_inputs(proto.graph, scope, entry, model);
  std::vector<ValueId> outputs;
  for (const Named& output : scope.import(proto.graph)) {
    const std::string& name = entry.output_names.emplace_back(proto.graph.outputs[outputs.size()].name);
    if (!output.value.type().is_tensor()) {
      unsupported("the output {} is {}, which is not supported. Export the model with tensors as outputs", quote(name),
                  output.value.type());
    }
    outputs.push_back(output.value.id());
  }
  entry.graph.set_outputs(std::move(outputs));
  for (const auto& [name, named] : scope.names()) {
    if (named.value.type().is_tensor()) entry.tensors.emplace(name, named.value.id());
  }
  model.files = {file};
  for (const auto& [name, external] : state.tensors.external().files()) model.files.push_back(external);
  return model;
}

}  // namespace ulna::onnx
