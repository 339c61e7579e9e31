// The .armnn schema, at run time. Layers, fields and enums are matched with Arm NN's API by their names.
#pragma once

#include <flatbuffers/reflection_generated.h>

#include <string_view>

#include "armnn_schema_generated.h"
#include "network/fields.hpp"

namespace ulna::compat {

namespace schema = armnn_schema;

/// The table or the enum that a field holds.
const reflection::Object& table_of(const reflection::Type& type);
const reflection::Enum& enum_of(const reflection::Type& type);
const reflection::Enum& enum_named(std::string_view name);

/// Null if there is none.
const reflection::EnumVal* value_named(const reflection::Enum& values, std::string_view name);

/// The field of a descriptor that is kept in `stored`.
const Field& field_for(const reflection::Field& stored, const std::vector<Field>& fields);

/// Between the two numberings. They throw for a type that the other side lacks.
schema::DataType stored_type_of(armnn::DataType type);
armnn::DataType type_of(schema::DataType stored);

}  // namespace ulna::compat
