#include "backends/opencl/store.hpp"

#include "graph/ops/conv.hpp"
#include "graph/ops/elementwise.hpp"
#include "graph/ops/matmul.hpp"
#include "graph/ops/reduce.hpp"
#include "graph/ops/views.hpp"

namespace ulna::opencl {
namespace {

/// A follower is taken only while the hook's arguments and the follower's divisors have fewer bytes. That leaves room
/// for the follower's operands, and for the kernel's own, in the 1024 that every device of the full profile allows.
constexpr Index kMostArgumentBytes = 256;
constexpr std::size_t kMostLinks = 16;

Index room_for(const HookArguments& arguments) {
  return 32 * std::ssize(arguments.inputs) + 16 * std::ssize(arguments.numbers);
}

bool is_convolution(const Node& node) { return node.op.is<Conv>() || node.op.is<ConvTranspose>(); }

/// Products round their factors anyway. What a convolution gives may also be rounded on its way to the next one.
bool may_narrow(const Context& context, const Node& head, ValueId id) {
  const Value& value = context.graph().value(id);
  const auto takes_halves = [&](const Use& use) {
    const Node& reader = context.node(use.node);
    if (reader.op.is<ShapeOf>()) return true;
    if (!context.lowering.is_open(use.node)) return false;
    if (is_convolution(reader) || reader.op.is<MatMul>()) return use.input == 0;
    return is_convolution(head) && (reader.op.is<Pool>() || reader.op.is<Binary>() || reader.op.is<Reduce>());
  };
  return context.settings.halves && value.type.is_float32() && value.output_uses == 0 &&
         std::ranges::all_of(value.uses, takes_halves);
}

}  // namespace

/// Chooses a Store's followers, and fetches their other operands.
class Store::Linker {
 public:
  Linker(const Context& context, Store& store, NodeId head)
      : context_(context), store_(store), head_(head), shape_(context.type(context.node(head).outputs[0]).shape) {}

  void start_from_result() {
    last_ = context_.node(head_).outputs[0];
    store_.nodes_.push_back(head_);
    store_.result_ = context_.dense(last_);
    if (store_.result_.element.quant)
      store_.arguments_.numbers.emplace_back("result_place", form_of(store_.result_.element));
  }

  void link(NodeId id) {
    const Node& node = context_.node(id);
    std::vector<Term> terms;
    terms.reserve(node.inputs.size());
    for (const ValueId input : node.inputs) terms.push_back(input == last_ ? last_term_ : fetch(input));
    const std::string name = fmt::format("link{}", store_.links_.size());
    const View type = context_.dense(node.outputs[0]);
    store_.statements_ += link_statement(context_, node, name, terms, store_.arguments_);
    if (divides_integers(context_.graph(), node)) store_.watched_ = &node;
    store_.links_.push_back({name, type});
    if (type.element.quant) store_.arguments_.numbers.emplace_back(name + "_place", form_of(type.element));
    store_.nodes_.push_back(id);
    last_ = node.outputs[0];
    last_term_ = {name, name};
  }

  void finish() {
    for (NodeId id = next(); id != kNoNode; id = next()) link(id);
    context_.is_narrowed[last_] = may_narrow(context_, context_.node(head_), last_);
    store_.y_ = context_.rows(last_);
    // The last link rounds straight to what is stored.
    (store_.links_.empty() ? store_.result_ : store_.links_.back().type) = store_.y_;
  }

 private:
  NodeId next() const {
    const NodeId id = context_.lowering.follower(last_);
    if (id == kNoNode || !has_link(context_.facts(), context_.graph(), context_.node(id))) return kNoNode;
    const Node& node = context_.node(id);
    if (context_.type(node.outputs[0]).shape != shape_)
      return declined(id, "it broadcasts that step's result to a larger shape");
    if (divides_integers(context_.graph(), node)) return declined(id, "a division of integers is watched for zeros");
    HookArguments divisors;
    for (const ValueId input : node.inputs) row_of(context_.type(input).shape, divisors);
    const Index argument_bytes = room_for(store_.arguments_) + room_for(divisors);
    const bool is_full = store_.links_.size() == kMostLinks || argument_bytes >= kMostArgumentBytes;
    return is_full ? declined(id, "that step has as many followers as it takes") : id;
  }

  NodeId declined(NodeId id, std::string_view obstacle) const {
    context_.lowering.decline(id, kAsFollower, obstacle);
    return kNoNode;
  }

  /// The operand's row, given the output's. Its divisors go into `arguments`.
  std::string row_of(Shape operand, HookArguments& arguments) const {
    while (operand.size() < shape_.size()) operand.insert(0, 1);
    const int axes = shape_.size() - 1;
    if (axes <= 0 || element_count(operand, 0, axes) == 1) return "0";
    if (element_count(operand, 0, axes) == element_count(shape_, 0, axes)) return "row";
    std::string sum;
    for (int end = axes, first = axes; end > 0; end = first) {
      const bool is_kept = operand[end - 1] == shape_[end - 1];
      while (first > 0 && (shape_[first - 1] == 1 || (operand[first - 1] == shape_[first - 1]) == is_kept)) --first;
      if (!is_kept || element_count(shape_, first, end) == 1) continue;
      const std::string inner = arguments.number(divisor_of(element_count(shape_, end, axes)));
      const std::string size =
          arguments.number(divisor_of(element_count(shape_, first, end), element_count(operand, end, axes)));
      sum += fmt::format("{}axes_part(row, {}, {})", sum.empty() ? "" : " + ", inner, size);
    }
    return sum;
  }

  Term fetch(ValueId id) {
    const Shape& shape = context_.type(id).shape;
    const bool has_columns = columns_of(shape) > 1;
    const std::string name = store_.arguments_.input(context_.rows(id));
    store_.fetches_ +=
        fmt::format("{}({}, {}) ", has_columns ? "FETCH" : "FETCH_ONE", name, row_of(shape, store_.arguments_));
    return {name, has_columns ? name + "[lane]" : name};
  }

  const Context& context_;
  Store& store_;
  NodeId head_;
  Shape shape_;
  ValueId last_ = kNoValue;
  Term last_term_ = {"result", "result"};
};

Store::Store(const Context& context, NodeId id) {
  Linker linker(context, *this, id);
  linker.start_from_result();
  linker.finish();
}

Store::Store(const View& y) : result_(y), y_(y) {
  if (y.element.quant) arguments_.numbers.emplace_back("result_place", form_of(y.element));
}

Store Store::of_elementwise(const Context& context, NodeId id) {
  Store store;
  Linker linker(context, store, id);
  linker.link(id);
  linker.finish();
  return store;
}

void Store::add_to(Launch& launch, int lanes) const {
  launch.define("LANES", lanes).define_type("result", result_.element, result_.arithmetic).output("y", y_);
  std::string inputs;
  for (const auto& [name, view] : arguments_.inputs) {
    launch.input(name, view);
    inputs += fmt::format("X({}) ", name);
  }
  std::string numbers;
  for (const auto& [name, values] : arguments_.numbers) {
    launch.numbers(values);
    numbers += fmt::format("X({}) ", name);
  }
  for (const Link& link : links_) launch.define_type(link.name, link.type.element, link.type.arithmetic);
  if (watched_ != nullptr) launch.watch(*watched_, "an integer is divided by zero");
  launch.define("FOLLOWERS_INPUTS(X)", inputs).define("FOLLOWERS_NUMBERS(X)", numbers);
  launch.define("FOLLOWERS_FETCHES", fetches_).define("FOLLOWERS_LINKS", statements_);
  launch.define("FOLLOWERS_LAST", links_.empty() ? "result" : links_.back().name);
  launch.define("FOLLOWERS_WATCH", watched_ != nullptr ? 1 : 0);
}

}  // namespace ulna::opencl
