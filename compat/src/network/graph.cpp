#include "network/graph.hpp"

#include <algorithm>
#include <atomic>
#include <queue>

#include "basics/text.hpp"
#include "network/layer_kinds.hpp"

namespace ulna::compat {

using armnn::IConnectableLayer;
using armnn::IInputSlot;
using armnn::IOutputSlot;

LayerGuid new_guid() {
  static std::atomic<std::uint64_t> last = 0;
  return ++last;
}

const IOutputSlot* InputSlot::GetConnection() const { return source; }
IOutputSlot* InputSlot::GetConnection() { return source; }
const IConnectableLayer& InputSlot::GetOwningIConnectableLayer() const { return owner; }
IConnectableLayer& InputSlot::GetOwningIConnectableLayer() { return owner; }
bool InputSlot::IsTensorInfoSet() const { return overridden || (source != nullptr && source->is_set); }

const armnn::TensorInfo& InputSlot::GetTensorInfo() const {
  static const armnn::TensorInfo unset;
  return overridden ? *overridden : source != nullptr ? source->info : unset;
}

int OutputSlot::Connect(IInputSlot& reader) {
  auto& slot = static_cast<InputSlot&>(reader);
  if (slot.owner.graph != owner.graph)
    fail(owner.describe(), " and ", slot.owner.describe(), " are in different networks");
  if (slot.source != nullptr) fail("input ", slot.index, " of ", slot.owner.describe(), " is connected already");
  readers.push_back(&slot);
  slot.source = this;
  return static_cast<int>(readers.size()) - 1;
}

void OutputSlot::Disconnect(IInputSlot& reader) {
  auto& slot = static_cast<InputSlot&>(reader);
  if (std::erase(readers, &slot) > 0) slot.source = nullptr;
}

const IInputSlot* OutputSlot::GetConnection(unsigned position) const {
  if (position >= readers.size()) fail("output ", index, " of ", owner.describe(), " has no connection ", position);
  return readers[position];
}

IInputSlot* OutputSlot::GetConnection(unsigned position) {
  return const_cast<IInputSlot*>(std::as_const(*this).GetConnection(position));
}

LayerGuid OutputSlot::GetOwningLayerGuid() const { return owner.guid; }
const IConnectableLayer& OutputSlot::GetOwningIConnectableLayer() const { return owner; }
IConnectableLayer& OutputSlot::GetOwningIConnectableLayer() { return owner; }

const armnn::ConstTensorHandle* LayerData::constant(std::string_view field) const {
  const auto found = std::ranges::find(constants, field, &Constant::field);
  return found != constants.end() ? found->tensor.get() : nullptr;
}

Layer::Layer(LayerData data, GraphId graph_id, unsigned position)
    : LayerData(std::move(data)), graph(graph_id), index(position) {
  const auto [input_count, output_count] = slot_counts_of(*this);
  for (unsigned slot = 0; slot < input_count; ++slot) inputs.emplace_back(*this, slot);
  for (unsigned slot = 0; slot < output_count; ++slot) outputs.emplace_back(*this, slot);
}

std::string Layer::describe() const {
  return concat("layer ", name.empty() ? concat(index) : quote(name), " (", GetLayerTypeAsCString(type), ")");
}

Layer::ConstantTensors Layer::GetConstantTensorsByRef() {
  ConstantTensors tensors;
  for (Constant& held : constants) tensors.emplace_back(held.tensor);
  return tensors;
}

Layer::ImmutableConstantTensors Layer::GetConstantTensorsByRef() const {
  const ConstantTensors tensors = const_cast<Layer&>(*this).GetConstantTensorsByRef();
  return {tensors.begin(), tensors.end()};
}

const IInputSlot& Layer::GetInputSlot(unsigned slot) const {
  if (slot >= inputs.size()) fail(describe(), " has ", inputs.size(), " input(s), and so no input ", slot);
  return inputs[slot];
}

const IOutputSlot& Layer::GetOutputSlot(unsigned slot) const {
  if (slot >= outputs.size()) fail(describe(), " has ", outputs.size(), " output(s), and so no output ", slot);
  return outputs[slot];
}

IInputSlot& Layer::GetInputSlot(unsigned slot) {
  return const_cast<IInputSlot&>(std::as_const(*this).GetInputSlot(slot));
}
IOutputSlot& Layer::GetOutputSlot(unsigned slot) {
  return const_cast<IOutputSlot&>(std::as_const(*this).GetOutputSlot(slot));
}

void Layer::ExecuteStrategy(armnn::IStrategy& strategy) const {
  std::vector<armnn::ConstTensor> tensors;
  for (const Constant& held : constants) tensors.emplace_back(held.tensor->GetTensorInfo(), held.tensor->Map());
  strategy.ExecuteStrategy(this, *descriptor, tensors, GetName(), binding);
}

void Layer::BackendSelectionHint(armnn::Optional<armnn::BackendId> wish) {
  backend = wish ? std::optional(wish.value()) : std::nullopt;
}

Layer& Graph::add(LayerData data) {
  if (data.type == LayerType::Input || data.type == LayerType::Output) {
    for (const Layer* other : layers_of(data.type)) {
      if (other->binding == data.binding) fail("the binding id ", data.binding, " is taken by ", other->describe());
    }
  }
  return *layers.emplace_back(std::make_unique<Layer>(std::move(data), id, static_cast<unsigned>(layers.size())));
}

std::vector<Layer*> Graph::layers_of(LayerType type) const {
  std::vector<Layer*> found;
  for (const auto& layer : layers) {
    if (layer->type == type) found.push_back(layer.get());
  }
  return found;
}

std::vector<const Layer*> Graph::sorted() const {
  using Turn = std::pair<int, unsigned>;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> ready;
  const auto make_ready = [&](const Layer& layer) {
    const LayerType type = layer.type;
    ready.emplace(type == LayerType::Input      ? 0
                  : type == LayerType::Constant ? 1
                  : type != LayerType::Output   ? 2
                                                : 3,
                  layer.index);
  };
  std::vector<std::ptrdiff_t> awaited;
  for (const auto& layer : layers) {
    awaited.push_back(std::ranges::count_if(layer->inputs, &InputSlot::source));
    if (awaited.back() == 0) make_ready(*layer);
  }

  std::vector<const Layer*> order;
  while (!ready.empty()) {
    order.push_back(layers[ready.top().second].get());
    ready.pop();
    for (const OutputSlot& slot : order.back()->outputs) {
      for (const InputSlot* reader : slot.readers) {
        if (--awaited[reader->owner.index] == 0) make_ready(reader->owner);
      }
    }
  }
  for (const auto& layer : layers) {
    if (awaited[layer->index] > 0)
      fail<armnn::GraphValidationException>(layer->describe(), " is in a cycle, or reads one");
  }
  return order;
}

Graph Graph::sorted_copy() const {
  Graph copy;
  std::vector<Layer*> copies(layers.size());
  for (const Layer* layer : sorted()) {
    Layer& added = *(copies[layer->index] = &copy.add(*layer));
    for (const InputSlot& slot : layer->inputs) {
      added.inputs[slot.index].overridden = slot.overridden;
      if (const OutputSlot* from = slot.source)
        copies[from->owner.index]->outputs[from->index].Connect(added.inputs[slot.index]);
    }
    for (const OutputSlot& slot : layer->outputs) {
      if (slot.is_set) added.outputs[slot.index].SetTensorInfo(slot.info);
    }
  }
  return copy;
}

void Graph::require_connected() const {
  for (const auto& layer : layers) {
    for (const InputSlot& slot : layer->inputs) {
      if (slot.source != nullptr) continue;
      fail<armnn::LayerValidationException>(layer->describe(), ": input ", slot.index,
                                            " is not connected. Connect an output slot to it");
    }
  }
}

void Graph::execute(armnn::IStrategy& strategy) const {
  for (const Layer* layer : sorted()) layer->ExecuteStrategy(strategy);
}

}  // namespace ulna::compat
