#include "runtime/lowering.hpp"

#include <set>

#include "basics/types.hpp"
#include "file/armnn_file.hpp"

namespace ulna::compat {
namespace {

using armnn::DataType;
using armnn::TensorShape;
using enum LayerType;

armnn::TensorInfo unshaped(DataType type) { return {TensorShape(armnn::Dimensionality::NotSpecified), type}; }

/// The type of a layer's outputs, where it is not its first input's.
std::optional<DataType> own_output_type(const Layer& layer) {
  // clang-format off
  switch (layer.type) {
    case Comparison: return DataType::Boolean;
    case Rank: case Shape: return DataType::Signed32;
    case ArgMinMax: return static_cast<const armnn::ArgMinMaxDescriptor&>(*layer.descriptor).m_Output_Type;
    case Dequantize: case DetectionPostProcess: case Fill: return DataType::Float32;
    default: return std::nullopt;
  }
  // clang-format on
}

/// A type that an input may have, for a layer that is not connected yet.
DataType usual_input_type(const Layer& layer, unsigned slot) {
  const auto* unary = dynamic_cast<const armnn::ElementwiseUnaryDescriptor*>(layer.descriptor.get());
  if (layer.type == LogicalBinary || (unary != nullptr && unary->m_Operation == armnn::UnaryOperation::LogicalNot)) {
    return DataType::Boolean;
  }
  const bool takes_indices =
      layer.type == Gather || layer.type == GatherNd || layer.type == ReverseV2 || layer.type == ScatterNd;
  if (layer.type == Fill || (takes_indices && slot == 1)) return DataType::Signed32;
  if (layer.type == QLstm) return slot == 2 ? DataType::QSymmS16 : DataType::QAsymmS8;
  if (layer.type == QuantizedLstm) return slot == 1 ? DataType::QSymmS16 : DataType::QAsymmU8;
  return layer.type == Dequantize ? DataType::QAsymmU8 : DataType::Float32;
}

std::vector<TensorShape> infer_shapes(const Layer& layer, const std::vector<TensorShape>& shapes) {
  if (layer.type == Input || layer.type == LayerType::Constant || layer.type == Output) {
    if (layer.type == LayerType::Constant) return {layer.constants[0].tensor->GetShape()};
    return layer.type == Input ? std::vector{layer.outputs[0].info.GetShape()} : shapes;
  }
  // Those of weights that the layer holds may follow.
  if (shapes.size() < layer.inputs.size() - (layer.inputs.size() == 3 && layer.constants.empty() ? 1 : 0)) {
    fail(layer.describe(), " has ", layer.inputs.size(), " input(s), but got ", shapes.size(), " shape(s)");
  }
  std::vector<armnn::TensorInfo> inputs, outputs;
  for (const InputSlot& slot : layer.inputs) {
    inputs.push_back(slot.IsTensorInfoSet() ? slot.GetTensorInfo() : unshaped(usual_input_type(layer, slot.index)));
    // Arm NN's callers leave out the shape of a bias.
    inputs.back().SetShape(slot.index < shapes.size() ? shapes[slot.index] : TensorShape(1, false));
  }
  for (const OutputSlot& slot : layer.outputs) {
    const DataType type =
        layer.type == Quantize ? DataType::QAsymmU8 : own_output_type(layer).value_or(inputs.at(0).GetDataType());
    outputs.push_back(slot.is_set ? slot.info : unshaped(type));
    outputs.back().SetShape(TensorShape(armnn::Dimensionality::NotSpecified));
  }

  Graph graph = graph_around(layer, inputs, outputs);
  // A shape may follow from a constant's elements.
  for (const InputSlot& slot : layer.inputs) {
    const Layer* source = slot.source != nullptr ? &slot.source->owner : nullptr;
    if (source == nullptr || source->type != LayerType::Constant) continue;
    if (source->constants[0].tensor->GetShape() != inputs[slot.index].GetShape()) continue;
    static_cast<LayerData&>(*graph.layers[slot.index]) = *source;
  }
  std::vector<TensorShape> results;
  const Program program = check(model_of(graph.sorted_copy()));
  for (const TensorInfo& info : program.outputs()) results.push_back(info_of(info).GetShape());
  return results;
}

}  // namespace

std::vector<TensorShape> Layer::InferOutputShapes(const std::vector<TensorShape>& shapes) const try {
  return infer_shapes(*this, shapes);
} catch (const Error& error) {
  throw armnn::LayerValidationException(error.what());
}

std::vector<std::string> unique_names_of(const Graph& graph) {
  std::set<std::string> taken = {""};
  std::vector<std::string> names;
  for (const auto& layer : graph.layers) {
    std::string name = layer->name;
    while (!taken.insert(name).second) name += concat("#", layer->index);
    names.push_back(name);
  }
  return names;
}

std::string tensor_name_of(const OutputSlot& slot) { return concat("#", slot.owner.index, ":", slot.index); }

Model model_of(const Graph& graph) {
  const std::vector<std::string> names = unique_names_of(graph);
  Graph named = graph.sorted_copy();
  for (const auto& layer : named.layers) {
    layer->name = names[layer->index];
    for (OutputSlot& slot : layer->outputs) {
      if (const std::optional<DataType> type = own_output_type(*layer); type && !slot.is_set)
        slot.SetTensorInfo(unshaped(*type));
    }
  }
  WrittenFile file = write_graph(named);
  return load(file.bytes, std::move(file.owner));
}

Program check(const Model& model, std::vector<std::string> outputs) {
  return compile(model, {.backends = {"ref"}, .threads = 1, .outputs = std::move(outputs), .optimize = false});
}

void infer_infos(Graph& graph, const Model& model) {
  std::vector<OutputSlot*> open;
  std::vector<std::string> names;
  for (const auto& layer : graph.layers) {
    for (OutputSlot& slot : layer->outputs) {
      if (is_known(slot.info.GetShape())) continue;
      open.push_back(&slot);
      names.push_back(tensor_name_of(slot));
    }
  }
  if (open.empty()) return;
  const Program program = check(model, std::move(names));
  for (std::size_t i = 0; i < open.size(); ++i) {
    const armnn::TensorInfo inferred = info_of(program.outputs()[i]);
    if (!open[i]->is_set) open[i]->SetTensorInfo(inferred);
    open[i]->info.SetShape(inferred.GetShape());
  }
}

Graph graph_around(const LayerData& layer, const std::vector<armnn::TensorInfo>& inputs,
                   const std::vector<armnn::TensorInfo>& outputs) {
  Graph graph;
  for (int i = 0; const armnn::TensorInfo& info : inputs)
    graph.add({.type = Input, .binding = i++}).outputs[0].SetTensorInfo(info);
  Layer& middle = graph.add(layer);
  if (inputs.size() != middle.inputs.size() || outputs.size() != middle.outputs.size()) {
    fail(middle.describe(), " has ", middle.inputs.size(), " input(s) and ", middle.outputs.size(), " output(s), not ",
         inputs.size(), " and ", outputs.size());
  }
  for (InputSlot& slot : middle.inputs) graph.layers[slot.index]->outputs[0].Connect(slot);
  for (OutputSlot& slot : middle.outputs) {
    slot.SetTensorInfo(outputs[slot.index]);
    slot.Connect(graph.add({.type = Output, .binding = static_cast<int>(slot.index)}).inputs[0]);
  }
  return graph;
}

void rethrow(const Error& error) {
  const std::string message = error.what();
  if (message.find("declared shape") != std::string::npos) throw armnn::LayerValidationException(message);
  throw armnn::InvalidArgumentException(message);
}

}  // namespace ulna::compat
