#include "formats/armnn/import.hpp"

#include "formats/armnn/layers.hpp"

namespace ulna::armnn {
namespace {

using Kind = schema::Layer;

std::optional<SharedBytes> wrapped_model(const File& file) {
  const Layer* holder = nullptr;
  int others = 0;
  for (const Layer& layer : file.layers()) {
    if (layer.kind == Kind::InputLayer || layer.kind == Kind::OutputLayer) continue;
    ++others;
    if (layer.kind != Kind::StandInLayer || layer.source.name != "ulna.model" || layer.inputs.empty()) continue;
    if (layer.inputs.back().layer >= 0) holder = &file.layers()[layer.inputs.back().layer];
  }
  if (others != 2 || holder == nullptr || holder->kind != Kind::ConstantLayer) return std::nullopt;
  const Tensor data =
      data_of(file, flat::or_defaults(static_cast<const schema::ConstantLayer*>(holder->table)->input()));
  const std::size_t size = data.byte_size();
  return SharedBytes{{static_cast<const std::byte*>(data.data()), size}, file.bytes().owner};
}

/// Builds the one entry of a file.
class Network {
 public:
  Network(File& file, ModelData& model, const CustomOperators& custom_operators)
      : file_(file), model_(model), custom_operators_(custom_operators), values_(file.layers().size()) {}

  Entry import() {
    entry_.name = "main";
    for (const int place : file_.inputs()) add_input(place);
    for (const int place : file_.order()) {
      const Layer& layer = file_.layers()[place];
      if (layer.kind != Kind::InputLayer) values_[place] = add_layer(layer);
    }
    name_tensors();
    return std::move(entry_);
  }

 private:
  void add_input(int place) {
    const Layer& layer = file_.layers()[place];
    try {
      require(layer.outputs[0] != nullptr, "it has no type. Give its output slot a TensorInfo");
      TensorType type(element_of(*layer.outputs[0]));
      if (std::optional<Shape> shape = shape_of(layer.outputs[0])) {
        for (Index& size : *shape) {
          if (!is_known(size)) size = model_.add_symbol({});
        }
        type = {type.element(), *shape};
      }
      values_[place] = {entry_.graph.add_input(type)};
    } catch (const Error& error) {
      fail("{}: {}", to_string(layer.source), error.what());
    }
  }

  /// For an Output, gives what it reads.
  Values add_layer(const Layer& layer) {
    std::vector<Slot> slots;
    Values inputs;
    for (const Wire& wire : layer.inputs) {
      slots.push_back(wire.layer < 0
                          ? Slot{}
                          : Slot{values_[wire.layer][wire.slot], file_.layers()[wire.layer].outputs[wire.slot]});
      inputs.push_back(slots.back().value);
    }
    const bool is_output = layer.kind == Kind::OutputLayer;
    std::vector<Element> guessed(is_output ? 1 : layer.outputs.size());
    for (std::size_t i = 0; i < layer.outputs.size(); ++i) {
      if (layer.outputs[i] != nullptr) guessed[i].dtype = dtype_of(*layer.outputs[i]);
    }
    return builder_.import_node(layer.source, inputs, guessed, [&] {
      Context context(file_, layer, builder_, slots, custom_operators_);
      return is_output ? Values{context.bytes(0)} : import_layer(context);
    });
  }

  /// Names an Input or an Output.
  std::string name_port(int place, std::string_view side) {
    const Layer& layer = file_.layers()[place];
    std::string name = layer.source.name.empty() ? fmt::format("{}_{}", side, layer.binding) : layer.source.name;
    while (!entry_.tensors.emplace(name, values_[place][0]).second) {
      name = file_.copy(fmt::format("{}_{}", name, layer.source.index));
    }
    return name;
  }

  /// Where names clash, a slot's number comes first, then an Input, an Output, and the first layer in the file.
  void name_tensors() {
    const std::vector<Layer>& layers = file_.layers();
    for (std::size_t place = 0; place < layers.size(); ++place) {
      for (std::size_t slot = 0; slot < layers[place].outputs.size(); ++slot) {
        entry_.tensors.emplace(fmt::format("#{}:{}", layers[place].source.index, slot), values_[place][slot]);
      }
    }
    for (const int place : file_.inputs()) entry_.input_names.push_back(name_port(place, "input"));
    Values outputs;
    for (const int place : file_.outputs()) {
      entry_.output_names.push_back(name_port(place, "output"));
      outputs.push_back(values_[place][0]);
    }
    require(!outputs.empty(), "the network has no Output layer. Add one, and serialise it again");
    entry_.graph.set_outputs(outputs);
    for (std::size_t place = 0; place < layers.size(); ++place) {
      const std::string& name = layers[place].source.name;
      if (!name.empty() && !values_[place].empty()) entry_.tensors.emplace(name, values_[place][0]);
    }
  }

  File& file_;
  ModelData& model_;
  const CustomOperators& custom_operators_;
  Entry entry_;
  Builder builder_{entry_.graph, Arithmetic::Onnx};
  /// By a layer's place, its outputs.
  std::vector<Values> values_;
};

}  // namespace

std::variant<ModelData, SharedBytes> import(const SharedBytes& bytes, const CustomOperators& custom_operators) {
  File file(bytes);
  if (std::optional<SharedBytes> inner = wrapped_model(file)) return *inner;
  ModelData model;
  model.format = "armnn";
  model.files = {bytes};
  model.entries.push_back(Network(file, model, custom_operators).import());
  return model;
}

}  // namespace ulna::armnn
