#include "file/schema.hpp"

#include <strings.h>

#include <algorithm>

#include "armnn_schema_bfbs_generated.h"
#include "basics/text.hpp"

namespace ulna::compat {
namespace {

const reflection::Schema& whole_schema() {
  // The generated array is not aligned.
  using Stored = schema::SerializedGraphBinarySchema;
  static const auto* const bytes = new std::vector<std::uint8_t>(Stored::data(), Stored::data() + Stored::size());
  return *reflection::GetSchema(bytes->data());
}

using TypePair = std::pair<armnn::DataType, schema::DataType>;
#define SAME(Name) {armnn::DataType::Name, schema::DataType::Name}
constexpr TypePair kTypes[] = {SAME(Float16),  SAME(Float32),         SAME(Signed32),       SAME(Signed64),
                               SAME(Boolean),  SAME(QAsymmU8),        SAME(QAsymmS8),       SAME(QSymmS8),
                               SAME(QSymmS16), SAME(QuantisedAsymm8), SAME(QuantisedSymm16)};
#undef SAME

}  // namespace

const reflection::Object& table_of(const reflection::Type& type) {
  return *whole_schema().objects()->Get(type.index());
}

const reflection::Enum& enum_of(const reflection::Type& type) { return *whole_schema().enums()->Get(type.index()); }

const reflection::Enum& enum_named(std::string_view name) {
  return *whole_schema().enums()->LookupByKey(std::string("ulna.armnn_schema.").append(name).c_str());
}

const reflection::EnumVal* value_named(const reflection::Enum& values, std::string_view name) {
  for (const reflection::EnumVal* value : *values.values()) {
    if (value->name()->string_view() == name) return value;
  }
  return nullptr;
}

const Field& field_for(const reflection::Field& stored, const std::vector<Field>& fields) {
  const char* name = stored.name()->c_str() + (stored.name()->string_view().starts_with("m_") ? 2 : 0);
  for (const Field& field : fields) {
    if (strcasecmp(field.stored_name, name) == 0) return field;
  }
  fail<armnn::UnimplementedException>("no descriptor has the .armnn file's field ", name);
}

schema::DataType stored_type_of(armnn::DataType type) {
  const auto* found = std::ranges::find(kTypes, type, &TypePair::first);
  if (found == std::end(kTypes)) {
    fail("Ulna has no tensors of ", GetDataTypeName(type),
         " in Arm NN's networks. Use Float32, with m_ReduceFp32ToBf16");
  }
  return found->second;
}

armnn::DataType type_of(schema::DataType stored) {
  const auto* found = std::ranges::find(kTypes, stored, &TypePair::second);
  if (found == std::end(kTypes)) fail("a tensor has the unknown type ", static_cast<int>(stored));
  return found->first;
}

}  // namespace ulna::compat
