#include "diagnosis/original.hpp"

#include <map>

namespace ulna::diagnosis {
namespace {

using Simplify = std::string_view (*)(std::string_view);

/// ONNX Runtime's quantiser adds these.
std::string_view without_suffix(std::string_view name) {
  for (const std::string_view suffix : {"_quantized", "_QuantizeLinear_Output", "_QuantizeLinear", "_int8"}) {
    if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  }
  return name;
}

/// TFLite's converter joins the names of all that it fused, the last operator first.
std::string_view first_part(std::string_view name) { return without_suffix(name.substr(0, name.find(';'))); }

/// It also tells a quantised tensor from the float one by a number.
std::string_view without_number(std::string_view name) {
  name = first_part(name);
  return name.substr(0, name.find_last_not_of("0123456789") + 1);
}

constexpr std::array<Simplify, 4> kEverSimpler = {[](std::string_view name) { return name; }, without_suffix,
                                                  first_part, without_number};

}  // namespace

std::vector<Tensor> inputs_for_original(const Subject& quantized, const Model& original, const Options& options) {
  const Graph& own = quantized.entry().graph;
  const Entry& entry = original.impl().entry(options.entry);
  const Graph& graph = entry.graph;
  require(graph.inputs().size() == own.inputs().size() &&
              graph.outputs().size() >= (options.outputs.empty() ? own.outputs().size() : 0),
          "{}it has {} input(s) and {} output(s), but the model under test has {} and {}. Give the model that that one "
          "was made from",
          original.impl().prefix, graph.inputs().size(), graph.outputs().size(), own.inputs().size(),
          own.outputs().size());
  const std::vector<std::string>& own_names = quantized.entry().input_names;
  const bool has_same_names = std::ranges::is_permutation(own_names, entry.input_names);
  std::vector<Tensor> inputs;
  for (std::size_t i = 0; i < graph.inputs().size(); ++i) {
    const std::size_t from =
        has_same_names ? std::ranges::find(own_names, entry.input_names[i]) - own_names.begin() : i;
    const Tensor& given = quantized.inputs()[from];
    const TensorType given_type(real_element(own, own.inputs()[from]), given.shape());
    const TensorType wanted(real_element(graph, graph.inputs()[i]), given.shape());
    Tensor& input = inputs.emplace_back(given);
    if (given_type.element() == wanted.element()) continue;
    input = uninitialized_tensor(wanted.dtype, wanted.shape);
    from_reals(wanted, input.data(), to_reals(given_type, given.data()), Arithmetic::Onnx);
  }
  return inputs;
}

std::vector<int> match_layers(const Subject& quantized, std::span<const Tensor> quantized_values,
                              const Subject& original, std::span<const Tensor> original_values) {
  std::vector<int> matches(quantized.layers().size(), -1);
  for (const Simplify simplify : kEverSimpler) {
    std::multimap<std::pair<std::string_view, std::vector<Index>>, int> candidates;
    for (int i = 0; i < std::ssize(original_values); ++i) {
      const std::string_view name = simplify(original.layers()[i].tensor);
      if (!name.empty()) candidates.emplace(std::pair(name, original_values[i].shape()), i);
    }
    for (std::size_t i = 0; i < matches.size(); ++i) {
      for (const std::string* name : {&quantized.layers()[i].float_tensor, &quantized.layers()[i].tensor}) {
        const std::pair key(simplify(*name), quantized_values[i].shape());
        if (matches[i] < 0 && candidates.count(key) == 1) matches[i] = candidates.find(key)->second;
      }
    }
  }
  for (std::size_t i = 0; i < quantized.entry().graph.outputs().size(); ++i) {
    const int own = quantized.layer_of_output(i);
    const int other = original.layer_of_output(i);
    if (own >= 0 && other >= 0 && matches[own] < 0) matches[own] = other;
  }
  return matches;
}

}  // namespace ulna::diagnosis
