// ScatterND and ScatterElements, with the result that taking the updates in order would give.
#include "backends/opencl/copy.hpp"
#include "backends/opencl/families.hpp"
#include "backends/opencl/ops/addressing.hpp"
#include "backends/opencl/ops/flat_store.hpp"
#include "backends/opencl/ops/sort.hpp"
#include "graph/ops/indexing.hpp"

namespace ulna::opencl {
namespace {

Combine combine_of(const Op& op) {
  return op.is<ScatterND>() ? op.as<ScatterND>()->combine : op.as<ScatterElements>()->combine;
}

class ScatterLowering {
 public:
  ScatterLowering(const Context& context, NodeId id)
      : context_(context),
        id_(id),
        node_(context.node(id)),
        combine_(combine_of(node_.op)),
        dtype_(context.type(node_.outputs[0]).dtype),
        size_(context.type(node_.outputs[0]).size()),
        addressing_(context, id),
        lanes_(lanes_to_move(addressing_.block_size(), dtype_)) {}

  void lower() const {
    // One launch is worth some idle comparisons.
    const Index rows = addressing_.rows();
    if (rows <= 4 || (rows <= 64 && rows * size_ / lanes_ <= 1 << 20)) return by_looking();
    combine_ == Combine::Update ? by_claims() : by_sorting();
  }

 private:
  /// Quantised numbers are combined as they are stored.
  View view(ValueId value) const {
    const View dense = context_.dense(value);
    return combine_ == Combine::Update || is_integer(dtype_) ? dense.raw() : dense;
  }

  /// With the parameters SCATTER, and a work-item for each vector of so many elements.
  Launch start(std::string_view entry, Index elements) const {
    Launch launch("scatter", entry);
    launch.define("LANES", lanes_).define("IS_FLOAT", is_float(view(node_.outputs[0]).element.dtype));
    launch.output("y", view(node_.outputs[0])).input("x", view(node_.inputs[0]));
    launch.input("updates", view(node_.inputs[2])).number(elements / lanes_).items(elements / lanes_);
    launch.divisor(addressing_.block_size() / lanes_).number(static_cast<Index>(combine_), is_signed_integer(dtype_));
    return launch;
  }

  Choice for_each_row(std::string_view entry, const View& y) const {
    Launch launch("scatter_rows", entry);
    launch.output("y", y).number(addressing_.rows()).items(addressing_.rows());
    addressing_.add_to(launch);
    return context_.only(launch);
  }

  void by_looking() const {
    Launch launch = start("scatter_few", size_);
    addressing_.add_to(launch.number(addressing_.rows()));
    context_.add("scatter", {id_}, launch);
  }

  void by_claims() const {
    const Index blocks = size_ / addressing_.block_size();
    const View claims = View::scratch(DType::Int32);
    const View unclaimed = context_.table(std::vector<std::int32_t>(4, -1));
    const Index vectors = ceil_div(blocks, 4);
    std::vector<Choice> choices;
    choices.push_back(context_.only(copy_launch({vectors, 4}, {unclaimed, 0, {0, 1}}, {claims, 0, {4, 1}})));
    choices.push_back(for_each_row("scatter_claim", claims));
    choices.push_back(context_.only(start("scatter_claimed", size_).input("claims", claims)));
    context_.add("claiming scatter", {id_}, std::move(choices), vectors * kDeviceAlignment);
  }

  void by_sorting() const {
    const Index rows = addressing_.rows();
    Sort sort(DType::UInt32, 1, rows);
    std::vector<Choice> choices;
    choices.push_back(for_each_row("scatter_keys", View::scratch(DType::Int32, sort.keys().offset)));
    sort.add_passes(context_, rows, choices);
    choices.push_back(
        context_.only(copy_launch({size_}, {view(node_.inputs[0]), 0, {1}}, {view(node_.outputs[0]), 0, {1}})));
    Launch launch = start("scatter_sorted", rows * addressing_.block_size());
    choices.push_back(context_.only(launch.number(rows).input("keys", sort.keys()).input("order", sort.order())));
    context_.add("sorting scatter", {id_}, std::move(choices), sort.scratch_bytes());
  }

  const Context& context_;
  NodeId id_;
  const Node& node_;
  Combine combine_;
  DType dtype_;
  Index size_;
  Addressing addressing_;
  int lanes_;
};

std::string decline(const DeviceFacts& facts, const Graph& graph, const Node& node) {
  const bool takes = combine_of(node.op) == Combine::Update || has_code(facts, {graph.type(node.outputs[0]).dtype});
  return takes ? "" : no_kernel_for_types(graph, node);
}

void lower(const Context& context, NodeId id) { ScatterLowering(context, id).lower(); }

}  // namespace

std::vector<OpLowering> scatter_lowerings() {
  return {{&kKindOf<ScatterND>, decline, lower}, {&kKindOf<ScatterElements>, decline, lower}};
}

}  // namespace ulna::opencl
