#include "formats/onnx/scope.hpp"

#include "core/budget.hpp"
#include "formats/onnx/attributes.hpp"
#include "formats/onnx/operators.hpp"
#include "graph/ops/custom.hpp"

namespace ulna::onnx {
namespace {

/// In nodes, and in values that are read or made. A language model of a hundred layers needs a tenth of it. Only a
/// limit on nodes that is higher changes it.
constexpr Index kMostNestedWork = Index{1} << 20;

}  // namespace

Element element_of(const TypeProto& type) {
  return {.dtype = dtype_for(type.element), .sequence = type.sequence, .optional = type.optional};
}

std::string qualified_name(std::string_view domain, std::string_view op) {
  return domain.empty() ? std::string(op) : fmt::format("{}.{}", domain, op);
}

Index Scope::opset(std::string_view domain) const {
  const auto found = std::ranges::find(*opsets_, domain, &Opsets::value_type::first);
  require(found != opsets_->end(), "the file names no opset for its domain. Export the model again");
  return found->second;
}

const Attribute* Scope::resolve(const Attribute& attribute) const {
  if (attribute.reference.empty()) return &attribute;
  const auto found = call_attributes_.find(attribute.reference);
  return found == call_attributes_.end() ? nullptr : found->second;
}

const Named& Scope::find(std::string_view name) const {
  const auto found = names_.find(name);
  if (found == names_.end()) fail("the tensor {} is read but never defined. Export the model again", quote(name));
  return found->second;
}

Scope Scope::without_names(Builder& builder) const {
  Scope scope(file_, builder, *opsets_);
  scope.depth_ = depth_;
  scope.call_attributes_ = call_attributes_;
  return scope;
}

Scope Scope::nested() const {
  check_nesting(depth_ + 1, "sub-graphs and functions");
  Scope scope = without_names(builder_);
  ++scope.depth_;
  return scope;
}

void Scope::check_work() const {
  if (file_.nested_work > std::max(kMostNestedWork, current_limits().nodes)) {
    fail("the model's functions and sub-graphs expand to too many nodes. {}", how_to_raise("--max-nodes", "nodes"));
  }
}

std::vector<Named> Scope::import(const GraphProto& graph) {
  if (depth_ > 0) {
    file_.nested_work += std::ssize(names_) + std::ssize(call_attributes_) + std::ssize(graph.initializers) +
                         std::ssize(graph.value_info) + std::ssize(graph.outputs);
    for (const NodeProto& node : graph.nodes) {
      file_.nested_work += 1 + std::ssize(node.inputs) + std::ssize(node.outputs) + std::ssize(node.attributes);
    }
    check_work();
  }
  Declared declared;
  for (const ValueInfo& info : graph.value_info) declared[info.name] = &info.type;
  for (const ValueInfo& info : graph.outputs) declared[info.name] = &info.type;
  for (Index i = 0; i < std::ssize(graph.initializers); ++i) import_initializer(graph.initializers[i], i);
  for (const NodeProto& node : graph.nodes) {
    import_node(node, declared);
    // Again, since the node has turned the error of a call inside it into an Opaque.
    check_work();
  }
  std::vector<Named> outputs;
  for (const ValueInfo& output : graph.outputs) outputs.push_back(find(output.name));
  return outputs;
}

void Scope::import_initializer(const TensorProto& tensor, Index index) {
  const auto read = [&] { return std::vector{builder_.constant(file_.tensors.read(tensor))}; };
  // A tensor of strings is an obstacle only where it is used.
  const ValueId id = is_supported(tensor.type) ? read()[0]
                                               : builder_.import_node({index, std::string(tensor.name), "initializer"},
                                                                      {}, {Element{}}, read)[0];
  define(tensor.name, {{builder_, id}, is_narrow(tensor.type) ? tensor.type : DataType::Undefined});
}

void Scope::import_node(const NodeProto& node, const Declared& declared) {
  std::vector<Named> inputs;
  Builder::Inputs ids;
  for (const std::string_view name : node.inputs) {
    ids.push_back(inputs.emplace_back(name.empty() ? Named{} : find(name)).value.id());
  }
  // Should the node become an Opaque, an output that the file does not declare is taken to be like input 0.
  const Element guess = {ids.empty() || ids[0] == kNoValue ? DType::Float32 : inputs[0].value.dtype()};
  std::vector<Element> elements;
  for (const std::string_view name : node.outputs) {
    const auto found = declared.find(name);
    const bool is_declared = found != declared.end() && is_supported(found->second->element);
    elements.push_back(is_declared ? element_of(*found->second) : guess);
  }

  std::vector<Named> results;
  const Source source = {node.index, std::string(node.name), qualified_name(node.domain, node.op)};
  const std::vector<ValueId> outputs = builder_.import_node(source, ids, elements, [&] {
    results = translate(node, inputs, declared);
    results.resize(node.outputs.size());
    std::vector<ValueId> made;
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!results[i].value && !node.outputs[i].empty()) {
        unsupported("its output {} is not supported. Export the model for inference, without that output", i);
      }
      made.push_back(results[i].value.id());
    }
    return made;
  });
  results.resize(outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!node.outputs[i].empty()) define(node.outputs[i], {{builder_, outputs[i]}, results[i].narrow});
  }
}

std::vector<Named> Scope::translate(const NodeProto& node, const std::vector<Named>& inputs, const Declared& declared) {
  const auto custom = file_.custom_operators.find(qualified_name(node.domain, node.op));
  if (custom != file_.custom_operators.end()) return import_custom(custom->second, node, inputs, declared);
  const auto function = file_.functions.find({node.domain, node.op, node.overload});
  if (function != file_.functions.end()) return inline_call(*function->second, node, inputs);
  const Operator* op = find_operator(node.domain, node.op);
  if (op == nullptr)
    unsupported("the operator is not supported. Export the model without it, or supply it when loading");
  return NodeReader(*this, node, inputs).translate(*op);
}

std::vector<Named> Scope::import_custom(const CustomOperator& functions, const NodeProto& node,
                                        const std::vector<Named>& inputs, const Declared& declared) {
  CustomSource source{std::string(node.name), public_attributes(*this, node), {}, {}};
  for (const Named& input : inputs) source.inputs.push_back(input.value.id());
  for (const std::string_view name : node.outputs) {
    const auto found = declared.find(name);
    if (found == declared.end() || found->second->element == DataType::Undefined) {
      source.outputs.push_back(guess_custom_output(builder_, source.inputs));
      continue;
    }
    const TypeProto& type = *found->second;
    const Element element{dtype_for(type.element)};
    source.outputs.push_back(type.shape ? TensorType(element, unknown_shape(std::ssize(*type.shape)))
                                        : TensorType(element));
  }
  std::vector<Named> results;
  for (const ValueId id : add_custom(builder_, functions, std::move(source))) results.push_back({{builder_, id}});
  return results;
}

std::vector<Named> Scope::inline_call(const FunctionProto& function, const NodeProto& node,
                                      const std::vector<Named>& inputs) {
  const GraphProto& body = function.body;
  require(inputs.size() <= body.inputs.size() && node.outputs.size() <= body.outputs.size(),
          "the function has only {} inputs and {} outputs", body.inputs.size(), body.outputs.size());
  Scope scope = nested();
  if (!function.opsets.empty()) scope.opsets_ = &function.opsets;
  scope.call_attributes_.clear();
  for (const Attribute& attribute : function.defaults) scope.call_attributes_[attribute.name] = &attribute;
  for (const Attribute& attribute : node.attributes) {
    if (const Attribute* given = resolve(attribute)) scope.call_attributes_[attribute.name] = given;
  }
  for (std::size_t i = 0; i < body.inputs.size(); ++i) {
    scope.define(body.inputs[i].name, i < inputs.size() ? inputs[i] : Named{});
  }
  return scope.import(body);
}

}  // namespace ulna::onnx
