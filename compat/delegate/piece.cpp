#include "piece.hpp"

#include <algorithm>
#include <set>

#include "basics/text.hpp"
#include "model_writer.hpp"

namespace ulna::delegate {

using litert::items;

void check(litert::Status status, const char* action) {
  if (status != litert::Status::Ok) compat::fail<Error>("LiteRT could not ", action);
}

Node node_at(litert::Context& context, int index) {
  litert::Node* node = nullptr;
  litert::Registration* registration = nullptr;
  check(context.get_node(&context, index, &node, &registration), "show a node");
  return {*node, index, registration->builtin_code, registration->version, registration->custom_name};
}

std::vector<Node> unpacking_nodes(litert::Context& context, int last) {
  std::vector<Node> nodes;
  std::set<int> unpacked;
  for (int index = 0; index <= last; ++index) {
    const Node node = node_at(context, index);
    if (!may_unpack(node) || node.inputs->size != 1 || node.outputs->size != 1) continue;
    const int source = items(node.inputs)[0];
    if (source < 0 || !obstacle_of(context, node).empty()) continue;
    if (context.tensors[source].allocation != litert::Allocation::Constant && !unpacked.contains(source)) continue;
    unpacked.insert(items(node.outputs)[0]);
    nodes.push_back(node);
  }
  return nodes;
}

Piece::Piece(litert::Context& context, const litert::Partition& partition)
    : outputs(items(partition.outputs).begin(), items(partition.outputs).end()) {
  std::set<int> needed;
  const auto put_first = [&](const Node& node) {
    nodes.push_back(node);
    for (const int tensor : items(node.outputs)) needed.erase(tensor);
    for (const int tensor : items(node.inputs)) {
      if (tensor >= 0 && context.tensors[tensor].allocation != litert::Allocation::Constant) needed.insert(tensor);
    }
  };
  const std::span own = items(partition.nodes);
  for (auto index = own.rbegin(); index != own.rend(); ++index) put_first(node_at(context, *index));
  const std::vector<Node> unpacking = unpacking_nodes(context, std::ranges::max(own));
  for (auto node = unpacking.rbegin(); node != unpacking.rend(); ++node) {
    if (needed.contains(items(node->outputs)[0])) put_first(*node);
  }
  std::ranges::reverse(nodes);
  inputs.assign(needed.begin(), needed.end());
}

}  // namespace ulna::delegate
