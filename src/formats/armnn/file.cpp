#include "formats/armnn/file.hpp"

#include <map>
#include <queue>

namespace ulna::armnn {
namespace {

/// What importing a layer costs, in the units of File::spend: about the bytes that it takes in a file.
constexpr Index kLayerCost = 64;

template <class... Args>
void require_sound(bool condition, const Layer& layer, fmt::format_string<const Args&...> format, const Args&... args) {
  if (!condition) fail("the file is damaged: {} {}", to_string(layer.source), fmt::format(format, args...));
}

/// Every layer's table starts with its base. That of an Input or an Output wraps it with a binding id.
const schema::LayerBase* base_of(Layer& layer) {
  if (layer.table == nullptr) return nullptr;
  if (layer.kind != schema::Layer::InputLayer && layer.kind != schema::Layer::OutputLayer) {
    return static_cast<const schema::AdditionLayer*>(layer.table)->base();
  }
  const auto& bindable = flat::or_defaults(static_cast<const schema::InputLayer*>(layer.table)->base());
  layer.binding = bindable.layerBindingId();
  return bindable.base();
}

/// A layer's slots by their numbers, which need not be their places in the list.
template <class Slot>
std::vector<const Slot*> numbered(const Layer& layer, const flatbuffers::Vector<flatbuffers::Offset<Slot>>* list) {
  std::vector<const Slot*> slots(length_of(list));
  for (Index i = 0; i < std::ssize(slots); ++i) {
    const std::size_t number = list->Get(i)->index();
    require_sound(number < slots.size() && slots[number] == nullptr, layer,
                  "has a slot numbered {}, which is repeated or out of range", number);
    slots[number] = list->Get(i);
  }
  return slots;
}

Wire wire_of(const Layer& reader, const schema::InputSlot& slot, const std::vector<Layer>& layers,
             const std::map<Index, int>& places) {
  if (slot.connection() == nullptr) return {};
  const Index index = slot.connection()->sourceLayerIndex();
  const std::size_t output = slot.connection()->outputSlotIndex();
  const auto place = places.find(index);
  require_sound(place != places.end() && output < layers[place->second].outputs.size(), reader,
                "reads output {} of layer {}, which does not exist", output, index);
  return {place->second, static_cast<int>(output), slot.isOverridden() ? slot.overriddenTensorInfo() : nullptr};
}

}  // namespace

std::string_view name_of(schema::Layer kind) {
  const std::string_view name = schema::EnumNameLayer(kind);
  return name.ends_with("Layer") ? name.substr(0, name.rfind("Layer")) : "";
}

File::File(const SharedBytes& bytes) : flat::File(bytes) {
  require(
      passes([](flatbuffers::Verifier& verifier) { return verifier.VerifyBuffer<schema::SerializedGraph>(nullptr); }),
      "the Arm NN file is cut short or damaged. Fetch or serialise it again");
  root_ = schema::GetSerializedGraph(bytes.bytes.data());
  if (std::max({versions().bindingIdsScheme(), versions().weightsLayoutScheme(),
                versions().constantTensorsAsInputs()}) > 1) {
    unsupported("the file has feature versions that are newer than Ulna. Run the model that it was made from");
  }
  std::vector<const schema::LayerBase*> bases;
  std::map<Index, int> places;
  for (int place = 0; place < length_of(root_->layers()); ++place) {
    Layer& layer = layers_.emplace_back();
    layer.kind = root_->layers()->Get(place)->layer_type();
    layer.table = root_->layers()->Get(place)->layer();
    // The verifier passes over a member of the union that it does not know, so nothing in it may be read.
    if (name_of(layer.kind).empty()) {
      unsupported(
          "layer {} has type number {}, so the file is damaged or newer than Ulna. Run the model that it was "
          "made from",
          place, static_cast<int>(layer.kind));
    }
    const schema::LayerBase* base = bases.emplace_back(base_of(layer));
    require(base != nullptr, "the file is damaged: layer {} is empty", place);
    spend(kLayerCost + 16 * (length_of(base->inputSlots()) + length_of(base->outputSlots())));
    layer.source = {base->index(), copy(flat::text_of(base->layerName())), std::string(name_of(layer.kind))};
    require_sound(places.emplace(base->index(), place).second, layer, "has the index of another layer");
    for (const auto* slot : numbered(layer, base->outputSlots())) layer.outputs.push_back(slot->tensorInfo());
  }
  for (std::size_t place = 0; place < layers_.size(); ++place) {
    Layer& layer = layers_[place];
    for (const auto* slot : numbered(layer, bases[place]->inputSlots())) {
      layer.inputs.push_back(wire_of(layer, *slot, layers_, places));
    }
    if (layer.kind == schema::Layer::InputLayer) {
      require_sound(layer.inputs.empty() && layer.outputs.size() == 1, layer, "must have one output and no input");
    } else if (layer.kind == schema::Layer::OutputLayer) {
      require_sound(layer.inputs.size() == 1 && layer.inputs[0].layer >= 0 && layer.outputs.empty(), layer,
                    "must have one connected input and no output");
    }
  }
}

std::vector<int> File::order() const {
  std::vector<int> waiting(layers_.size());
  std::vector<std::vector<int>> readers(layers_.size());
  // Of the layers that are ready, the first in the file goes next: a sorted file keeps its order.
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (int place = 0; place < std::ssize(layers_); ++place) {
    for (const Wire& wire : layers_[place].inputs) {
      if (wire.layer < 0) continue;
      readers[wire.layer].push_back(place);
      ++waiting[place];
    }
    if (waiting[place] == 0) ready.push(place);
  }
  std::vector<int> order;
  while (!ready.empty()) {
    order.push_back(ready.top());
    ready.pop();
    for (const int reader : readers[order.back()]) {
      if (--waiting[reader] == 0) ready.push(reader);
    }
  }
  for (std::size_t place = 0; place < layers_.size(); ++place) {
    require_sound(waiting[place] == 0, layers_[place], "is on a cycle, or follows one");
  }
  return order;
}

std::vector<int> File::bound(schema::Layer kind, const flatbuffers::Vector<std::int32_t>* ids) const {
  std::map<Index, int> unlisted;
  for (int place = 0; place < std::ssize(layers_); ++place) {
    const Layer& layer = layers_[place];
    if (layer.kind != kind) continue;
    const Index id = versions().bindingIdsScheme() == 0 ? layer.source.index : layer.binding;
    require_sound(unlisted.emplace(id, place).second, layer, "has the binding id {}, as another layer has", id);
  }
  std::vector<int> places;
  for (Index i = 0; i < length_of(ids); ++i) {
    const auto entry = unlisted.extract(ids->Get(i));
    require(!entry.empty(), "the file is damaged: it lists {} {} twice, or has no such layer", name_of(kind),
            ids->Get(i));
    places.push_back(entry.mapped());
  }
  for (const auto& [id, place] : unlisted) require_sound(false, layers_[place], "is not among the file's ids");
  return places;
}

}  // namespace ulna::armnn
