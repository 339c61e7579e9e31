// From the struct in which LiteRT keeps a builtin operator's attributes, back to the table that a file has.
#pragma once

#include "piece.hpp"
#include "tflite_schema_generated.h"

namespace ulna::delegate {

namespace schema = tflite::schema;

struct OptionsTable {
  schema::BuiltinOptions type = schema::BuiltinOptions::NONE;
  flatbuffers::Offset<void> table = {};
};

/// Throws Error for a struct that is not known here.
OptionsTable write_options(flatbuffers::FlatBufferBuilder& builder, const Node& node);

}  // namespace ulna::delegate
