// From a graph to Ulna's Model, by way of a .armnn file in memory, and what Ulna can then say about the graph.
#pragma once

#include "network/graph.hpp"
#include "ulna/ulna.hpp"

namespace ulna::compat {

/// The graph is sorted. Both throw Error, or Arm NN's exceptions.
Model model_of(const Graph& graph);
/// Compiles for "ref", as cheaply as can be. No names mean the model's own outputs.
Program check(const Model& model, std::vector<std::string> outputs = {});

/// What a layer is called in the Model. No other layer has that name.
std::vector<std::string> unique_names_of(const Graph& graph);
/// The same for Options::outputs.
std::string tensor_name_of(const OutputSlot& slot);

/// Gives each output slot that has no TensorInfo, or no whole shape, what follows from the network's inputs.
void infer_infos(Graph& graph, const Model& model);

/// One layer, with an Input for each of `inputs` and an Output for each of its slots. It is sorted.
Graph graph_around(const LayerData& layer, const std::vector<armnn::TensorInfo>& inputs,
                   const std::vector<armnn::TensorInfo>& outputs);

/// As LayerValidationException for a shape that is not the declared one, and as InvalidArgumentException otherwise.
[[noreturn]] void rethrow(const Error& error);

}  // namespace ulna::compat
