// A .tflite or .onnx model as a network: its Input layers, one PreCompiled layer, and its Output layers.
#pragma once

#include <map>

#include "network/graph.hpp"
#include "ulna/ulna.hpp"

namespace ulna::compat {

using Bytes = std::shared_ptr<const std::vector<std::uint8_t>>;

/// The name of the StandIn that takes the PreCompiled layer's place in a .armnn file. Its last input is the model's
/// file.
inline constexpr std::string_view kWrapperName = "ulna.model";

struct ModelFile {
  /// Throws ParseException.
  explicit ModelFile(Bytes file);

  Bytes bytes;
  Model model;
  /// Whether it has TFLite's variable tensors, which Arm NN sets to zero for each run.
  bool has_variable_tensors = false;
};

/// The inputs and outputs of the last network that a parser made.
struct Bindings {
  struct Named {
    std::string name;
    armnn::BindingPointInfo binding;
  };

  Bindings() = default;
  explicit Bindings(const Graph& graph);
  /// They throw ParseException.
  const armnn::BindingPointInfo& input(const std::string& name) const;
  const armnn::BindingPointInfo& output(const std::string& name) const;

  std::vector<Named> inputs, outputs;
};

/// Throws FileNotFoundException.
Bytes read_file(const char* path);

struct ParseOptions {
  /// As Model::format has it.
  std::string_view format;
  std::map<std::string, armnn::TensorShape> input_shapes = {};
  /// Whether what cannot run is left for Optimize to refuse.
  bool defers_refusal = false;
};

/// The binding ids are the positions of the inputs and outputs. Throws ParseException.
armnn::INetworkPtr parse_model(Bytes bytes, const ParseOptions& options);

/// The PreCompiled layer of a parsed network, or null for any other. It throws if layers were added or rewired.
const Layer* model_layer_of(const Graph& graph);

/// What Options::shapes must be for the model to take the shapes that the layer's inputs have.
std::map<std::string, std::vector<std::int64_t>> shapes_for(const Layer& model_layer);

}  // namespace ulna::compat
