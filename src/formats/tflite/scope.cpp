#include "formats/tflite/scope.hpp"

#include "core/budget.hpp"
#include "formats/tflite/custom.hpp"
#include "formats/tflite/operators.hpp"
#include "formats/tflite/tensors.hpp"
#include "graph/ops/control.hpp"

namespace ulna::tflite {
namespace {

/// What importing an operator costs, in the units of File::spend: about the bytes that it takes in a file.
constexpr Index kOperatorCost = 64;

/// Names the tensor in the message of whatever `read` throws.
template <class Read>
auto about_tensor(const Scope& scope, Index index, const Read& read) {
  scope.tensor(index);
  try {
    return read();
  } catch (const Unsupported& error) {
    unsupported("{}: {}", scope.describe_tensor(index), error.what());
  } catch (const Error& error) {
    fail("{} is damaged: {}", scope.describe_tensor(index), error.what());
  }
}

void check_tensors(const Scope& scope, const flatbuffers::Vector<std::int32_t>* indices, Takes takes) {
  for (Index i = 0; i < length_of(indices); ++i) {
    const Index index = indices->Get(i);
    if (index < 0) continue;
    const schema::Tensor& tensor = scope.tensor(index);
    const std::string obstacle = obstacle_of(scope.file(), tensor);
    if (!obstacle.empty()) unsupported("{} {}", scope.describe_tensor(index), obstacle);
    if (takes != Takes::Numbers) continue;
    if (tensor.type() == schema::TensorType::COMPLEX64) {
      unsupported("it does not take complex numbers, such as {}. Compute on the real and imaginary parts",
                  scope.describe_tensor(index));
    }
    if (has_several_scales(tensor) && scope.builder().graph().constant(scope.bound_value(index)) == nullptr) {
      unsupported("{} is an activation with a scale for each channel. Quantise activations per tensor",
                  scope.describe_tensor(index));
    }
  }
}

}  // namespace

Scope::Scope(File& file, Index subgraph, Builder& builder, const Scope* caller)
    : file_(file), builder_(builder), caller_(caller), index_(subgraph), subgraph_(file.subgraph(subgraph)) {
  int depth = 0;
  for (const Scope* outer = caller_; outer != nullptr; outer = outer->caller_) {
    if (outer->index_ == index_) unsupported("sub-graph {} calls itself. Write the recursion as a loop", index_);
    check_nesting(++depth, "sub-graphs");
  }
  file_.spend(kOperatorCost + length_of(subgraph_.tensors()) + length_of(subgraph_.outputs()));
  values_.resize(length_of(subgraph_.tensors()), kNoValue);
}

std::string Scope::describe_tensor(Index index) const {
  const std::string_view name = text_of(tensor(index).name());
  return fmt::format("tensor {}{}", index, name.empty() ? "" : " " + quote(file_.copy(name)));
}

Element Scope::element(Index index) const {
  return about_tensor(*this, index, [&] { return element_of(tensor(index)); });
}

void Scope::bind(Index index, ValueId value) {
  tensor(index);
  values_[index] = value;
}

int Scope::state_variable(Index index) {
  const Tensor initial = about_tensor(*this, index, [&] { return initial_state_of(file_, tensor(index)); });
  return file_.variable(fmt::format("tensor {} {}", index_, index),
                        {file_.copy(text_of(tensor(index).name())), initial});
}

ValueId Scope::load(Index index) {
  const schema::Tensor& stored = tensor(index);
  // Whatever reads such a tensor is refused, and says why.
  if (!obstacle_of(file_, stored).empty()) return builder_.scalar(dtype_of(stored), 0);
  const Tensor data = constant_of(file_, stored);
  require(static_cast<bool>(data), "it has no data, and no earlier node computes it");
  return builder_.constant(data, width_of(data.dtype()) <= 2 ? scales_of(file_, subgraph_, stored) : nullptr);
}

ValueId Scope::value(Index index) {
  if (is_state(index)) {
    const ReadState read{.variable = state_variable(index), .rank = shape_of(tensor(index)).size()};
    return builder_.add(read, {}, element(index));
  }
  if (values_[index] == kNoValue) values_[index] = about_tensor(*this, index, [&] { return load(index); });
  return values_[index];
}

void Scope::write_state(Index index, ValueId value) {
  if (is_state(index)) {
    builder_.add_many(WriteState{state_variable(index)}, {value}, 0);
  } else if (tensor(index).is_variable()) {
    bind(index, value);  // It is also an input, so the next call brings its own first value.
  }
}

Values Scope::convert(const std::string& name, const schema::Operator& op, const Values& inputs) {
  const Importer& importer = find_importer(name, file_.is_custom(op));
  check_tensors(*this, op.inputs(), importer.takes);
  check_tensors(*this, op.outputs(), importer.takes);
  Context context(*this, op, inputs, importer.takes);
  Values outputs = importer.import(context);
  require(std::ssize(outputs) == context.output_count(), "it has {} outputs, but must have {}", context.output_count(),
          outputs.size());
  for (int i = 0; i < context.output_count(); ++i) {
    const Element declared = context.declared(i);
    const TensorType type = context.type(outputs[i]);
    require(type.dtype == declared.dtype, "output {} is declared as {}, but the inputs give {}", i, declared.dtype,
            type.dtype);
    // An operator that only moves elements leaves their bytes alone, whatever scale its output declares.
    const bool is_weights = type.quant && context.constant(outputs[i]) && has_several_scales(context.output_tensor(i));
    if (!is_weights) outputs[i] = context.relabel(outputs[i], declared);
  }
  return outputs;
}

void Scope::import_operator(Index position, const schema::Operator& op) {
  Source source{.index = position, .name = {}, .op = file_.copy(file_.operator_name(op))};
  file_.spend(kOperatorCost + 4 * (length_of(op.inputs()) + length_of(op.outputs())));
  Values inputs;
  for (Index i = 0; i < length_of(op.inputs()); ++i) {
    const Index index = op.inputs()->Get(i);
    // A RESHAPE with its shape in the options may have a second input that nothing defines.
    const bool is_dummy = source.op == "RESHAPE" && i == 1 && index >= 0 && length_of(tensor(index).shape()) != 1 &&
                          values_[index] == kNoValue;
    inputs.push_back(index == -1 || is_dummy ? kNoValue : value(index));
  }
  std::vector<Element> declared;
  for (Index i = 0; i < length_of(op.outputs()); ++i) declared.push_back(element(op.outputs()->Get(i)));
  // The format gives a node no name, so it goes by that of its first output.
  if (!declared.empty()) source.name = file_.copy(text_of(tensor(op.outputs()->Get(0)).name()));
  const Values outputs = builder_.import_node(source, inputs, declared, [&] {
    const auto custom = file_.custom_operators.find(source.op);
    if (!file_.is_custom(op) || custom == file_.custom_operators.end()) return convert(source.op, op, inputs);
    check_tensors(*this, op.inputs(), Takes::Numbers);
    check_tensors(*this, op.outputs(), Takes::Numbers);
    return import_custom(*this, op, custom->second, source.name, inputs);
  });
  for (Index i = 0; i < std::ssize(outputs); ++i) {
    const Index index = op.outputs()->Get(i);
    if (is_state(index)) {
      write_state(index, outputs[i]);
    } else {
      bind(index, outputs[i]);
    }
  }
}

void Scope::run() {
  for (Index i = 0; i < length_of(subgraph_.operators()); ++i) import_operator(i, *subgraph_.operators()->Get(i));
}

Values Scope::call(const Values& arguments) {
  require(length_of(subgraph_.inputs()) == std::ssize(arguments), "sub-graph {} takes {} inputs, but is given {}",
          index_, length_of(subgraph_.inputs()), arguments.size());
  for (Index i = 0; i < std::ssize(arguments); ++i) {
    const Index index = subgraph_.inputs()->Get(i);
    const DType given = builder_.type(arguments[i]).dtype;
    require(given == dtype_of(tensor(index)), "input {} of sub-graph {} is {}, but is given {}", i, index_,
            dtype_of(tensor(index)), given);
    const bool keeps_scales = has_several_scales(tensor(index));
    bind(index, keeps_scales ? arguments[i] : Composer(builder_).relabel(arguments[i], element(index)));
  }
  run();
  Values results;
  for (Index i = 0; i < length_of(subgraph_.outputs()); ++i) results.push_back(value(subgraph_.outputs()->Get(i)));
  return results;
}

}  // namespace ulna::tflite
