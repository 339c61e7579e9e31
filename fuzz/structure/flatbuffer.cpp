#include <flatbuffers/reflection.h>

#include <cstring>
#include <stdexcept>

#include "structure/tree.hpp"

namespace ulna::fuzz {
namespace {

using flatbuffers::uoffset_t;

/// Calls `use` with a zero of the scalar type.
void with_scalar(reflection::BaseType type, const auto& use) {
  switch (type) {
    case reflection::Byte: return use(std::int8_t{});
    case reflection::Short: return use(std::int16_t{});
    case reflection::UShort: return use(std::uint16_t{});
    case reflection::Int: return use(std::int32_t{});
    case reflection::UInt: return use(std::uint32_t{});
    case reflection::Long:
    case reflection::ULong: return use(std::int64_t{});
    case reflection::Float: return use(float{});
    case reflection::Double: return use(double{});
    default: return use(std::uint8_t{});
  }
}

void read_scalars(Field& field, const std::uint8_t* first, std::size_t count) {
  with_scalar(field.item_type(), [&]<class T>(T value) {
    for (std::size_t i = 0; i < count; ++i) {
      std::memcpy(&value, first + i * sizeof(T), sizeof(T));
      if constexpr (std::is_floating_point_v<T>) {
        field.reals.push_back(value);
      } else {
        field.integers.push_back(value);
      }
    }
  });
}

template <class T>
std::vector<T> scalars_of(const Field& field) {
  std::vector<T> values;
  for (const std::int64_t integer : field.integers) values.push_back(static_cast<T>(integer));
  for (const double real : field.reals) values.push_back(static_cast<T>(real));
  return values;
}

/// A union's tag is the field before it.
flatbuffers::voffset_t tag_offset(const Field& field) {
  return field.declared->offset() - sizeof(flatbuffers::voffset_t);
}

Table read_table(const reflection::Schema& schema, const reflection::Object& type, const flatbuffers::Table& stored);

void read_inner_table(const reflection::Schema& schema, const flatbuffers::Table& stored, Field& field) {
  int index = field.declared->type()->index();
  if (field.item_type() == reflection::Union) {
    const auto tag = stored.GetField<std::uint8_t>(tag_offset(field), 0);
    const reflection::EnumVal* member = schema.enums()->Get(index)->values()->LookupByKey(tag);
    if (tag == 0 || member == nullptr) return;
    index = member->union_type()->index();
  }
  const reflection::Object& type = *schema.objects()->Get(index);
  const flatbuffers::voffset_t offset = field.declared->offset();
  if (!type.is_struct()) {
    field.tables.push_back(read_table(schema, type, *stored.GetPointer<const flatbuffers::Table*>(offset)));
    return;
  }
  for (Field& member : field.tables.emplace_back(schema, type).fields)
    read_scalars(member, stored.GetAddressOf(offset) + member.declared->offset(), 1);
}

Table read_table(const reflection::Schema& schema, const reflection::Object& type, const flatbuffers::Table& stored) {
  Table table(schema, type);
  for (Field& field : table.fields) {
    const flatbuffers::voffset_t offset = field.declared->offset();
    if (!stored.CheckField(offset)) continue;
    const auto list = [&] { return stored.GetPointer<const flatbuffers::Vector<std::uint8_t>*>(offset); };
    if (field.kind() == Field::Kind::Text || field.kind() == Field::Kind::Bytes) {
      field.texts.emplace_back(list()->begin(), list()->end());
    } else if (field.kind() != Field::Kind::Table) {
      field.is_list() ? read_scalars(field, list()->Data(), list()->size())
                      : read_scalars(field, stored.GetAddressOf(offset), 1);
    } else if (field.is_list()) {
      for (const auto* item :
           *stored.GetPointer<const flatbuffers::Vector<flatbuffers::Offset<flatbuffers::Table>>*>(offset))
        field.tables.push_back(read_table(schema, *schema.objects()->Get(field.declared->type()->index()), *item));
    } else {
      read_inner_table(schema, stored, field);
    }
  }
  return table;
}

class Writer {
 public:
  std::string finish(const Table& root) {
    builder_.ForceDefaults(true);
    const flatbuffers::String* identifier = root.schema->file_ident();
    builder_.Finish(flatbuffers::Offset<void>(write(root)), identifier->size() > 0 ? identifier->c_str() : nullptr);
    return {reinterpret_cast<const char*>(builder_.GetBufferPointer()), builder_.GetSize()};
  }

 private:
  /// 0 for a field that lies inside its table.
  uoffset_t write_apart(const Field& field) {
    if (field.is_absent()) return 0;
    if (!field.texts.empty()) return builder_.CreateString(field.texts[0]).o;  // It serves as a list of bytes too.
    if (field.kind() == Field::Kind::Table) {
      if (!field.is_list()) return field.tables[0].type->is_struct() ? 0 : write(field.tables[0]);
      std::vector<flatbuffers::Offset<void>> items;
      for (const Table& item : field.tables) items.emplace_back(write(item));
      return builder_.CreateVector(items).o;
    }
    uoffset_t list = 0;
    if (field.is_list())
      with_scalar(field.item_type(), [&]<class T>(T) { list = builder_.CreateVector(scalars_of<T>(field)).o; });
    return list;
  }

  void write_struct(const Field& field) {
    const Table& inner = field.tables[0];
    std::vector<std::uint8_t> bytes(inner.type->bytesize());
    for (const Field& member : inner.fields) {
      with_scalar(member.item_type(), [&]<class T>(T) {
        if (!member.is_absent())
          std::memcpy(&bytes[member.declared->offset()], scalars_of<T>(member).data(), sizeof(T));
      });
    }
    builder_.Align(inner.type->minalign());
    builder_.PushBytes(bytes.data(), bytes.size());
    builder_.TrackField(field.declared->offset(), builder_.GetSize());
  }

  void write_union_tag(const reflection::Schema& schema, const Field& field) {
    for (const reflection::EnumVal* member : *schema.enums()->Get(field.declared->type()->index())->values()) {
      if (member->value() == 0 || schema.objects()->Get(member->union_type()->index()) != field.tables[0].type)
        continue;
      builder_.AddElement(tag_offset(field), static_cast<std::uint8_t>(member->value()));
      return;
    }
  }

  uoffset_t write(const Table& table) {
    std::vector<uoffset_t> apart;
    for (const Field& field : table.fields) apart.push_back(write_apart(field));
    const uoffset_t start = builder_.StartTable();
    for (std::size_t i = 0; i < apart.size(); ++i) {
      const Field& field = table.fields[i];
      if (field.is_absent()) continue;
      if (field.item_type() == reflection::Union) write_union_tag(*table.schema, field);
      if (apart[i] != 0) {
        builder_.AddOffset(field.declared->offset(), flatbuffers::Offset<void>(apart[i]));
      } else if (field.kind() == Field::Kind::Table) {
        write_struct(field);
      } else {
        with_scalar(field.item_type(),
                    [&]<class T>(T) { builder_.AddElement(field.declared->offset(), scalars_of<T>(field)[0]); });
      }
    }
    return builder_.EndTable(start);
  }

  flatbuffers::FlatBufferBuilder builder_;
};

}  // namespace

Table read_flatbuffer(const reflection::Schema& schema, std::span<const std::uint8_t> file) {
  if (!flatbuffers::Verify(schema, *schema.root_table(), file.data(), file.size()))
    throw std::invalid_argument("the offsets are not sound");
  return read_table(schema, *schema.root_table(), *flatbuffers::GetAnyRoot(file.data()));
}

std::string write_flatbuffer(const Table& root) { return Writer().finish(root); }

}  // namespace ulna::fuzz
