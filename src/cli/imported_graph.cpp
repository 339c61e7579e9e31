#include "cli/imported_graph.hpp"

#include <set>

#include "cli/text.hpp"
#include "graph/model.hpp"
#include "runtime/api.hpp"

namespace ulna::cli {
namespace {

void collect_sources(const Graph& graph, std::set<const Source*>& sources) {
  for (const Node& node : graph.nodes()) {
    for (const auto& source : node.sources) sources.insert(source.get());
    for (const auto& body : node.bodies) collect_sources(*body, sources);
  }
}

/// A DOT string of centred lines. Graphviz reads backslashes and HTML entities in it, and limits its length.
std::string label(std::initializer_list<std::string_view> lines) {
  constexpr std::size_t kLongestLine = 200;
  std::string text;
  for (const std::string_view line : lines) {
    if (line.empty()) continue;
    if (!text.empty()) text += "\\n";
    for (const char c : printable(line.substr(0, kLongestLine))) {
      if (c == '"' || c == '\\') text += '\\';
      text += c;
      if (c == '&') text += "amp;";
    }
    if (line.size() > kLongestLine) text += "...";
  }
  return "label=\"" + text + '"';
}

/// Constants are left out: they would outnumber the nodes. `prefix` keeps the ids of sub-graphs apart.
void draw(const Graph& graph, const std::string& prefix, const std::vector<std::string>& input_names,
          const std::vector<std::string>& output_names, std::string& dot) {
  const auto name = [](const std::vector<std::string>& names, std::size_t i, std::string_view kind) {
    return i < names.size() ? names[i] : fmt::format("{} {}", kind, i);
  };
  const auto edge = [&](ValueId value, const std::string& to) {
    if (value == kNoValue || graph.constant(value)) return;
    const NodeId producer = graph.value(value).producer;
    dot += fmt::format("  {}{}{} -> {} [{}];\n", prefix, producer == kNoNode ? 'v' : 'n',
                       producer == kNoNode ? value : producer, to, label({to_string(graph.type(value))}));
  };

  for (std::size_t i = 0; i < graph.inputs().size(); ++i) {
    dot +=
        fmt::format("  {}v{} [shape=oval, {}];\n", prefix, graph.inputs()[i], label({name(input_names, i, "input")}));
  }
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    const Node& node = graph.node(id);
    if (!node.op) continue;
    const std::string self = fmt::format("{}n{}", prefix, id);
    const Source source = node.sources.empty() ? Source{} : *node.sources[0];
    const std::string origin = source.op.empty() || source.op == node.op.name() ? "" : "from " + source.op;
    dot += fmt::format("  {} [{}];\n", self, label({node.op.name(), origin, source.name}));
    for (const ValueId input : node.inputs) edge(input, self);
    for (std::size_t i = 0; i < node.bodies.size(); ++i) {
      const std::string body = fmt::format("{}b{}", self, i);
      dot += fmt::format("  subgraph cluster_{} {{\n  {};\n", body,
                         label({fmt::format("{}, sub-graph {}", node.op.name(), i), source.name}));
      draw(*node.bodies[i], body, {}, {}, dot);
      dot += "  }\n";
    }
  }
  for (std::size_t i = 0; i < graph.outputs().size(); ++i) {
    const std::string self = fmt::format("{}o{}", prefix, i);
    dot += fmt::format("  {} [shape=oval, {}];\n", self, label({name(output_names, i, "output")}));
    edge(graph.outputs()[i], self);
  }
}

}  // namespace

std::map<std::string, int> count_operators(const Model& model, std::string_view entry) {
  std::set<const Source*> sources;
  collect_sources(model.impl().entry(entry).graph, sources);
  std::map<std::string, int> counts;
  for (const Source* source : sources) ++counts[source->op];
  return counts;
}

std::string to_dot(const Model& model, std::string_view entry_name) {
  const Entry& entry = model.impl().entry(entry_name);
  std::string dot = "digraph model {\n  node [shape=box];\n";
  draw(entry.graph, "", entry.input_names, entry.output_names, dot);
  return dot + "}\n";
}

}  // namespace ulna::cli
