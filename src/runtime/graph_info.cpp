#include "graph/describe.hpp"
#include "runtime/api.hpp"
#include "ulna/graph.hpp"

namespace ulna {
namespace {

using Symbols = std::map<Index, Symbol>;

/// Without bodies and backends. `graph` is sorted.
GraphInfo flat_info(const Graph& graph, const Symbols& symbols) {
  GraphInfo info{.values = {}, .nodes = {}, .inputs = graph.inputs(), .outputs = graph.outputs()};
  for (ValueId id = 0; id < graph.value_count(); ++id) {
    const Tensor& constant = graph.value(id).constant;
    info.values.push_back({info_of("", graph.type(id), symbols),
                           is_aligned(constant.data(), constant.dtype()) ? constant : constant.clone()});
  }
  for (const Node& node : graph.nodes()) {
    GraphInfo::Node& added = info.nodes.emplace_back(
        GraphInfo::Node{.op = std::string(node.op.name()), .inputs = node.inputs, .outputs = node.outputs});
    for (const auto& source : node.sources) added.sources.push_back({source->name, source->op});
  }
  return info;
}

GraphInfo imported_info(Graph graph, const Symbols& symbols) {
  graph.sort();
  GraphInfo info = flat_info(graph, symbols);
  for (NodeId id = 0; id < graph.node_count(); ++id) {
    for (const auto& body : graph.node(id).bodies) info.nodes[id].bodies.push_back(imported_info(*body, symbols));
  }
  return info;
}

GraphInfo scheduled_info(const Schedule& schedule) {
  GraphInfo info = flat_info(*schedule.graph, {});
  for (const Stage& stage : schedule.stages) {
    for (const Schedule& body : stage.bodies) info.nodes[stage.node].bodies.push_back(scheduled_info(body));
    for (std::size_t i = 0; stage.planned && i < stage.planned->origins.size(); ++i) {
      const NodePlacement& placement = stage.planned->placements[i];
      if (placement.is_backends()) info.nodes[stage.planned->origins[i]].backend = placement.backend->name();
    }
  }
  return info;
}

}  // namespace

GraphInfo graph_of(const Model& model, std::string_view entry_name) {
  const Entry& entry = model.impl().entry(entry_name);
  // As outputs, the named tensors outlast the sorting, which tells their new ids. A value's last name counts.
  const std::map<std::string, ValueId> sorted(entry.tensors.begin(), entry.tensors.end());
  std::vector<std::string> names;
  std::vector<ValueId> named;
  for (const auto& [name, id] : sorted) {
    names.push_back(name);
    named.push_back(id);
  }
  const std::size_t inner = named.size();
  names.insert(names.end(), entry.output_names.begin(), entry.output_names.end());
  named.insert(named.end(), entry.graph.outputs().begin(), entry.graph.outputs().end());
  Graph graph = entry.graph;
  graph.set_outputs(std::move(named));

  GraphInfo info = imported_info(std::move(graph), model.impl().data.symbols);
  for (std::size_t i = 0; i < names.size(); ++i) info.values[info.outputs[i]].info.name = names[i];
  info.outputs.erase(info.outputs.begin(), info.outputs.begin() + static_cast<std::ptrdiff_t>(inner));
  for (std::size_t i = 0; i < info.inputs.size(); ++i) info.values[info.inputs[i]].info.name = entry.input_names[i];
  return info;
}

GraphInfo graph_of(const Program& program) {
  GraphInfo info = scheduled_info(program.impl().schedule);
  for (std::size_t i = 0; i < info.outputs.size(); ++i)
    info.values[info.outputs[i]].info.name = program.outputs()[i].name;
  for (std::size_t i = 0; i < info.inputs.size(); ++i) info.values[info.inputs[i]].info = program.inputs()[i];
  return info;
}

}  // namespace ulna
