// A model file of any format as a tree that can be edited, and written again with sound offsets and lengths.
#pragma once

#include <flatbuffers/reflection_generated.h>

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ulna::fuzz {

struct Field;

struct Table {
  Table(const reflection::Schema& of_schema, const reflection::Object& of_type);

  std::string_view name() const;
  /// It must have one of that name.
  Field& operator[](std::string_view field_name);

  const reflection::Schema* schema;
  const reflection::Object* type;
  /// One for each of the type's, in the order in which they are declared. A union's tag has none.
  std::vector<Field> fields;
};

/// Its kind says which of the lists it uses. An absent field has an empty list, and one that is no list has one item.
struct Field {
  enum class Kind : std::uint8_t { Integer, Real, Text, Bytes, Table };

  std::string_view name() const { return declared->name()->string_view(); }
  reflection::BaseType item_type() const;
  Kind kind() const;
  bool is_list() const { return declared->type()->base_type() == reflection::Vector && kind() != Kind::Bytes; }
  bool is_absent() const { return integers.empty() && reals.empty() && texts.empty() && tables.empty(); }

  const reflection::Field* declared;
  std::vector<std::int64_t> integers = {};
  std::vector<double> reals = {};
  /// For text and for bytes.
  std::vector<std::string> texts = {};
  std::vector<Table> tables = {};
};

/// Nothing unless the file is well-formed.
std::optional<Table> read_model(std::span<const std::uint8_t> file);
std::string write_model(const Table& model);

// The two encodings. A reader throws if the bytes are not well-formed.
Table read_flatbuffer(const reflection::Schema& schema, std::span<const std::uint8_t> file);
std::string write_flatbuffer(const Table& root);
Table read_protobuf(const reflection::Schema& schema, const reflection::Object& type, std::string_view message);
std::string write_protobuf(const Table& table);

}  // namespace ulna::fuzz
