#include "network/drawing.hpp"

#include "basics/types.hpp"
#include "network/fields.hpp"

namespace ulna::compat {
namespace {

/// A left-aligned line in a record's label, where Graphviz would also read HTML's entities.
std::string label_line(std::string_view key, std::string_view value) {
  std::string text;
  for (const char c : escaped(printable(value), "\"{}|<>")) text += c == '&' ? "&amp;" : std::string(1, c);
  return concat(key, " : ", text, "\\l");
}

}  // namespace

armnn::Status log_graph(const Graph& graph) {
  for (const Layer* layer : graph.sorted()) {
    std::string line = layer->describe();
    if (layer->backend) line += " on " + printable(layer->backend->Get());
    for (const InputSlot& slot : layer->inputs) line += ", from " + describe(slot.GetTensorInfo());
    for (const OutputSlot& slot : layer->outputs) line += ", to " + describe(slot.info);
    ARMNN_LOG(info) << line;
  }
  return armnn::Status::Success;
}

armnn::Status write_dot(const Graph& graph, std::ostream& out) {
  out << "digraph Optimized {\n    node [shape=\"record\"];\n    edge [fontsize=8];\n";
  for (const auto& layer : graph.layers) {
    const char* type = GetLayerTypeAsCString(layer->type);
    out << concat("    ", layer->guid, " [label=\"{", type, "|") << label_line("Guid", concat(layer->guid));
    for (const Field& field : fields_of(*layer->descriptor)) out << label_line(field.name, field.text());
    if (!layer->name.empty()) out << label_line("LayerName", layer->name);
    out << label_line("LayerType", type) << label_line("BackendID", layer->backend.value_or("").Get()) << "}\"];\n";
  }
  for (const auto& layer : graph.layers) {
    for (const InputSlot& slot : layer->inputs) {
      out << concat("    ", slot.source->owner.guid, " -> ", layer->guid, " [label=< ", slot.GetTensorInfo().GetShape(),
                    " >];\n");
    }
  }
  out << "}\n";
  return out ? armnn::Status::Success : armnn::Status::Failure;
}

}  // namespace ulna::compat
