#include <set>

#include "armnnTfLiteParser/ITfLiteParser.hpp"
#include "armnnTfLiteParser/Version.hpp"
#include "basics/text.hpp"
#include "file/model_network.hpp"
#include "tflite_schema_generated.h"

namespace armnnTfLiteParser {
namespace {

using namespace ulna::compat;

/// A binding id is its tensor's index times 256, plus its subgraph's. A tensor that is listed again gets the next id.
void number_bindings(const std::vector<Layer*>& layers, const flatbuffers::Vector<int32_t>* tensors) {
  std::set<armnn::LayerBindingId> taken;
  for (unsigned i = 0; i < layers.size(); ++i) {
    auto id = static_cast<unsigned>(tensors->Get(i)) * 256;
    while (!taken.insert(static_cast<int>(id)).second) ++id;
    layers[i]->binding = static_cast<int>(id);
  }
}

struct Parser final : ITfLiteParser {
  armnn::INetworkPtr parse(const Bytes& bytes) {
    bindings.reset();
    armnn::INetworkPtr network = parse_model(bytes, {.format = "tflite", .defers_refusal = defers_refusal});
    const Graph& graph = graph_of(*network);
    const auto& main = *ulna::tflite::schema::GetModel(bytes->data())->subgraphs()->Get(0);
    number_bindings(graph.layers_of(LayerType::Input), main.inputs());
    number_bindings(graph.layers_of(LayerType::Output), main.outputs());
    bindings.emplace(graph);
    return network;
  }

  bool defers_refusal = false;
  std::optional<Bindings> bindings;
};

const Bindings& bindings_of(const ITfLiteParser& parser, size_t subgraph) {
  const std::optional<Bindings>& bindings = static_cast<const Parser&>(parser).bindings;
  if (!bindings) fail<armnn::ParseException>("the parser has no model. Parse one first");
  if (subgraph != 0) fail<armnn::ParseException>("a network is its model's subgraph 0, not ", subgraph);
  return *bindings;
}

std::vector<std::string> names_of(const std::vector<Bindings::Named>& bindings) {
  std::vector<std::string> names;
  for (const Bindings::Named& binding : bindings) names.push_back(binding.name);
  return names;
}

}  // namespace

ITfLiteParser* ITfLiteParser::CreateRaw(const armnn::Optional<TfLiteParserOptions>& options) {
  auto* parser = new Parser;
  parser->defers_refusal = options && options.value().m_StandInLayerForUnsupported;
  return parser;
}

ITfLiteParserPtr ITfLiteParser::Create(const armnn::Optional<TfLiteParserOptions>& options) {
  return {CreateRaw(options), Destroy};
}

void ITfLiteParser::Destroy(ITfLiteParser* parser) { delete static_cast<Parser*>(parser); }
const std::string ITfLiteParser::GetVersion() { return TFLITE_PARSER_VERSION; }

armnn::INetworkPtr ITfLiteParser::CreateNetworkFromBinaryFile(const char* path) {
  return static_cast<Parser&>(*this).parse(read_file(path));
}

armnn::INetworkPtr ITfLiteParser::CreateNetworkFromBinary(const std::vector<uint8_t>& bytes) {
  return static_cast<Parser&>(*this).parse(std::make_shared<std::vector<uint8_t>>(bytes));
}

size_t ITfLiteParser::GetSubgraphCount() const { return static_cast<const Parser&>(*this).bindings ? 1 : 0; }

std::vector<std::string> ITfLiteParser::GetSubgraphInputTensorNames(size_t subgraph) const {
  return names_of(bindings_of(*this, subgraph).inputs);
}

std::vector<std::string> ITfLiteParser::GetSubgraphOutputTensorNames(size_t subgraph) const {
  return names_of(bindings_of(*this, subgraph).outputs);
}

BindingPointInfo ITfLiteParser::GetNetworkInputBindingInfo(size_t subgraph, const std::string& name) const {
  return bindings_of(*this, subgraph).input(name);
}

BindingPointInfo ITfLiteParser::GetNetworkOutputBindingInfo(size_t subgraph, const std::string& name) const {
  return bindings_of(*this, subgraph).output(name);
}

}  // namespace armnnTfLiteParser
