// What ulna.litert and ulna.onnxruntime need to know of a file, beyond what the public API tells.
#include <unordered_set>

#include "bindings.hpp"
#include "formats/onnx/data_types.hpp"
#include "formats/onnx/import.hpp"
#include "formats/tflite/tensors.hpp"
#include "graph/ops/control.hpp"
#include "runtime/api.hpp"
#include "values.hpp"

namespace ulna::python {
namespace {

namespace schema = tflite::schema;

const SharedBytes& file_of(const Model& model) { return model.impl().data.files.at(0); }

template <class Number>
nb::list list_of(const flatbuffers::Vector<Number>* numbers) {
  nb::list list;
  for (Index i = 0; i < tflite::length_of(numbers); ++i) list.append(load_element<Number>(numbers->Data(), i));
  return list;
}

nb::list sparse_indices(schema::SparseIndexVector kind, const void* table) {
  if (table == nullptr) return {};
  switch (kind) {
    case schema::SparseIndexVector::Int32Vector:
      return list_of(static_cast<const schema::Int32Vector*>(table)->values());
    case schema::SparseIndexVector::Uint16Vector:
      return list_of(static_cast<const schema::Uint16Vector*>(table)->values());
    case schema::SparseIndexVector::Uint8Vector:
      return list_of(static_cast<const schema::Uint8Vector*>(table)->values());
    default: return {};
  }
}

nb::dict sparsity_of(const schema::SparsityParameters* stored) {
  nb::dict sparsity;
  if (stored == nullptr) return sparsity;
  sparsity["traversal_order"] = list_of(stored->traversal_order());
  if (stored->block_map() != nullptr) sparsity["block_map"] = list_of(stored->block_map());
  nb::list dimensions;
  for (Index i = 0; i < tflite::length_of(stored->dim_metadata()); ++i) {
    const schema::DimensionMetadata& level = *stored->dim_metadata()->Get(i);
    nb::dict dimension;
    dimension["format"] = static_cast<int>(level.format());
    if (level.format() == schema::DimensionType::DENSE) {
      dimension["dense_size"] = level.dense_size();
    } else {
      dimension["array_segments"] = sparse_indices(level.array_segments_type(), level.array_segments());
      dimension["array_indices"] = sparse_indices(level.array_indices_type(), level.array_indices());
    }
    dimensions.append(dimension);
  }
  sparsity["dim_metadata"] = dimensions;
  return sparsity;
}

nb::list ports_of(const flatbuffers::Vector<flatbuffers::Offset<schema::TensorMap>>* ports) {
  nb::list list;
  for (Index i = 0; i < tflite::length_of(ports); ++i) {
    list.append(nb::make_tuple(to_text(tflite::text_of(ports->Get(i)->name())), ports->Get(i)->tensor_index()));
  }
  return list;
}

void find_variables(const Graph& graph, std::unordered_set<int>& variables) {
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const Node& node = graph.node(id);
    if (const auto* read = node.op.as<ReadState>()) variables.insert(read->variable);
    if (const auto* write = node.op.as<WriteState>()) variables.insert(write->variable);
    for (const auto& body : node.bodies) find_variables(*body, variables);
  }
}

/// A loaded .tflite file. Tensors go by sub-graph and index, and graphs that can run by the name of their entry.
class TfliteFile {
 public:
  explicit TfliteFile(const Model& model) : model_(model), file_(file_of(model), unused_) {}
  TfliteFile(const TfliteFile&) = delete;
  TfliteFile& operator=(const TfliteFile&) = delete;

  Index subgraph_count() const { return tflite::length_of(file_.root().subgraphs()); }
  Index tensor_count(Index subgraph) const { return tflite::length_of(file_.subgraph(subgraph).tensors()); }

  nb::tuple ends() const {
    return nb::make_tuple(list_of(file_.subgraph(0).inputs()), list_of(file_.subgraph(0).outputs()));
  }

  nb::dict signatures() const {
    nb::dict signatures;
    for (Index i = 0; i < tflite::length_of(file_.root().signature_defs()); ++i) {
      const schema::SignatureDef& stored = *file_.root().signature_defs()->Get(i);
      nb::dict signature;
      signature["subgraph"] = stored.subgraph_index();
      signature["inputs"] = ports_of(stored.inputs());
      signature["outputs"] = ports_of(stored.outputs());
      signatures[to_text(tflite::text_of(stored.signature_key()))] = signature;
    }
    return signatures;
  }

  nb::dict tensor(Index subgraph, Index index) const {
    const schema::Tensor& stored = find(subgraph, index);
    const schema::QuantizationParameters* quant = stored.quantization();
    const bool has_scales = quant != nullptr && tflite::length_of(quant->scale()) > 0;
    const auto* blocks = quant != nullptr ? quant->details_as_BlockwiseQuantization() : nullptr;
    nb::dict fields;
    fields["name"] = to_text(tflite::text_of(stored.name()));
    fields["type"] = schema::EnumNameTensorType(stored.type());
    fields["shape"] = list_of(stored.shape());
    fields["shape_signature"] = list_of(stored.shape_signature());
    fields["is_variable"] = stored.is_variable();
    fields["scales"] = has_scales ? list_of(quant->scale()) : nb::list();
    fields["zero_points"] = has_scales ? list_of(quant->zero_point()) : nb::list();
    fields["quantized_dimension"] = has_scales ? quant->quantized_dimension() : 0;
    fields["block_size"] = blocks != nullptr ? blocks->block_size() : 0;
    fields["sparsity"] = sparsity_of(stored.sparsity());
    return fields;
  }

  nb::object constant(Index subgraph, Index index) {
    const schema::Tensor& stored = find(subgraph, index);
    if (file_.buffer(stored.buffer()).empty() || !tflite::obstacle_of(file_, stored).empty()) return nb::none();
    const Tensor data = tflite::constant_of(file_, stored);
    return nb::bytes(data.data(), data.byte_size());
  }

  nb::tuple variables(nb::handle entry) const {
    std::unordered_set<int> used;
    find_variables(entry_of(entry).graph, used);
    nb::list tensors;
    nb::list rest;
    for (const int variable : used) {
      // A resource has no initial value. A CALL_ONCE's flag has, but is a bool, which no variable tensor is.
      const Tensor& initial = model_.impl().data.variables[variable].initial;
      (initial && initial.dtype() != DType::Bool ? tensors : rest).append(variable);
    }
    return nb::make_tuple(tensors, rest);
  }

  nb::set named_tensors(nb::handle entry) const {
    nb::set names;
    for (const auto& [name, value] : entry_of(entry).tensors) names.add(to_text(name));
    return names;
  }

  nb::tuple infer_shapes(nb::handle entry_name, nb::handle input_shapes, nb::handle names) const {
    const Entry& entry = entry_of(entry_name);
    Graph graph = entry.graph;
    for (std::size_t i = 0; i < graph.inputs().size(); ++i) {
      graph.set_input_shape(graph.inputs()[i], numbers_from<Index>(input_shapes[i]));
    }
    std::vector<ValueId> named;
    for (const nb::handle name : names) named.push_back(entry.tensors.at(text_from(name)));
    if (!named.empty()) graph.set_outputs(std::move(named));
    graph.sort();
    graph.infer_shapes();
    return to_tuple(graph.outputs(), [&](ValueId value) {
      const TensorType& type = graph.type(value);
      return type.ranked && is_known(type.shape) ? nb::object(to_tuple(type.shape.to_vector())) : nb::none();
    });
  }

 private:
  const schema::Tensor& find(Index subgraph, Index index) const {
    return tflite::item(file_.subgraph(subgraph).tensors(), index, "tensor");
  }
  const Entry& entry_of(nb::handle name) const { return model_.impl().entry(text_from(name)); }

  Model model_;
  /// Where a File puts variables, of which it meets none here.
  ModelData unused_;
  tflite::File file_;
};

nb::object declared_shape(const onnx::TypeProto& type) {
  if (!type.shape) return nb::none();
  return to_tuple(*type.shape, [](const onnx::TypeProto::Dim& dim) {
    if (dim.size >= 0) return nb::cast(dim.size);
    return dim.name.empty() ? nb::none() : to_text(dim.name);
  });
}

nb::dict onnx_metadata(const onnx::ModelProto& proto) {
  nb::dict properties;
  for (const auto& [key, value] : proto.metadata) properties[to_text(key)] = to_text(value);
  nb::dict metadata;
  metadata["producer_name"] = to_text(proto.producer_name);
  metadata["graph_name"] = to_text(proto.graph.name);
  metadata["domain"] = to_text(proto.domain);
  metadata["description"] = to_text(proto.doc_string);
  metadata["graph_description"] = to_text(proto.graph.doc_string);
  metadata["version"] = proto.model_version.value_or(std::numeric_limits<Index>::max());
  metadata["custom_metadata_map"] = properties;
  return metadata;
}

nb::dict overridable_initializers(const onnx::ModelProto& proto) {
  // Before version 4 every initializer had to be listed as an input, so the list says nothing.
  constexpr Index kFirstVersion = 4;
  nb::dict overridable;
  if (proto.ir_version < kFirstVersion) return overridable;
  std::unordered_set<std::string_view> initializers;
  for (const onnx::TensorProto& tensor : proto.graph.initializers) initializers.insert(tensor.name);
  for (const onnx::ValueInfo& input : proto.graph.inputs) {
    if (!initializers.contains(input.name)) continue;
    overridable[to_text(input.name)] =
        nb::make_tuple(to_text(to_string(input.type.element)), declared_shape(input.type));
  }
  return overridable;
}

nb::dict describe_onnx(const Model& model) {
  const onnx::ModelProto proto = onnx::parse(file_of(model));
  nb::dict description;
  description["metadata"] = onnx_metadata(proto);
  description["overridable"] = overridable_initializers(proto);
  description["outputs"] =
      to_tuple(proto.graph.outputs, [](const onnx::ValueInfo& output) { return declared_shape(output.type); });
  return description;
}

Model with_onnx_inputs(const Model& model, const nb::bytes& path, const nb::dict& shapes) {
  onnx::ModelProto proto = onnx::parse(file_of(model));
  std::unordered_set<std::string_view> changed;
  for (onnx::ValueInfo& input : proto.graph.inputs) {
    const nb::object name = to_text(input.name);
    if (!shapes.contains(name)) continue;
    changed.insert(input.name);
    const std::vector<Index> sizes = numbers_from<Index>(shapes[name]);
    if (!input.type.shape || input.type.shape->size() != sizes.size()) input.type.shape.emplace(sizes.size());
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
      if (sizes[axis] >= 0) (*input.type.shape)[axis].size = sizes[axis];
    }
  }
  std::erase_if(proto.graph.initializers, [&](const auto& tensor) { return changed.contains(tensor.name); });
  ModelData data = onnx::import(proto, file_of(model), {path.c_str(), path.size()}, {});
  return Model(
      std::make_shared<const Model::Impl>(Model::Impl{model.impl().prefix, std::move(data), 0, model.impl().budget}));
}

}  // namespace

void bind_descriptions(nb::module_& module) {
  nb::class_<TfliteFile>(module, "TfliteFile")
      .def(nb::init<const Model&>())
      .def("subgraph_count", &TfliteFile::subgraph_count)
      .def("tensor_count", &TfliteFile::tensor_count)
      .def("ends", &TfliteFile::ends)
      .def("signatures", &TfliteFile::signatures)
      .def("tensor", &TfliteFile::tensor)
      .def("constant", &TfliteFile::constant)
      .def("variables", &TfliteFile::variables)
      .def("named_tensors", &TfliteFile::named_tensors)
      .def("infer_shapes", &TfliteFile::infer_shapes);
  module.def("describe_onnx", describe_onnx);
  module.def("with_onnx_inputs", with_onnx_inputs);
}

}  // namespace ulna::python
