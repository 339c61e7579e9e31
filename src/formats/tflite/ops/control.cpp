// Operators that call sub-graphs, and resource variables.
#include "graph/ops/control.hpp"

#include "formats/compose/body.hpp"
#include "formats/tflite/operators.hpp"

namespace ulna::tflite {
namespace {

using compose::Body;

/// Imports a sub-graph into the graph that `in` builds.
Values call(const Context& c, const Composer& in, Index subgraph, const Values& arguments) {
  return Scope(c.scope().file(), subgraph, in.builder(), &c.scope()).call(arguments);
}

/// The same, for a sub-graph whose outputs are the operator's.
Values call_for_outputs(const Context& c, const Composer& in, Index subgraph, const Values& arguments) {
  Values results = call(c, in, subgraph, arguments);
  require(std::ssize(results) == c.output_count(), "sub-graph {} has {} outputs, but the node has {}", subgraph,
          results.size(), c.output_count());
  for (int i = 0; i < c.output_count(); ++i) {
    const Element declared = c.declared(i);
    require(in.dtype(results[i]) == declared.dtype, "output {} of sub-graph {} is {}, but the node's is {}", i,
            subgraph, in.dtype(results[i]), declared.dtype);
    results[i] = in.relabel(results[i], declared);
  }
  return results;
}

std::vector<Element> declared_outputs(const Context& c) {
  std::vector<Element> elements;
  for (int i = 0; i < c.output_count(); ++i) elements.push_back(c.declared(i));
  return elements;
}

/// Builds a branch from its inputs, and gives its outputs.
using Branch = FunctionRef<Values(const Composer& in, const Values& arguments)>;

Values choose(const Context& c, const Composer& in, ValueId condition, const Values& arguments, Branch then,
              Branch otherwise) {
  std::vector<std::shared_ptr<const Graph>> bodies;
  for (const Branch& branch : {then, otherwise}) {
    Body body(in);
    Values inner;
    for (const ValueId argument : arguments) inner.push_back(body.argument(argument));
    bodies.push_back(body.finish(branch(body.composer(), inner)));
  }
  Values inputs = {condition};
  inputs.insert(inputs.end(), arguments.begin(), arguments.end());
  return in.builder().add_many(If{}, inputs, declared_outputs(c), bodies);
}

Values all_but_first(const Values& values) { return {values.begin() + 1, values.end()}; }

Values if_else(Context& c) {
  const auto& options = c.options<schema::IfOptions>();
  const auto branch = [&](Index subgraph) {
    return [&c, subgraph](const Composer& in, const Values& x) { return call_for_outputs(c, in, subgraph, x); };
  };
  const ValueId condition = c.input(0);
  return choose(c, c, condition, all_but_first(c.inputs()), branch(options.then_subgraph_index()),
                branch(options.else_subgraph_index()));
}

/// Halves the branches from `first` to `last` until one is left. `inputs` start with the index, and an index that is
/// out of range takes the last branch.
Values choose_among(const Context& c, const Composer& in, const Values& inputs, Index first, Index last) {
  if (first == last) {
    const Index subgraph = c.options<schema::StablehloCaseOptions>().branch_subgraph_indices()->Get(first);
    return call_for_outputs(c, in, subgraph, all_but_first(inputs));
  }
  const Index middle = (first + last) / 2;
  const ValueId index = in.cast(inputs[0], DType::UInt32);
  return choose(
      c, in, in.with_scalar(Binary::Kind::LessEqual, index, static_cast<double>(middle)), inputs,
      [&](const Composer& low, const Values& x) { return choose_among(c, low, x, first, middle); },
      [&](const Composer& high, const Values& x) { return choose_among(c, high, x, middle + 1, last); });
}

Values case_of(Context& c) {
  const Index count = length_of(c.options<schema::StablehloCaseOptions>().branch_subgraph_indices());
  require(count > 0 && c.has(0), "it has no index or no branches");
  return choose_among(c, c, c.inputs(), 0, count - 1);
}

ValueId loop_condition(const Context& c, const Composer& in, const Values& values) {
  const Values results = call(c, in, c.options<schema::WhileOptions>().cond_subgraph_index(), values);
  require(results.size() == 1 && in.dtype(results[0]) == DType::Bool, "its condition does not give one bool");
  return in.reshape(results[0], {});
}

/// The condition is imported twice: in front of the loop, and at the end of its body.
Values while_loop(Context& c) {
  const Index subgraph = c.options<schema::WhileOptions>().body_subgraph_index();
  const schema::SubGraph& stored = c.scope().file().subgraph(subgraph);
  const Values initial = c.inputs();
  const int count = c.input_count();
  require(c.output_count() == count && length_of(stored.inputs()) == count && length_of(stored.outputs()) == count,
          "it has {} inputs, which do not match its outputs or its body's", count);
  // A constant that the body passes on stays one, and is not carried.
  const auto stays = [&](int i) {
    const bool is_handle = c.input_tensor(i).type() == schema::TensorType::RESOURCE;
    return c.constant(initial[i]) && (is_handle || stored.inputs()->Get(i) == stored.outputs()->Get(i));
  };
  Body body(c);
  body.loop_inputs();
  Values before;
  for (int i = 0; i < count; ++i) {
    before.push_back(stays(i) ? body.copy_constant(initial[i]) : body.input_like(initial[i]));
  }
  const Values after = call_for_outputs(c, body.composer(), subgraph, before);
  Values inputs = {kNoValue, loop_condition(c, c, initial)};
  Values next = {loop_condition(c, body.composer(), after)};
  std::vector<Element> elements;
  for (int i = 0; i < count; ++i) {
    if (stays(i)) {
      const bool is_handle = c.input_tensor(i).type() == schema::TensorType::RESOURCE;
      if (is_handle && after[i] != before[i]) unsupported("its body changes which variable input {} stands for", i);
      continue;
    }
    inputs.push_back(initial[i]);
    elements.push_back(c.type(initial[i]).element());
    next.push_back(body.composer().relabel(after[i], elements.back()));
  }
  const Loop loop{.carried = static_cast<int>(elements.size())};
  const Values last = c.builder().add_many(loop, inputs, elements, {body.finish(next)});
  Values outputs = initial;
  for (int i = 0, carried = 0; i < count; ++i) {
    if (!stays(i)) outputs[i] = last[carried++];
  }
  return outputs;
}

Values call_once(Context& c) {
  const Index subgraph = c.options<schema::CallOnceOptions>().init_subgraph_index();
  const std::string name = fmt::format("sub-graph {} has run", subgraph);
  const int flag = c.scope().file().variable(name, {name, Tensor(DType::Bool, {})});
  require(c.output_count() == 0, "it has {} outputs, but must have none", c.output_count());
  return choose(
      c, c, c.add(ReadState{.variable = flag, .rank = 0}, {}, {DType::Bool}), {},
      [](const Composer& /*in*/, const Values& /*arguments*/) { return Values(); },
      [&](const Composer& in, const Values& /*arguments*/) {
        call(c, in, subgraph, {});
        return in.builder().add_many(WriteState{flag}, {in.scalar(DType::Bool, 1)}, 0);
      });
}

Values composite(Context& c) {
  return call_for_outputs(c, c, c.options<schema::StableHLOCompositeOptions>().decomposition_subgraph_index(),
                          c.inputs());
}

Values var_handle(Context& c) {
  const auto& options = c.options<schema::VarHandleOptions>();
  File& file = c.scope().file();
  const std::string name = file.copy(text_of(options.shared_name()));
  const std::string key = fmt::format("resource {} {}", quote(file.copy(text_of(options.container()))), name);
  return {c.scalar(DType::Int32, file.variable(key, {name, {}}))};
}

int variable_of(const Context& c) {
  if (c.input_tensor(0).type() != schema::TensorType::RESOURCE || !c.constant(c.input(0))) {
    unsupported("its variable is chosen while the model runs. Let the model name each variable directly");
  }
  const Index variable = c.fixed_int(0, "variable");
  require(variable >= 0 && variable < c.scope().file().variable_count(), "there is no variable {}", variable);
  return static_cast<int>(variable);
}

Values read_variable(Context& c) {
  const int variable = variable_of(c);
  const std::map<int, int>& assigned = c.scope().file().variable_ranks;
  int rank = ints_of(c.output_tensor().shape()).size();
  // An empty shape may be a scalar's, or no shape at all.
  if (rank == 0 && !c.output_tensor().has_rank()) rank = assigned.contains(variable) ? assigned.at(variable) : -1;
  return {c.add(ReadState{.variable = variable, .rank = rank}, {}, c.declared())};
}

Values assign_variable(Context& c) {
  const int variable = variable_of(c);
  const TensorType type = c.type(c.input(1));
  c.scope().file().variable_ranks[variable] = type.ranked ? type.rank() : -1;
  return c.builder().add_many(WriteState{variable}, {c.input(1)}, 0);
}

}  // namespace

std::vector<Importer> control_importers() {
  return {
      {"ASSIGN_VARIABLE", assign_variable, Takes::Bytes},
      {"CALL_ONCE", call_once},
      {"IF", if_else, Takes::Anything},
      {"READ_VARIABLE", read_variable, Takes::Bytes},
      {"STABLEHLO_CASE", case_of, Takes::Anything},
      {"STABLEHLO_COMPOSITE", composite, Takes::Anything},
      {"VAR_HANDLE", var_handle},
      {"WHILE", while_loop, Takes::Anything},
  };
}

}  // namespace ulna::tflite
