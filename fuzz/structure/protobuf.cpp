#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>
#include <stdexcept>

#include "structure/tree.hpp"

namespace ulna::fuzz {
namespace {

using protozero::pbf_wire_type;

std::uint32_t tag_of(const Field& field) {
  return std::stoul(field.declared->attributes()->LookupByKey("tag")->value()->str());
}

void read_item(const Table& owner, Field& field, protozero::pbf_reader& reader) {
  const Field::Kind kind = field.kind();
  const bool is_float = field.item_type() == reflection::Float;
  const bool has_length = reader.wire_type() == pbf_wire_type::length_delimited;
  const auto append = [](auto& list, const auto& range) { list.insert(list.end(), range.begin(), range.end()); };
  if (kind == Field::Kind::Integer && reader.wire_type() == pbf_wire_type::varint) {
    field.integers.push_back(reader.get_int64());
  } else if (is_float && reader.wire_type() == pbf_wire_type::fixed32) {
    field.reals.push_back(reader.get_float());
  } else if (!has_length) {
    throw std::invalid_argument("a field has the wrong type");
  } else if (kind == Field::Kind::Integer) {
    append(field.integers, reader.get_packed_int64());
  } else if (kind == Field::Kind::Real) {
    is_float ? append(field.reals, reader.get_packed_float()) : append(field.reals, reader.get_packed_double());
  } else if (kind == Field::Kind::Table) {
    const protozero::data_view message = reader.get_view();
    const reflection::Object& type = *owner.schema->objects()->Get(field.declared->type()->index());
    field.tables.push_back(read_protobuf(*owner.schema, type, {message.data(), message.size()}));
  } else {
    field.texts.push_back(reader.get_string());
  }
}

}  // namespace

Table read_protobuf(const reflection::Schema& schema, const reflection::Object& type, std::string_view message) {
  Table table(schema, type);
  for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) {
    const auto field = std::ranges::find(table.fields, reader.tag(), tag_of);
    field != table.fields.end() ? read_item(table, *field, reader) : reader.skip();
  }
  return table;
}

std::string write_protobuf(const Table& table) {
  std::string message;
  protozero::pbf_writer writer(message);
  for (const Field& field : table.fields) {
    if (field.is_absent()) continue;
    const std::uint32_t tag = tag_of(field);
    for (const std::int64_t integer : field.integers) writer.add_int64(tag, integer);
    for (const double real : field.reals)
      field.item_type() == reflection::Float ? writer.add_float(tag, static_cast<float>(real))
                                             : writer.add_double(tag, real);
    for (const std::string& text : field.texts) writer.add_string(tag, text);
    for (const Table& inner : field.tables) writer.add_message(tag, write_protobuf(inner));
  }
  return message;
}

}  // namespace ulna::fuzz
