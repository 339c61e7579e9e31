#include <algorithm>
#include <set>

#include "basics/types.hpp"
#include "file/model_network.hpp"
#include "network/drawing.hpp"
#include "runtime/backends.hpp"
#include "runtime/compiled.hpp"
#include "runtime/lowering.hpp"
#include "ulna/graph.hpp"

namespace ulna::compat {
namespace {

/// A constant describes itself. The other slots need a TensorInfo, unless shapes are to be inferred.
void require_infos(Graph& graph, bool infers_shapes) {
  for (const auto& layer : graph.layers) {
    for (OutputSlot& slot : layer->outputs) {
      if (is_known(slot.info.GetShape())) continue;
      if (layer->type == LayerType::Constant) {
        slot.SetTensorInfo(layer->constants[0].tensor->GetTensorInfo());
      } else if (layer->type == LayerType::Input || (!infers_shapes && !layer->model)) {
        fail<armnn::LayerValidationException>(
            layer->describe(), ": output ", slot.index, " has the shape ", slot.info.GetShape(), ". Set its TensorInfo",
            layer->type == LayerType::Input ? "" : ", or choose ShapeInferenceMethod::InferAndValidate");
      }
    }
  }
}

Compiled lower_layers(Graph& graph, const ModelSettings& settings, bool debugs) {
  Compiled compiled{.model = model_of(graph), .options = settings.options};
  infer_infos(graph, compiled.model);
  if (!debugs) return compiled;
  for (const TensorInfo& output : compiled.model.outputs()) compiled.options.outputs.push_back(output.name);
  for (const auto& layer : graph.layers) {
    for (const OutputSlot& slot : layer->outputs) {
      compiled.options.outputs.push_back(tensor_name_of(slot));
      compiled.probes.push_back({layer->guid, layer->name, slot.index});
    }
  }
  return compiled;
}

/// It has no layers to show, so each tensor that the file names counts as a layer of that name.
void add_model_probes(const Graph& graph, Compiled& compiled) {
  const GraphInfo info = graph_of(compiled.model);
  const auto add = [&](int value, LayerGuid guid) {
    const TensorInfo& tensor = info.values[value].info;
    if (tensor.name.empty() || !tensor.shape || !is_expressible(tensor)) return;
    compiled.options.outputs.push_back(tensor.name);
    compiled.probes.push_back({guid, tensor.name, 0});
  };
  std::set<std::string> names;
  for (const TensorInfo& output : compiled.model.outputs()) {
    if (output.name.empty() || !names.insert(output.name).second)
      fail("the debug option needs a name of its own for each output");
    compiled.options.outputs.push_back(output.name);
  }
  for (std::size_t i = 0; i < info.inputs.size(); ++i) add(info.inputs[i], graph.layers[i]->guid);
  for (const GraphInfo::Node& node : info.nodes) {
    for (const int value : node.outputs) add(value, new_guid());
  }
}

Compiled lower_model(const Graph& graph, const Layer& body, const ModelSettings& settings, bool debugs) {
  Compiled compiled{
      .model = body.model->model, .options = settings.options, .resets_state = body.model->has_variable_tensors};
  compiled.options.shapes = shapes_for(body);
  if (debugs) add_model_probes(graph, compiled);
  return compiled;
}

/// Tells each layer where it runs. One that is fused or folded away counts as the first backend's.
void place_layers(Graph& graph, const Compiled& compiled, const Warn& warn) {
  std::map<std::string, std::string> backends;
  for (const NodeInfo& node : compiled.program->nodes()) backends.emplace(node.name, node.backend);
  const std::vector<std::string> names = unique_names_of(graph);
  for (const auto& layer : graph.layers) {
    const auto found = backends.find(names[layer->index]);
    const armnn::BackendId id =
        names_of_ours(found != backends.end() ? found->second : compiled.options.backends[0]).id;
    if (layer->backend && *layer->backend != id) {
      warn(concat(layer->describe(), " runs on ", id, ", not on ", printable(layer->backend->Get()),
                  ": Ulna places layers by the list of backends alone"));
    }
    layer->backend = id;
    compiled.profiler->describe(names[layer->index], *layer);
  }
}

/// What Ulna has logged already.
void list_fallbacks(const Compiled& compiled, std::vector<std::string>& messages) {
  if (compiled.program->precision() != compiled.options.precision) {
    messages.emplace_back("WARNING: the hardware cannot multiply in the reduced precision, so floats stay Float32");
  }
  for (const NodeInfo& node : compiled.program->nodes()) {
    if (node.fallback_reason.empty()) continue;
    messages.push_back(concat("WARNING: ", quote(node.name), " (", node.op, ") falls back to ",
                              names_of_ours(node.backend).id, ": ", node.fallback_reason));
  }
}

std::unique_ptr<OptimizedNetwork> optimize(const Network& network, const ModelSettings& settings,
                                           const armnn::IDeviceSpec& device,
                                           const armnn::OptimizerOptionsOpaque& options, const Warn& warn) try {
  network.graph.require_connected();
  Graph graph = network.graph.sorted_copy();
  require_infos(graph, settings.infers_shapes);
  const bool debugs = options.GetDebugEnabled() || options.GetDebugToFileEnabled();
  const Layer* body = model_layer_of(graph);
  Compiled compiled =
      body != nullptr ? lower_model(graph, *body, settings, debugs) : lower_layers(graph, settings, debugs);
  compiled.debugs_to_files = options.GetDebugToFileEnabled();
  const auto* ours = dynamic_cast<const DeviceSpec*>(&device);
  compiled.compile_for(ours != nullptr ? ours->settings : std::make_shared<RuntimeSettings>());

  for (const Layer* layer : graph.layers_of(LayerType::Input))
    compiled.inputs.push_back({layer->binding, layer->outputs[0].info});
  for (std::size_t i = 0; const Layer* layer : graph.layers_of(LayerType::Output)) {
    // The caller may have given a parsed network's inputs other shapes.
    if (body != nullptr) layer->inputs[0].source->info.SetShape(info_of(compiled.program->outputs()[i++]).GetShape());
    compiled.outputs.push_back({layer->binding, layer->inputs[0].GetTensorInfo()});
  }
  place_layers(graph, compiled, warn);
  return std::make_unique<OptimizedNetwork>(std::move(graph), std::move(compiled));
} catch (const Error& error) {
  rethrow(error);
}

const OptimizedNetwork& inside(const armnn::IOptimizedNetwork& network) {
  return static_cast<const OptimizedNetwork&>(network);
}

}  // namespace

void Compiled::compile_for(const std::shared_ptr<const RuntimeSettings>& runtime) {
  if (runtime == settings) return;
  Options whole = options;
  runtime->apply(whole);
  program = compile(model, whole);
  settings = runtime;
}

}  // namespace ulna::compat

namespace armnn {

using namespace ulna::compat;

IOptimizedNetworkPtr Optimize(const INetwork& network, const std::vector<BackendId>& backendPreferences,
                              const IDeviceSpec& deviceSpec, const OptimizerOptionsOpaque& options,
                              Optional<std::vector<std::string>&> messages) try {
  const double start = microseconds_now();
  const Warn warn = [&](const std::string& message) {
    ARMNN_LOG(warning) << message;
    if (messages) messages.value().push_back("WARNING: " + message);
  };
  const auto& source = static_cast<const Network&>(network);
  auto result =
      optimize(source, ModelSettings(backendPreferences, options, source.options, warn), deviceSpec, options, warn);
  if (messages) list_fallbacks(result->compiled, messages.value());
  if (options.GetProfilingEnabled()) {
    result->profiler->EnableProfiling(true);
    result->compiled.profiler->record_phase("optimize_measurements", "Optimizer", start);
  }
  return {result.release(), IOptimizedNetwork::Destroy};
} catch (const Exception& error) {
  if (messages) messages.value().push_back(concat("ERROR: ", error.what()));
  throw;
}

void IOptimizedNetwork::Destroy(IOptimizedNetwork* network) { delete static_cast<OptimizedNetwork*>(network); }
Status IOptimizedNetwork::PrintGraph() { return log_graph(inside(*this).graph); }
Status IOptimizedNetwork::SerializeToDot(std::ostream& out) const { return write_dot(inside(*this).graph, out); }
void IOptimizedNetwork::ExecuteStrategy(IStrategy& strategy) const { inside(*this).graph.execute(strategy); }
arm::pipe::ProfilingGuid IOptimizedNetwork::GetGuid() const { return inside(*this).graph.id; }
size_t IOptimizedNetwork::GetNumInputs() const { return inside(*this).compiled.inputs.size(); }
size_t IOptimizedNetwork::GetNumOutputs() const { return inside(*this).compiled.outputs.size(); }
const std::shared_ptr<IProfiler>& IOptimizedNetwork::GetProfiler() const { return inside(*this).profiler; }

}  // namespace armnn
