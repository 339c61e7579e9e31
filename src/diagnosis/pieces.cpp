#include "diagnosis/pieces.hpp"

#include <set>
#include <unordered_map>

#include "diagnosis/titles.hpp"
#include "graph/describe.hpp"
#include "graph/ops/movement.hpp"
#include "passes/optimize.hpp"

namespace ulna::diagnosis {
namespace {

using Piece = Recorder::Piece;

constexpr std::size_t kMostTitles = 4;

std::vector<NodeId> sorted_nodes(const Step& step) {
  std::vector<NodeId> nodes = step.nodes;
  std::ranges::sort(nodes);
  return nodes;
}

/// The first that is more than a view or a change of layout, which a step may take along.
NodeId head_of(const Graph& graph, const Step& step) {
  const std::vector<NodeId> nodes = sorted_nodes(step);
  const auto computes = [&](NodeId id) {
    return !graph.node(id).op.traits().view && !graph.node(id).op.is<Transpose>();
  };
  const auto found = std::ranges::find_if(nodes, computes);
  return found != nodes.end() ? *found : nodes[0];
}

std::string titles_of(const Graph& graph, const Step& step) {
  std::vector<NodeId> nodes = sorted_nodes(step);
  const NodeId head = head_of(graph, step);
  std::erase_if(nodes, [&](NodeId id) { return id < head || (id > head && graph.node(id).op.traits().view); });
  std::string text;
  for (std::size_t i = 0; i < std::min(nodes.size(), kMostTitles); ++i)
    text += (i > 0 ? "+" : "") + title_of(graph, graph.node(nodes[i]));
  return nodes.size() > kMostTitles ? fmt::format("{}+{} more", text, nodes.size() - kMostTitles) : text;
}

std::string name_of_slot(const Program::Impl& program, SlotId slot) {
  const Schedule& main = program.schedule;
  if (const auto at = std::ranges::find(main.inputs, slot); at != main.inputs.end())
    return program.inputs[at - main.inputs.begin()].name;
  if (const auto at = std::ranges::find(main.outputs, slot); at != main.outputs.end())
    return program.outputs[at - main.outputs.begin()].name;
  return {};
}

std::vector<TensorInfo> infos_of(std::span<const TensorType> types) {
  std::vector<TensorInfo> infos;
  for (const TensorType& type : types) infos.push_back(info_of("", type));
  return infos;
}

void add_sources(Profile::Node& to, const Graph& graph, std::span<const NodeId> nodes) {
  std::set<std::pair<Index, const Source*>> sources;
  for (const NodeId id : nodes) {
    for (const auto& source : graph.node(id).sources) sources.emplace(source->index, source.get());
  }
  for (const auto& [index, source] : sources) to.sources.push_back({name_of(*source), source->op});
}

class Describer {
 public:
  Describer(const Program::Impl& program, std::span<const Piece> pieces, std::span<const int> order)
      : position_(pieces.size(), -1) {
    for (const int piece : order) {
      position_[piece] = static_cast<int>(result_.nodes.size());
      result_.nodes.push_back(identify(program, pieces[piece]));
    }
    result_.work.resize(order.size());
    if (program.options.optimize) find_declined_rewrites(program.schedule);
    for (const int number : order) {
      const Piece& piece = pieces[number];
      if (piece.plan == nullptr) {
        describe_apart_from_steps(piece, position_[number]);
      } else if (number == piece.plan->first_piece) {
        describe_plan(*piece.plan);
      }
    }
  }

  Description take() { return std::move(result_); }

 private:
  using Makers = std::set<int>;

  void find_declined_rewrites(const Schedule& schedule) {
    std::unordered_multimap<NodeId, Declined> by_node;
    for (const Declined& declined : declined_rewrites(*schedule.graph)) by_node.emplace(declined.node, declined);
    for (const Stage& stage : schedule.stages) {
      for (const Schedule& body : stage.bodies) find_declined_rewrites(body);
      for (NodeId id = 0; stage.planned && id < std::ssize(stage.planned->origins); ++id) {
        for (auto [at, end] = by_node.equal_range(stage.planned->origins[id]); at != end; ++at)
          rewrites_[&stage].push_back({id, at->second.fusion, at->second.reason});
      }
    }
  }

  void describe_apart_from_steps(const Piece& piece, int position) {
    Profile::Node& node = result_.nodes[position];
    node.inputs = infos_of(piece.inputs);
    node.outputs = infos_of(piece.outputs);
    std::vector<SlotId> reads = {piece.slot};
    std::vector<SlotId> writes = {piece.slot};
    if (piece.stage != nullptr) {
      add_sources(node, *piece.schedule->graph, std::span(&piece.stage->node, 1));
      reads = piece.stage->inputs;
      writes = piece.stage->outputs;
      for (const Schedule& body : piece.stage->bodies)
        reads.insert(reads.end(), body.outputs.begin(), body.outputs.end());
    } else {
      result_.work[position].activation_bytes = piece.inputs[0].byte_size();
    }
    Makers feeders;
    for (const SlotId slot : reads) feeders.insert(slots_[slot].begin(), slots_[slot].end());
    node.feeders.assign(feeders.begin(), feeders.end());
    if (node.name.empty()) node.name = feeders.empty() ? "a constant or state" : result_.nodes[*feeders.begin()].name;
    for (const SlotId slot : writes) slots_[slot] = {position};
  }

  static ShapedGraph shapes_of(const Recorder::SeenPlan& seen) {
    std::vector<Box> boxes;
    for (std::size_t i = 0; i < seen.input_types.size(); ++i) {
      boxes.push_back({.dtype = seen.input_types[i].dtype,
                       .shape = seen.input_types[i].shape,
                       .data = static_cast<const std::byte*>(seen.input_values[i].data())});
    }
    std::vector<const Box*> inputs;
    inputs.reserve(boxes.size());
    for (const Box& box : boxes) inputs.push_back(&box);
    const PlannedStage& planned = *seen.stage->planned;
    return specialise(planned.graph, planned.placements, inputs, planned.keyed);
  }

  void describe_plan(const Recorder::SeenPlan& seen) {
    const Plan& plan = seen.entry->plan;
    const ShapedGraph shaped = shapes_of(seen);
    const auto positions = std::span(position_).subspan(seen.first_piece, plan.steps.size());
    for (std::size_t i = 0; i < plan.steps.size(); ++i)
      describe_step(shaped, plan.steps[i], seen.stage->planned->accelerator, positions[i]);
    add_declined(seen, positions);
    connect(shaped, seen, positions);
    const Index last = std::ssize(plan.steps) - 1;
    std::vector<Index> starts = {0};
    for (const Index bytes : plan.on_device.arenas) starts.push_back(starts.back() + bytes);
    for (const ArenaBlock& block : plan.blocks) {
      result_.arena.push_back({starts[block.allocation] + block.offset, block.bytes, positions[block.first],
                               positions[std::min(block.last, last)], seen.stage->planned->accelerator != nullptr});
    }
  }

  void describe_step(const ShapedGraph& shaped, const Step& step, const Accelerator* accelerator, int position) {
    Profile::Node& node = result_.nodes[position];
    const std::vector<NodeId> nodes = sorted_nodes(step);
    add_sources(node, shaped.graph(), nodes);
    for (const ValueId id : operands_of(shaped, step)) node.inputs.push_back(info_of("", shaped.type(id)));
    for (const Access& write : step.writes) {
      if (write.value != kNoValue) node.outputs.push_back(info_of("", shaped.type(write.value)));
    }
    const auto add_attributes = [&](const std::string& text) {
      if (!text.empty()) node.attributes += (node.attributes.empty() ? "" : "; ") + text;
    };
    for (const NodeId id : nodes) add_attributes(attributes_of(shaped.node(id).op, shaped.operands(id)));
    if (accelerator != nullptr) add_attributes(accelerator->describe_launches(step));
    result_.work[position] = work_of(shaped, step);
  }

  /// A reason counts only for a node that starts a step: any other was fused after all.
  void add_declined(const Recorder::SeenPlan& seen, std::span<const int> positions) {
    const Plan& plan = seen.entry->plan;
    std::unordered_map<NodeId, int> starts;
    for (std::size_t i = 0; i < plan.steps.size(); ++i)
      starts.emplace(std::ranges::min(plan.steps[i].nodes), positions[i]);
    std::set<std::pair<NodeId, std::string_view>> told;
    for (const std::vector<Declined>* list : {&std::as_const(rewrites_[seen.stage]), &plan.declined}) {
      for (const auto& [id, fusion, reason] : *list) {
        const auto found = starts.find(id);
        if (found == starts.end() || !told.emplace(id, fusion).second) continue;
        const Node& node = seen.stage->planned->graph.node(id);
        result_.nodes[found->second].declined.push_back(
            {name_of(node), title_of(seen.stage->planned->graph, node), std::string(fusion), std::string(reason)});
      }
    }
  }

  /// Views, and parts that lie where they are wanted, have no step. What made their inputs made them.
  void connect(const ShapedGraph& shaped, const Recorder::SeenPlan& seen, std::span<const int> positions) {
    const Graph& graph = shaped.graph();
    const std::vector<Step>& steps = seen.entry->plan.steps;
    std::vector<Makers> makers(graph.value_count());
    for (std::size_t i = 0; i < graph.inputs().size(); ++i) makers[graph.inputs()[i]] = slots_[seen.stage->inputs[i]];
    std::size_t next = 0;
    for (NodeId id = 0; id < graph.node_count(); ++id) {
      const Node& node = graph.node(id);
      std::set<ValueId> unread(node.inputs.begin(), node.inputs.end());
      for (; next < steps.size() && std::ranges::max(steps[next].nodes) == id; ++next) {
        Makers feeders;
        for (const Access& read : steps[next].reads) {
          if (read.value != kNoValue) feeders.insert(makers[read.value].begin(), makers[read.value].end());
          unread.erase(read.value);
        }
        if (seen.stage->planned->placements[id].backend != nullptr) unread.clear();
        result_.nodes[positions[next]].feeders.assign(feeders.begin(), feeders.end());
        for (const Access& write : steps[next].writes) {
          if (write.value != kNoValue) makers[write.value].insert(positions[next]);
        }
      }
      for (const ValueId output : node.outputs) {
        const bool is_made = node.outputs.size() > 1 && !makers[output].empty();
        for (const ValueId input : is_made || shaped.data(output) != nullptr ? std::set<ValueId>() : unread) {
          if (input != kNoValue) makers[output].insert(makers[input].begin(), makers[input].end());
        }
      }
    }
    for (std::size_t i = 0; i < graph.outputs().size(); ++i)
      slots_[seen.stage->outputs[i]] = makers[graph.outputs()[i]];
  }

  /// By piece: where it stands in the result, or -1.
  std::vector<int> position_;
  std::unordered_map<const Stage*, std::vector<Declined>> rewrites_;
  std::unordered_map<SlotId, Makers> slots_;
  Description result_;
};

}  // namespace

Profile::Node identify(const Program::Impl& program, const Piece& piece) {
  if (piece.stage != nullptr) {
    const Node& node = piece.schedule->graph->node(piece.stage->node);
    return {name_of(node), title_of(*piece.schedule->graph, node), "runtime", "runtime"};
  }
  if (piece.step == nullptr)
    return {name_of_slot(program, piece.slot), "Transfer", "runtime",
            Recorder::is_to_device(piece) ? "to device" : "to host"};
  const PlannedStage& planned = *piece.plan->stage->planned;
  const NodeId head = head_of(planned.graph, *piece.step);
  const NodePlacement& placement = planned.placements[head];
  Profile::Node node{name_of(planned.graph.node(head)), titles_of(planned.graph, *piece.step),
                     placement.backend != nullptr ? std::string(placement.backend->name()) : "runtime",
                     std::string(piece.step->name)};
  if (placement.is_backends()) node.fallback_reason = program.backends.fallback_reason(placement);
  return node;
}

Description describe_pieces(const Program::Impl& program, std::span<const Piece> pieces, std::span<const int> order) {
  return Describer(program, pieces, order).take();
}

}  // namespace ulna::diagnosis
