#include "structure/tree.hpp"

#include <algorithm>

#include "armnn_schema_bfbs_generated.h"
#include "onnx_bfbs_generated.h"
#include "tflite_schema_bfbs_generated.h"

namespace ulna::fuzz {
namespace {

const reflection::Schema& onnx_schema() { return *reflection::GetSchema(onnx::ModelBinarySchema::data()); }

}  // namespace

Table::Table(const reflection::Schema& of_schema, const reflection::Object& of_type)
    : schema(&of_schema), type(&of_type) {
  for (const reflection::Field* field : *type->fields()) {
    if (!field->deprecated() && field->type()->base_type() != reflection::UType) fields.push_back({field});
  }
  std::ranges::sort(fields, {}, [](const Field& field) { return field.declared->id(); });
}

std::string_view Table::name() const {
  const std::string_view qualified = type->name()->string_view();
  return qualified.substr(qualified.rfind('.') + 1);
}

Field& Table::operator[](std::string_view field_name) { return *std::ranges::find(fields, field_name, &Field::name); }

reflection::BaseType Field::item_type() const {
  const reflection::Type& type = *declared->type();
  return type.base_type() == reflection::Vector ? type.element() : type.base_type();
}

Field::Kind Field::kind() const {
  switch (item_type()) {
    case reflection::Float:
    case reflection::Double: return Kind::Real;
    case reflection::String: return Kind::Text;
    case reflection::Obj:
    case reflection::Union: return Kind::Table;
    case reflection::UByte: return declared->type()->base_type() == reflection::Vector ? Kind::Bytes : Kind::Integer;
    default: return Kind::Integer;
  }
}

std::optional<Table> read_model(std::span<const std::uint8_t> file) try {
  const std::string_view text(reinterpret_cast<const char*>(file.data()), file.size());
  if (text.size() < 8) return {};
  if (text.substr(4, 4) == "TFL3")
    return read_flatbuffer(*reflection::GetSchema(tflite::schema::ModelBinarySchema::data()), file);
  if (text[0] == '\b' && text[1] != 0) return read_protobuf(onnx_schema(), *onnx_schema().root_table(), text);
  return read_flatbuffer(*reflection::GetSchema(armnn_schema::SerializedGraphBinarySchema::data()), file);
} catch (const std::exception&) {
  return {};
}

std::string write_model(const Table& model) {
  return model.schema == &onnx_schema() ? write_protobuf(model) : write_flatbuffer(model);
}

}  // namespace ulna::fuzz
