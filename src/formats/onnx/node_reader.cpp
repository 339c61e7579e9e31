#include "formats/onnx/node_reader.hpp"

#include "formats/onnx/operators.hpp"

namespace ulna::onnx {
namespace {

[[noreturn]] void refuse_attribute(std::string_view name) {
  unsupported("the attribute {} is not supported. Export the model without it", quote(name));
}

}  // namespace

NodeReader::NodeReader(Scope& scope, const NodeProto& proto, std::vector<Named> inputs)
    : scope_(scope), proto_(proto), inputs_(std::move(inputs)), asked_(proto.attributes.size()) {}

std::vector<Named> NodeReader::translate(const Operator& op) {
  for (int i = 0; i < op.inputs.required; ++i) require(bool((*this)[i]), "input {} is missing", i);
  for (int i = op.inputs.most; i < input_count(); ++i) refuse_input(i, std::to_string(i));
  const bool widens = op.precision == Precision::Float32 && (*this)[0];
  const DType given = widens ? (*this)[0].dtype() : DType::Float32;
  if (widens) {
    for (Named& input : inputs_) input.value = widened(input.value);
  }
  const Exprs outputs = op.import(*this).values;
  ignore({"consumed_inputs"});
  for (std::size_t i = 0; i < asked_.size(); ++i) {
    const Attribute& unread = proto_.attributes[i];
    if (!asked_[i] && scope_.resolve(unread) != nullptr) refuse_attribute(unread.name);
  }
  std::vector<Named> results;
  for (const Expr& y : outputs) {
    results.push_back({widens && y && is_float(given) && y.dtype() == DType::Float32 ? cast(y, given) : y});
  }
  if (is_narrow(output_type_)) results.at(0).narrow = output_type_;
  return results;
}

Exprs NodeReader::inputs(int first) const {
  Exprs values;
  for (int i = first; i < input_count(); ++i) values.push_back((*this)[i]);
  return values;
}

DataType NodeReader::data_type(int input) const {
  const DType dtype = (*this)[input].dtype();
  return is_narrow(inputs_[input].narrow) ? inputs_[input].narrow : data_type_for(dtype);
}

void NodeReader::refuse_input(int input, std::string_view name) const {
  if ((*this)[input]) unsupported("the input {} is not supported. Export the model without it", name);
}

int NodeReader::output_count() const {
  int count = static_cast<int>(proto_.outputs.size());
  while (count > 0 && !wants(count - 1)) --count;
  return count;
}

const Attribute* NodeReader::attribute(std::string_view name) {
  for (std::size_t i = 0; i < asked_.size(); ++i) {
    if (proto_.attributes[i].name != name) continue;
    asked_[i] = true;
    return scope_.resolve(proto_.attributes[i]);
  }
  return nullptr;
}

const Attribute* NodeReader::attribute(std::string_view name, Attribute::Kind kind, bool required) {
  const Attribute* found = attribute(name);
  require(found != nullptr || !required, "the attribute {} is missing", name);
  require(found == nullptr || found->kind == kind, "the attribute {} has the wrong type", name);
  return found;
}

void NodeReader::ignore(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) attribute(name);
}

void NodeReader::refuse_flag(std::string_view name) {
  if (flag(name)) refuse_attribute(name);
}

Index NodeReader::integer(std::string_view name, std::optional<Index> otherwise) {
  const Attribute* found = attribute(name, Attribute::Kind::Int, !otherwise);
  return found != nullptr ? found->ints.back() : *otherwise;
}

Index NodeReader::count(std::string_view name, std::optional<Index> otherwise) {
  const Index number = integer(name, otherwise);
  require(number >= 1 && number <= kMaxElements, "the attribute {} is {}, which is out of range", name, number);
  return number;
}

float NodeReader::real(std::string_view name, std::optional<float> otherwise) {
  const Attribute* found = attribute(name, Attribute::Kind::Float, !otherwise);
  return found != nullptr ? found->floats.back() : *otherwise;
}

std::string_view NodeReader::text(std::string_view name, std::optional<std::string_view> otherwise) {
  const Attribute* found = attribute(name, Attribute::Kind::String, !otherwise);
  return found != nullptr ? found->strings.back() : *otherwise;
}

DataType NodeReader::type(std::string_view name, std::optional<DataType> otherwise) {
  const Index number = integer(name, otherwise ? std::optional<Index>(0) : std::nullopt);
  return number == 0 && otherwise ? *otherwise : static_cast<DataType>(std::clamp<Index>(number, -1, 1 << 16));
}

const GraphProto& NodeReader::graph(std::string_view name) {
  const Attribute* found = attribute(name, Attribute::Kind::Graph, true);
  require(found->graph != nullptr, "the attribute {} holds no graph", name);
  return *found->graph;
}

Tensor NodeReader::tensor(std::string_view name) {
  const Attribute* found = attribute(name);
  if (found == nullptr) return {};
  require(found->tensor != nullptr, "the attribute {} holds no tensor", name);
  return scope_.file().tensors.read(*found->tensor);
}

std::vector<Index> NodeReader::integers(std::string_view name) {
  const Attribute* found = attribute(name, Attribute::Kind::Ints, false);
  return found != nullptr ? found->ints : std::vector<Index>();
}

std::vector<float> NodeReader::reals(std::string_view name) {
  const Attribute* found = attribute(name, Attribute::Kind::Floats, false);
  return found != nullptr ? found->floats : std::vector<float>();
}

Names NodeReader::texts(std::string_view name) {
  const Attribute* found = attribute(name, Attribute::Kind::Strings, false);
  return found != nullptr ? found->strings : Names();
}

Expr NodeReader::floats(const std::vector<float>& values) const {
  return constant(
      tensor_of_reals(DType::Float32, {std::ssize(values)}, std::vector<double>(values.begin(), values.end())));
}

Expr NodeReader::moved_to_input(std::string_view name, int input, Index since) {
  return opset() < since && has(name) ? ints(integers(name)) : (*this)[input];
}

}  // namespace ulna::onnx
