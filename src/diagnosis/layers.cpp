#include "diagnosis/layers.hpp"

#include "diagnosis/titles.hpp"
#include "graph/ops/bitcast.hpp"
#include "graph/ops/elementwise.hpp"
#include "graph/ops/movement.hpp"
#include "graph/ops/quantize.hpp"
#include "graph/ops/views.hpp"

namespace ulna::diagnosis {
namespace {

const Source* source_of(const Node* node) {
  return node != nullptr && !node->sources.empty() ? node->sources[0].get() : nullptr;
}

class LayerFinder {
 public:
  explicit LayerFinder(const Entry& entry)
      : graph_(entry.graph), names_(graph_.value_count()), is_live_(graph_.value_count()) {
    for (const auto& [name, id] : entry.tensors) {
      if (names_[id].empty() || name > names_[id]) names_[id] = name;
    }
    for (std::size_t i = 0; i < graph_.outputs().size(); ++i) {
      names_[graph_.outputs()[i]] = entry.output_names[i];
      is_live_[graph_.outputs()[i]] = true;
    }
    for (NodeId id = graph_.node_count() - 1; id >= 0; --id) {
      for (const ValueId input : graph_.node(id).inputs) {
        if (input != kNoValue && runs(graph_.node(id))) is_live_[input] = true;
      }
    }
  }

  std::vector<Layer> find() const {
    std::vector<Layer> layers;
    std::vector<bool> is_data(graph_.value_count());
    const std::vector<bool> is_complex = find_complex();
    for (const ValueId input : graph_.inputs()) is_data[input] = true;
    for (const Node& node : graph_.nodes()) {
      if (!node.op || node.op.is<ShapeOf>() || !runs(node)) continue;
      if (!node.op.traits().host &&
          std::ranges::none_of(node.inputs, [&](ValueId id) { return id != kNoValue && is_data[id]; }))
        continue;
      for (const ValueId id : node.outputs) {
        is_data[id] = true;
        const bool is_output = graph_.value(id).output_uses > 0;
        if (is_output || (is_live_[id] && graph_.type(id).is_tensor() && leaves_its_node(id) && !is_dequantized(id) &&
                          !is_to_be_quantized(id) && !is_complex[id]))
          layers.push_back(layer_at(id));
      }
    }
    find_last_readers(layers);
    return layers;
  }

 private:
  bool runs(const Node& node) const {
    return node.op &&
           (node.has_effects() || std::ranges::any_of(node.outputs, [&](ValueId id) { return is_live_[id]; }));
  }

  /// By value. A complex number is carried as the bytes of two floats in a uint64, where an error has no size.
  std::vector<bool> find_complex() const {
    std::vector<bool> is_complex(graph_.value_count());
    for (const Node& node : graph_.nodes()) {
      const bool gives_complex = std::ranges::any_of(node.inputs, [&](ValueId id) {
        return id != kNoValue && (is_complex[id] || (node.op.is<Bitcast>() && graph_.type(id).dtype == DType::Float32));
      });
      for (const ValueId id : node.outputs) is_complex[id] = gives_complex && graph_.type(id).dtype == DType::UInt64;
    }
    return is_complex;
  }

  bool leaves_its_node(ValueId id) const {
    const Source* own = source_of(graph_.producer(id));
    return own == nullptr || graph_.value(id).output_uses > 0 ||
           std::ranges::any_of(graph_.value(id).uses,
                               [&](const Use& use) { return source_of(&graph_.node(use.node)) != own; });
  }

  static bool is_onnx_convert(const Node* node) {
    return node != nullptr && node->op.is<Convert>() && node->arithmetic == Arithmetic::Onnx;
  }

  bool is_dequantized(ValueId id) const {
    const Node* producer = graph_.producer(id);
    return is_onnx_convert(producer) && graph_.type(producer->inputs[0]).quant && !graph_.type(id).quant;
  }

  bool is_to_be_quantized(ValueId id, bool may_clamp = true) const {
    if (!graph_.is_only_use(id) || !is_float(graph_.type(id).dtype)) return false;
    const Node& reader = graph_.node(graph_.value(id).uses[0].node);
    if (reader.op.is<Clamp>()) return may_clamp && is_to_be_quantized(reader.outputs[0], false);
    return is_onnx_convert(&reader) && graph_.type(reader.outputs[0]).quant;
  }

  /// What the file's node that makes a value has as its first input. kNoValue if that is no node's result.
  ValueId first_input_of_maker(ValueId id) const {
    do {
      id = graph_.producer(id)->input(0);
      if (graph_.producer(id) == nullptr) return kNoValue;
    } while (!leaves_its_node(id));
    return id;
  }

  Layer layer_at(ValueId id) const {
    Layer layer{.name = {},
                .op = {},
                .tensor = names_[id],
                .float_tensor = {},
                .value = id,
                .element = real_element(graph_, id),
                .step = 0,
                .needed_until = 0};
    ValueId worked = id;
    for (ValueId before = kNoValue;
         (before = first_input_of_maker(worked)) != kNoValue && is_to_be_quantized(before);) {
      if (worked == id) layer.float_tensor = names_[before];
      worked = before;
    }
    const Node& maker = *graph_.producer(worked);
    layer.name = name_of(maker);
    layer.op = source_of(&maker) != nullptr ? source_of(&maker)->op : title_of(graph_, maker);
    if (layer.element.quant) layer.step = layer.element.quant->scale();
    if (!layer.element.quant && graph_.producer(id)->op.is<Quantize>()) layer.step = 1;
    return layer;
  }

  void find_last_readers(std::vector<Layer>& layers) const {
    const int count = static_cast<int>(layers.size());
    std::vector<int> number(graph_.value_count(), -1);
    for (int i = 0; i < count; ++i) number[layers[i].value] = i;
    std::vector<int> until(graph_.value_count());
    for (const ValueId output : graph_.outputs()) until[output] = count;
    for (NodeId id = graph_.node_count() - 1; id >= 0; --id) {
      const Node& node = graph_.node(id);
      int last = 0;
      for (const ValueId output : node.outputs)
        last = std::max(last, number[output] >= 0 ? number[output] : until[output]);
      for (const ValueId input : node.inputs) {
        if (input != kNoValue) until[input] = std::max(until[input], last);
      }
    }
    for (Layer& layer : layers) layer.needed_until = until[layer.value];
  }

  const Graph& graph_;
  /// By value.
  std::vector<std::string> names_;
  std::vector<bool> is_live_;
};

}  // namespace

std::vector<Layer> layers_of(const Entry& entry) { return LayerFinder(entry).find(); }

Element real_element(const Graph& graph, ValueId id) {
  const Element& own = graph.type(id).element();
  if (own.quant || !is_integer(own.dtype)) return own;
  for (const Use& use : graph.value(id).uses) {
    const Node& reader = graph.node(use.node);
    if (reader.op.is<Identity>() && graph.type(reader.outputs[0]).quant) return graph.type(reader.outputs[0]).element();
  }
  const Node* producer = graph.producer(id);
  if (producer != nullptr && producer->op.is<Transpose>()) producer = graph.producer(producer->inputs[0]);
  return producer != nullptr && producer->op.is<Identity>() ? graph.type(producer->inputs[0]).element() : own;
}

}  // namespace ulna::diagnosis
