#include "reports/dot.hpp"

#include "core/error.hpp"
#include "core/printable.hpp"

namespace ulna::reports {
namespace {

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

std::string type_of(const TensorInfo& info) {
  std::string sizes;
  for (const Dimension& dimension : info.shape.value_or(std::vector<Dimension>()))
    sizes += (sizes.empty() ? "" : ", ") + (dimension.size < 0 ? "?" : std::to_string(dimension.size));
  return fmt::format("{} [{}]", name_of(info.dtype), info.shape ? sizes : "...");
}

/// The operators of the file's nodes that a node stands for, unless that is just its own.
std::string origin_of(const GraphInfo::Node& node) {
  std::string ops;
  for (const GraphInfo::Source& source : node.sources) ops += (ops.empty() ? "" : ", ") + source.op;
  return ops.empty() || ops == node.op ? "" : "from " + ops;
}

/// Constants are left out: they would outnumber the nodes. `prefix` keeps the ids of sub-graphs apart.
void draw(const GraphInfo& graph, const std::string& prefix, std::string& dot) {
  std::vector<std::string> makers(graph.values.size());
  const auto edge = [&](int value, const std::string& to) {
    if (value >= 0 && !makers[value].empty())
      dot += fmt::format("  {} -> {} [{}];\n", makers[value], to, label({type_of(graph.values[value].info)}));
  };
  const auto end = [&](int value, std::string_view kind, std::size_t number) {
    const std::string& name = graph.values[value].info.name;
    const std::string self = fmt::format("{}{}{}", prefix, kind[0], number);
    dot += fmt::format("  {} [shape=oval, {}];\n", self,
                       label({name.empty() ? fmt::format("{} {}", kind, number) : name}));
    return self;
  };

  for (std::size_t i = 0; i < graph.inputs.size(); ++i) makers[graph.inputs[i]] = end(graph.inputs[i], "input", i);
  for (std::size_t id = 0; id < graph.nodes.size(); ++id) {
    const GraphInfo::Node& node = graph.nodes[id];
    const std::string self = fmt::format("{}n{}", prefix, id);
    const std::string name = node.sources.empty() ? "" : node.sources[0].name;
    dot += fmt::format("  {} [{}];\n", self,
                       label({node.op, origin_of(node), name, node.backend.empty() ? "" : "on " + node.backend}));
    for (const int input : node.inputs) edge(input, self);
    for (const int output : node.outputs) makers[output] = self;
    for (std::size_t i = 0; i < node.bodies.size(); ++i) {
      const std::string body = fmt::format("{}b{}", self, i);
      dot += fmt::format("  subgraph cluster_{} {{\n  {};\n", body,
                         label({fmt::format("{}, sub-graph {}", node.op, i), name}));
      draw(node.bodies[i], body, dot);
      dot += "  }\n";
    }
  }
  for (std::size_t i = 0; i < graph.outputs.size(); ++i) edge(graph.outputs[i], end(graph.outputs[i], "output", i));
}

}  // namespace

std::string to_dot(const GraphInfo& graph) {
  std::string dot = "digraph model {\n  node [shape=box];\n";
  draw(graph, "", dot);
  return dot + "}\n";
}

}  // namespace ulna::reports
