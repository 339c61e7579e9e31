#include "graph/ops/recurrent.hpp"

#include <bit>

#include "backends/opencl/families.hpp"

namespace ulna::opencl {
namespace {

constexpr Index kLeastGroup = 16;
constexpr Index kMostSlices = 8;

std::string decline(const DeviceFacts& facts, const Graph& graph, const Node& node) {
  const auto takes_weights = [&](ValueId id) {
    return graph.constant(id) != nullptr || has_code(facts, graph.type(id));
  };
  const ValueId lengths = node.input(Recurrent::kLengths);
  const bool takes = takes_weights(node.inputs[1]) && takes_weights(node.inputs[2]) &&
                     (lengths == kNoValue || is_integer(graph.type(lengths).dtype));
  return takes ? decline_unless_reals(facts, graph, node) : no_kernel_for_types(graph, node);
}

class RecurrentLowering {
 public:
  RecurrentLowering(const Context& context, NodeId id)
      : context_(context),
        id_(id),
        node_(context.node(id)),
        op_(*node_.op.as<Recurrent>()),
        g_(op_.geometry(context.operands(id))),
        rows_(op_.gates() * g_.hidden),
        lanes_(lanes_of(g_.hidden)),
        products_(g_.steps > 1 ? g_.directions * g_.steps * g_.batch * rows_ : 0),
        room_(2 * (g_.hidden + kMostSlices * rows_)) {}

  void add_step() const {
    std::vector<Choice> choices;
    if (products_ > 0) {
      const Index items = ceil_div(g_.steps * g_.batch, 4) * (rows_ / lanes_);
      Launch launch = start("recurrent_inputs");
      launch.output("products", View::scratch(DType::Float32)).number(items).divisor(rows_ / lanes_);
      choices.push_back(context_.only(launch.items(items, g_.directions)));
    }
    const DeviceFacts& facts = context_.facts();
    const bool is_small = facts.is_mobile || rows_ * g_.hidden <= 1024;
    const Index group = std::min<Index>(facts.largest_group, is_small ? 64 : 256);
    choices.push_back(
        context_.best_of(2, [&](int number) { return loop(number == 0 ? group : std::min(group, kLeastGroup)); }));
    const Index floats = narrow_index(products_ + g_.directions * g_.batch * room_);
    context_.add("recurrent", {id_}, std::move(choices), 4 * floats);
  }

 private:
  /// A constant is packed as floats of [direction, depth, row], so that neighbouring work-items read neighbours.
  void add_matrix(Launch& launch, std::string_view name, ValueId id) const {
    const TensorType& type = context_.type(id);
    const Index depth = type.shape[2];
    const Tensor* constant = context_.graph().constant(id);
    launch.define(fmt::format("{}_IS_PACKED", name), constant != nullptr ? 1 : 0);
    if (constant == nullptr) {
      launch.input(name, context_.dense(id)).number(rows_ * depth, depth, 1, 0);
      return;
    }
    const auto fill = [&](std::byte* to) {
      const std::vector<double> values = to_reals(type, constant->data());
      for (Index i = 0; i < std::ssize(values); ++i) {
        const Index row = i / depth;
        store_real(DType::Float32, to, (row / rows_ * depth + i % depth) * rows_ + row % rows_, values[i]);
      }
    };
    const WeightStore::Key key = {constant->data(), "recurrent columns", type.shape, type.quant.get()};
    launch.input(name, context_.packed(key, DType::Float32, narrow_index(type.size()), fill));
    launch.number(rows_ * depth, 1, rows_, 0);
  }

  Launch start(std::string_view entry) const {
    Launch launch("recurrent", entry);
    launch.define("GATES", op_.gates()).define("LANES", lanes_).input("x", context_.dense(node_.inputs[0]));
    add_matrix(launch, "weights", node_.inputs[1]);
    return launch.number(g_.steps, g_.batch, g_.features, g_.hidden);
  }

  Launch loop(Index group) const {
    Launch launch = start("recurrent");
    add_matrix(launch, "feedback", node_.inputs[2]);
    launch.output("y", context_.dense(node_.outputs[0])).output("work", View::scratch(DType::Float32));
    launch.number(products_, room_).number(std::clamp<Index>(group * lanes_ / rows_, 1, kMostSlices));
    launch.number(g_.directions, op_.direction == Recurrent::Direction::Reverse ? 1 : 0);
    launch.real(op_.clip.lo, op_.clip.hi).real(op_.cell_clip.lo, op_.cell_clip.hi);
    for (int which = 0; which < 3; ++which) add_activation(launch, which);
    add_optional_tensors(launch);
    launch.define("GROUP", group).define("HAS_PRODUCTS", products_ > 0 ? 1 : 0);
    launch.define("COUPLED_GATES", op_.coupled_gates ? 1 : 0);
    launch.define("LINEAR_BEFORE_RESET", op_.linear_before_reset ? 1 : 0);
    return launch.groups({g_.batch, g_.directions, 1}, group).label(fmt::format("recurrent by {}", group));
  }

  void add_activation(Launch& launch, int which) const {
    std::array<float, 4> parameters = {};
    for (const Index direction : {0, 1}) {
      const Recurrent::Activation f =
          op_.activation(std::min(direction, g_.directions - 1), std::min(which, op_.activations_per_direction() - 1));
      launch.define(fmt::format("KIND_{}_{}", which, direction), static_cast<Index>(f.kind));
      parameters[2 * direction] = f.alpha;
      parameters[2 * direction + 1] = f.beta;
    }
    launch.numbers(std::bit_cast<Numbers>(parameters));
  }

  void add_optional_tensors(Launch& launch) const {
    constexpr std::array kInputs = {"biases", "lengths", "first_hidden", "first_cells", "peepholes"};
    std::string list;
    for (int i = 0; i < std::ssize(kInputs); ++i) {
      const ValueId input = node_.input(Recurrent::kBias + i);
      if (input == kNoValue) continue;
      launch.input(kInputs[i], context_.dense(input));
      list += fmt::format("X(INPUT, {}) ", kInputs[i]);
    }
    for (std::size_t i = 1; i < node_.outputs.size(); ++i) {
      const std::string_view name = i == 1 ? "last_hidden" : "last_cells";
      launch.output(name, context_.dense(node_.outputs[i]));
      list += fmt::format("X(OUTPUT, {}) ", name);
    }
    launch.define("OPTIONAL(X)", list);
    if (node_.input(Recurrent::kLengths) != kNoValue)
      launch.watch(node_, "a sequence's length is negative, or more than the steps that there are");
  }

  const Context& context_;
  NodeId id_;
  const Node& node_;
  const Recurrent& op_;
  RecurrentGeometry g_;
  Index rows_;
  Index lanes_;
  /// The floats of the inputs' part, if a launch of its own computes that, and those that each work-group needs.
  Index products_;
  Index room_;
};

void lower(const Context& context, NodeId id) { RecurrentLowering(context, id).add_step(); }

}  // namespace

std::vector<OpLowering> recurrent_lowerings() { return {{&kKindOf<Recurrent>, decline, lower}}; }

}  // namespace ulna::opencl
