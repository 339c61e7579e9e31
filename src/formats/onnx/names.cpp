// Finds what each name in a graph refers to, before anything is imported.
#include <queue>
#include <unordered_map>
#include <unordered_set>

#include "core/function_ref.hpp"
#include "formats/onnx/proto.hpp"

namespace ulna::onnx {
namespace {

constexpr Index kGiven = -1;

/// For each name that the graph defines, the node that computes it, or kGiven.
std::unordered_map<std::string_view, Index> producers_of(const GraphProto& graph) {
  std::unordered_map<std::string_view, Index> producers;
  for (const ValueInfo& input : graph.inputs) producers[input.name] = kGiven;
  for (const TensorProto& tensor : graph.initializers) producers[tensor.name] = kGiven;
  for (const NodeProto& node : graph.nodes) {
    for (const std::string_view name : node.outputs) {
      if (!name.empty() && !producers.emplace(name, node.index).second) {
        fail("the tensor {} is defined twice. Export the model again", quote(name));
      }
    }
  }
  return producers;
}

void for_each_read(const NodeProto& node, FunctionRef<void(std::string_view)> visit) {
  for (const std::string_view name : node.inputs) {
    if (!name.empty()) visit(name);
  }
  for (const Attribute& attribute : node.attributes) {
    if (!attribute.graph) continue;
    for (const std::string_view name : attribute.graph->captures) visit(name);
  }
}

}  // namespace

void resolve_names(GraphProto& graph) {
  const auto producers = producers_of(graph);
  std::unordered_set<std::string_view> captured;
  const auto producer_of = [&](std::string_view name) {
    if (const auto found = producers.find(name); found != producers.end()) return found->second;
    if (captured.insert(name).second) graph.captures.push_back(name);
    return kGiven;
  };

  std::vector<std::vector<Index>> readers(graph.nodes.size());
  std::vector<Index> waiting(graph.nodes.size());
  std::priority_queue<Index, std::vector<Index>, std::greater<>> ready;
  for (const NodeProto& node : graph.nodes) {
    for_each_read(node, [&](std::string_view name) {
      const Index producer = producer_of(name);
      if (producer == kGiven) return;
      readers[producer].push_back(node.index);
      ++waiting[node.index];
    });
    if (waiting[node.index] == 0) ready.push(node.index);
  }
  for (const ValueInfo& output : graph.outputs) producer_of(output.name);

  std::vector<NodeProto> sorted;
  sorted.reserve(graph.nodes.size());
  while (!ready.empty()) {
    const Index next = ready.top();
    ready.pop();
    sorted.push_back(std::move(graph.nodes[next]));
    for (const Index reader : readers[next]) {
      if (--waiting[reader] == 0) ready.push(reader);
    }
  }
  require(sorted.size() == graph.nodes.size(), "the graph has a cycle. Export the model again");
  graph.nodes = std::move(sorted);
}

}  // namespace ulna::onnx
