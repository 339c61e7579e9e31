#include "selection.hpp"

#include <algorithm>
#include <cstdio>
#include <map>

#include "basics/text.hpp"
#include "model_writer.hpp"
#include "ulna/inspect.hpp"

namespace ulna::delegate {
namespace {

using compat::concat;
using litert::items;

/// By node.
using Reasons = std::map<int, std::string>;

void find_obstacles_at_edges(const litert::Context& context, const Piece& piece, Reasons& reasons) {
  for (const std::vector<int>* edge : {&piece.inputs, &piece.outputs}) {
    for (const int tensor : *edge) {
      if (can_pass(context.tensors[tensor])) continue;
      for (const Node& node : piece.nodes) {
        if (std::ranges::count(items(node.inputs), tensor) + std::ranges::count(items(node.outputs), tensor) > 0)
          reasons.emplace(node.index, "complex or packed numbers cannot pass between LiteRT and Ulna");
      }
    }
  }
}

std::vector<std::string> obstacles_in_ulna(const litert::Context& context, const Piece& piece) try {
  // Whatever another backend lacks falls back to this one.
  const Options open{.backends = {"ref"}, .threads = 1};
  Options fixed = open;
  const Model model = model_of(context, piece, fixed);
  if (inspect(model, fixed).obstacles.empty()) return {};
  // The sizes may be placeholders, too small for a window, that the application has yet to replace.
  return inspect(open_model_of(context, piece), open).obstacles;
} catch (const Error& error) {
  return {error.what()};
}

/// Only the partition's own nodes are named, so that declining them always changes it.
Reasons find_obstacles(litert::Context& context, const litert::Partition& partition) {
  const Piece piece(context, partition);
  Reasons reasons;
  find_obstacles_at_edges(context, piece, reasons);
  if (!reasons.empty()) return reasons;
  const std::size_t first_own = piece.nodes.size() - partition.nodes->size;
  const std::vector<std::string> obstacles = obstacles_in_ulna(context, piece);
  for (const std::string& obstacle : obstacles) {
    // Such as: node 3 "name" (OPERATOR): cause.
    std::size_t place = 0;
    if (std::sscanf(obstacle.c_str(), "node %zu", &place) != 1 || place < first_own || place >= piece.nodes.size())
      continue;
    const std::string before_cause = concat("(", operator_name(piece.nodes[place]), "): ");
    const std::size_t found = obstacle.find(before_cause);
    reasons.emplace(piece.nodes[place].index,
                    obstacle.substr(found != obstacle.npos ? found + before_cause.size() : 0));
  }
  if (reasons.empty() && !obstacles.empty()) {
    for (const int index : items(partition.nodes)) reasons.emplace(index, obstacles[0]);
  }
  return reasons;
}

std::span<const litert::Partition> partitions_of(litert::Context& context, const std::vector<int>& nodes) {
  litert::Partition* partitions = nullptr;
  int count = 0;
  if (nodes.empty()) return {};
  check(context.preview_partitions(&context, litert::make_ints(nodes).get(), &partitions, &count), "divide the graph");
  return {partitions, static_cast<std::size_t>(count)};
}

std::string describe(litert::Context& context, const Reasons& reasons, std::size_t total) {
  constexpr std::size_t kMostListed = 5;
  if (reasons.empty()) return "";
  std::map<std::string, std::vector<int>> groups;
  for (const auto& [index, reason] : reasons)
    groups[concat("(", compat::printable(operator_name(node_at(context, index))), "): ", reason)].push_back(index);
  std::string text = concat(reasons.size(), " of ", total, " nodes:");
  for (const auto& [reason, nodes] : groups) {
    text += nodes.size() > 1 ? "\n  nodes " : "\n  node ";
    for (std::size_t i = 0; i < std::min(nodes.size(), kMostListed); ++i) text += concat(i > 0 ? ", " : "", nodes[i]);
    if (nodes.size() > kMostListed) text += concat(" and ", nodes.size() - kMostListed, " more");
    text += " " + reason;
  }
  return text;
}

}  // namespace

Selection select_nodes(litert::Context& context) {
  litert::Ints* plan = nullptr;
  check(context.get_execution_plan(&context, &plan), "list its nodes");
  const std::size_t total = plan->size;
  std::vector<int> taken;
  Reasons reasons;
  for (const int index : items(plan)) {
    const Node node = node_at(context, index);
    if (node.delegate != nullptr) continue;
    const std::string obstacle = obstacle_of(context, node);
    if (obstacle.empty()) {
      taken.push_back(index);
    } else {
      reasons.emplace(index, obstacle);
    }
  }

  // To decline a node can turn a constant into an input of another, so the partitions are tried until all pass.
  for (bool is_settled = false; !is_settled && !taken.empty();) {
    // In a divided graph we would hand unpacked weights to later nodes in every run. Each Piece unpacks its own.
    if (taken.size() < total) {
      for (const Node& node : unpacking_nodes(context, std::ranges::max(taken))) std::erase(taken, node.index);
    }
    for (const litert::Partition& partition : partitions_of(context, taken))
      reasons.merge(find_obstacles(context, partition));
    is_settled = std::erase_if(taken, [&](int index) { return reasons.contains(index); }) == 0;
  }
  return {taken, describe(context, reasons, total)};
}

}  // namespace ulna::delegate
