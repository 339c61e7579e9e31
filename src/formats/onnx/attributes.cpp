#include "formats/onnx/attributes.hpp"

namespace ulna::onnx {
namespace {

using Kind = Attribute::Kind;
using Public = ulna::Attribute;

Public public_attribute(const Attribute& attribute, TensorReader& tensors) {
  switch (attribute.kind) {
    case Kind::Int: return attribute.ints.back();
    case Kind::Float: return attribute.floats.back();
    case Kind::String: return std::string(attribute.strings.back());
    case Kind::Ints: return attribute.ints;
    case Kind::Floats: return attribute.floats;
    case Kind::Strings: return Public::Strings(attribute.strings.begin(), attribute.strings.end());
    default:
      if (attribute.tensor == nullptr) {
        unsupported("a custom operator cannot take the attribute {}. Give it numbers, strings or tensors",
                    quote(attribute.name));
      }
      return tensors.read(*attribute.tensor).clone();
  }
}

struct ToFile {
  Attribute operator()(std::int64_t number) const { return {.kind = Kind::Int, .ints = {number}}; }
  Attribute operator()(float number) const { return {.kind = Kind::Float, .floats = {number}}; }
  Attribute operator()(const std::string& text) const { return {.kind = Kind::String, .strings = {text}}; }
  Attribute operator()(const Public::Ints& numbers) const { return {.kind = Kind::Ints, .ints = numbers}; }
  Attribute operator()(const Public::Floats& numbers) const { return {.kind = Kind::Floats, .floats = numbers}; }
  Attribute operator()(const Public::Strings& texts) const {
    return {.kind = Kind::Strings, .strings = Names(texts.begin(), texts.end())};
  }
  Attribute operator()(const Tensor& tensor) const {
    require(static_cast<bool>(tensor), "an attribute holds no tensor");
    const auto proto = std::make_shared<TensorProto>();
    proto->type = data_type_for(tensor.dtype());
    proto->dims = tensor.shape();
    proto->raw = std::string_view(static_cast<const char*>(tensor.data()), tensor.byte_size());
    return {.kind = Kind::Tensor, .tensor = proto};
  }
};

}  // namespace

Attributes public_attributes(const Scope& scope, const NodeProto& node) {
  Attributes attributes;
  for (const Attribute& attribute : node.attributes) {
    if (const Attribute* given = scope.resolve(attribute))
      attributes.emplace(attribute.name, public_attribute(*given, scope.file().tensors));
  }
  return attributes;
}

Attribute file_attribute(std::string_view name, const ulna::Attribute& attribute) {
  Attribute result = std::visit(ToFile{}, attribute.value);
  result.name = name;
  return result;
}

}  // namespace ulna::onnx
