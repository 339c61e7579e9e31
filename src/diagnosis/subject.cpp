#include "diagnosis/subject.hpp"

namespace ulna::diagnosis {

Subject::Subject(const Model& model, const Options& options, std::vector<Tensor> inputs)
    : model_(model), entry_(model.impl().entry(options.entry)), inputs_(std::move(inputs)) {
  if (!options.outputs.empty()) {
    choose_outputs(entry_.graph, entry_, options.outputs);
    entry_.output_names = options.outputs;
  }
  layers_ = layers_of(entry_);
}

int Subject::layer_of_output(std::size_t output) const {
  const auto found = std::ranges::find(layers_, entry_.graph.outputs()[output], &Layer::value);
  return found != layers_.end() ? static_cast<int>(found - layers_.begin()) : -1;
}

std::vector<ValueId> Subject::layer_values() const {
  std::vector<ValueId> values;
  values.reserve(layers_.size());
  for (const Layer& layer : layers_) values.push_back(layer.value);
  return values;
}

std::vector<Tensor> Subject::run_entry(Entry entry, const std::vector<Tensor>& inputs, Options options,
                                       MakeBackends make) const {
  entry.output_names.assign(entry.graph.outputs().size(), "");
  const auto impl = std::make_shared<Model::Impl>();
  impl->prefix = model_.impl().prefix;
  impl->budget = model_.impl().budget;
  impl->data.entries.push_back(std::move(entry));
  impl->data.variables = model_.impl().data.variables;
  options.entry.clear();
  options.outputs.clear();
  // These graphs' weights would take the place of the model's own.
  options.cache.clear();
  return Runner(compile(Model(impl), options, [&] { return make(options); })).run(inputs);
}

std::vector<Tensor> Subject::run(const std::vector<ValueId>& values, const Options& options, MakeBackends make) const {
  Entry entry = entry_;
  entry.graph.set_outputs(values);
  return run_entry(std::move(entry), inputs_, options, make);
}

std::vector<Tensor> Subject::run_layers(const Options& options, MakeBackends make) const {
  return run(layer_values(), options, make);
}

std::vector<Tensor> Subject::run_isolated(const std::vector<Tensor>& fed, const Options& options,
                                          MakeBackends make) const {
  Entry entry = entry_;
  Graph& graph = entry.graph;
  std::vector<Tensor> inputs = inputs_;
  for (std::size_t i = 0; i < layers_.size(); ++i) {
    // Options::shapes may have changed sizes that the file fixes.
    const TensorType& type = graph.type(layers_[i].value);
    const ValueId input = graph.add_input(options.shapes.empty() ? type : TensorType(type.element(), fed[i].shape()));
    graph.replace_uses(layers_[i].value, input);
    entry.input_names.push_back(layers_[i].tensor);
    inputs.push_back(fed[i]);
  }
  graph.set_outputs(layer_values());
  return run_entry(std::move(entry), inputs, options, make);
}

}  // namespace ulna::diagnosis
