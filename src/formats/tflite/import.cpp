#include "formats/tflite/import.hpp"

#include "formats/tflite/scope.hpp"
#include "formats/tflite/tensors.hpp"

namespace ulna::tflite {
namespace {

/// An input or an output of an entry.
struct Port {
  std::string name;
  Index tensor;
};

std::vector<Port> ports_of(File& file, const flatbuffers::Vector<std::int32_t>* tensors) {
  std::vector<Port> ports;
  for (Index i = 0; i < length_of(tensors); ++i) {
    const Index index = tensors->Get(i);
    ports.push_back({file.copy(text_of(item(file.subgraph(0).tensors(), index, "tensor").name())), index});
  }
  return ports;
}

std::vector<Port> ports_of(File& file, const flatbuffers::Vector<flatbuffers::Offset<schema::TensorMap>>* names) {
  std::vector<Port> ports;
  for (Index i = 0; i < length_of(names); ++i) {
    ports.push_back({file.copy(text_of(names->Get(i)->name())), names->Get(i)->tensor_index()});
  }
  return ports;
}

/// A short vector of integers may be a shape, whose length decides the ranks of other tensors.
bool may_be_a_shape(const schema::Tensor& tensor) {
  const bool is_index = tensor.type() == schema::TensorType::INT32 || tensor.type() == schema::TensorType::INT64;
  return is_index && length_of(tensor.shape()) == 1 && tensor.shape()->Get(0) <= Index{kMaxRank};
}

/// Callers resize a batch or a recording whether or not the file says that they may, so the first size is open.
Shape input_shape(ModelData& model, const schema::Tensor& tensor) {
  Shape shape = ints_of(tensor.shape());
  const Ints signature = ints_of(tensor.shape_signature());
  for (int axis = 0; axis < shape.size(); ++axis) {
    const bool is_open = shape[axis] == -1 || (signature.size() == shape.size() && signature[axis] == -1);
    if (is_open || (axis == 0 && shape[axis] >= 0 && !may_be_a_shape(tensor))) {
      shape[axis] = model.add_symbol({.name = {}, .default_size = shape[axis]});
    }
  }
  return shape;
}

bool has_dtype_of_its_own(const schema::Tensor& tensor) {
  return tensor.type() != schema::TensorType::COMPLEX64 && tensor.type() != schema::TensorType::RESOURCE;
}

/// The value, or an obstacle in its place if it cannot pass between the model and its caller.
ValueId at_the_edge(Scope& scope, Index index, ValueId value, const char* side) {
  std::string obstacle = obstacle_of(scope.file(), scope.tensor(index));
  if (!has_dtype_of_its_own(scope.tensor(index))) {
    obstacle = fmt::format("has the type {}, which only the inside of a model can use. Pass real numbers instead",
                           schema::EnumNameTensorType(scope.tensor(index).type()));
  }
  if (obstacle.empty()) return value;
  const auto refuse = [&]() -> Values { unsupported("{} {}", scope.describe_tensor(index), obstacle); };
  return scope.builder().import_node({.index = 0, .name = {}, .op = side}, {value}, {scope.element(index)}, refuse)[0];
}

Entry import_entry(File& file, ModelData& model, Index subgraph, const std::vector<Port>& inputs,
                   const std::vector<Port>& outputs) {
  Entry entry;
  Builder builder(entry.graph, Arithmetic::Tflite);
  Scope scope(file, subgraph, builder);
  for (const auto& [name, index] : inputs) {
    file.spend(kMaxRank);
    const ValueId input = entry.graph.add_input({scope.element(index), input_shape(model, scope.tensor(index))});
    scope.bind(index, at_the_edge(scope, index, input, "input"));
    entry.input_names.push_back(name);
  }
  scope.run();
  Values results;
  for (const auto& [name, index] : outputs) {
    results.push_back(at_the_edge(scope, index, scope.value(index), "output"));
    entry.output_names.push_back(name);
  }
  entry.graph.set_outputs(results);
  for (Index index = 0; index < length_of(scope.subgraph().tensors()); ++index) {
    const schema::Tensor& tensor = scope.tensor(index);
    if (scope.bound_value(index) != kNoValue && has_dtype_of_its_own(tensor) && obstacle_of(file, tensor).empty()) {
      entry.tensors.emplace(file.copy(text_of(tensor.name())), scope.bound_value(index));
    }
  }
  entry.tensors.erase("");
  return entry;
}

void import_entries(File& file, ModelData& model) {
  const schema::SubGraph& main = file.subgraph(0);
  model.entries.push_back(import_entry(file, model, 0, ports_of(file, main.inputs()), ports_of(file, main.outputs())));
  model.entries[0].name = "main";
  for (Index i = 0; i < length_of(file.root().signature_defs()); ++i) {
    const schema::SignatureDef& signature = *file.root().signature_defs()->Get(i);
    model.entries.push_back(import_entry(file, model, signature.subgraph_index(), ports_of(file, signature.inputs()),
                                         ports_of(file, signature.outputs())));
    model.entries.back().name = file.copy(text_of(signature.signature_key()));
    // A signature keeps its name, since its callers know it by that.
    if (model.entries.back().name == model.entries[0].name) model.entries[0].name += "_";
  }
}

void import_metadata(File& file, ModelData& model) {
  if (const std::string_view description = text_of(file.root().description()); !description.empty()) {
    model.metadata["description"] = description;
  }
  for (Index i = 0; i < length_of(file.root().metadata()); ++i) {
    const schema::Metadata& stored = *file.root().metadata()->Get(i);
    const std::string name = file.copy(text_of(stored.name()));
    const std::span<const std::byte> bytes = file.buffer(stored.buffer());
    const std::string_view value(reinterpret_cast<const char*>(bytes.data()), bytes.size());
    // That one is text, padded with zeros. Most others are FlatBuffers.
    model.metadata[name] = file.copy(name == "min_runtime_version" ? value.substr(0, value.find('\0')) : value);
  }
}

}  // namespace

ModelData import(const SharedBytes& bytes, const CustomOperators& custom_operators) {
  ModelData model;
  model.format = "tflite";
  model.files = {bytes};
  File file(bytes, model);
  file.custom_operators = custom_operators;
  import_entries(file, model);
  import_metadata(file, model);
  return model;
}

}  // namespace ulna::tflite
