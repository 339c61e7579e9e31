#include "graph/builder.hpp"

#include <utility>

#include "core/budget.hpp"
#include "core/shortage.hpp"
#include "graph/ops/control.hpp"

namespace ulna {

const TensorType& Builder::type(ValueId id) const {
  require(id != kNoValue, "an input that it needs is missing");
  return graph_.type(id);
}

void Builder::stand_for(const Node& node) {
  sources_ = node.sources;
  arithmetic_ = node.arithmetic;
  order_ = node.order;
}

ValueId Builder::ints(std::span<const Index> values) {
  return constant(tensor_of_ints(DType::Int64, {std::ssize(values)}, values));
}

ValueId Builder::scalar(DType dtype, double value) { return constant(tensor_of_reals(dtype, {}, {&value, 1})); }

ValueId Builder::add(Op op, Inputs inputs) { return add_many(std::move(op), std::move(inputs), 1)[0]; }

ValueId Builder::add(Op op, Inputs inputs, Element element) {
  return add_many(std::move(op), std::move(inputs), std::vector{std::move(element)})[0];
}

std::vector<Element> Builder::natural_elements(const Op& op, const Inputs& inputs, int output_count) const {
  const std::vector<Operand> operands = graph_.operands(inputs);
  std::vector<Element> elements;
  elements.reserve(output_count);
  for (int i = 0; i < output_count; ++i) elements.push_back(op.element(Operands(operands), i));
  return elements;
}

std::vector<ValueId> Builder::add_many(Op op, Inputs inputs, int output_count) {
  const std::vector<Element> elements = natural_elements(op, inputs, output_count);
  return add_many(std::move(op), std::move(inputs), elements);
}

std::vector<ValueId> Builder::add_many(Op op, Inputs inputs, const std::vector<Element>& elements,
                                       std::vector<std::shared_ptr<const Graph>> bodies) {
  if (!op.traits().converts && !op.traits().host) {
    const std::vector<Element> natural = natural_elements(op, inputs, static_cast<int>(elements.size()));
    for (std::size_t i = 0; i < elements.size(); ++i) {
      require(elements[i].dtype == natural[i].dtype && elements[i].is_tensor(),
              "output {} is declared as {}, but the inputs give {}", i, TensorType(elements[i]), natural[i].dtype);
    }
  }
  const bool guessed = op.is<Opaque>() || std::ranges::any_of(inputs, [&](ValueId id) { return follows_opaque(id); });
  const NodeId id = graph_.add_node({.op = std::move(op),
                                     .inputs = std::move(inputs),
                                     .arithmetic = arithmetic_,
                                     .sources = sources_,
                                     .bodies = std::move(bodies),
                                     .order = order_.value_or(graph_.node_count())},
                                    elements);
  if (guessed) {
    follows_opaque_.resize(graph_.value_count());
    for (const ValueId output : graph_.node(id).outputs) follows_opaque_[output] = true;
  }
  return graph_.node(id).outputs;
}

std::vector<ValueId> Builder::import_node(Source source, const Inputs& inputs, const std::vector<Element>& declared,
                                          FunctionRef<std::vector<ValueId>()> import) {
  count_node();
  // The nodes of an inlined function stand for its call too.
  const auto imported = std::make_shared<const Source>(std::move(source));
  auto outer = std::exchange(sources_, {imported});
  sources_.insert(sources_.begin(), outer.begin(), outer.end());
  std::vector<ValueId> outputs;
  const Index refusals = memory_refusals();
  try {
    outputs = import();
  } catch (const Unsupported& error) {
    outputs = add_many(Opaque{.cause = Opaque::Cause::Unsupported, .reason = error.what()}, inputs, declared);
  } catch (const Error& error) {
    require(memory_refusals() == refusals, "{}: {}", to_string(*imported), error.what());
    const bool guessed = std::ranges::any_of(inputs, [&](ValueId id) { return follows_opaque(id); });
    const auto cause = guessed ? Opaque::Cause::FollowsOpaque : Opaque::Cause::Invalid;
    outputs = add_many(Opaque{.cause = cause, .reason = error.what()}, inputs, declared);
  }
  sources_ = std::move(outer);
  // Here a limit ends the import, where above it would only make an Opaque.
  try {
    check_time();
    for (const Inputs* values : {&inputs, &std::as_const(outputs)}) {
      for (const ValueId id : *values) check_rank(id != kNoValue ? graph_.type(id).shape.size() : 0);
    }
  } catch (const Error& error) {
    fail("{}: {}", to_string(*imported), error.what());
  }
  return outputs;
}

}  // namespace ulna
