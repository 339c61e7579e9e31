#include "formats/onnx/wire.hpp"

#include <bit>
#include <cstring>
#include <protozero/pbf_reader.hpp>
#include <utility>

namespace ulna::onnx {
namespace {

void expect(bool is_right) {
  if (!is_right) damaged("a field has the wrong encoding");
}

float from_bits(Index bits) { return std::bit_cast<float>(static_cast<std::uint32_t>(bits)); }

/// protozero cuts a length to 32 bits, and in a 32-bit process takes one of 2^31 or more for a negative one.
std::string_view read_payload(protozero::pbf_reader& reader) {
  const char* at = reader.data().data();
  const char* end = at + reader.length();
  const std::uint64_t size = protozero::decode_varint(&at, end);
  if (std::cmp_greater(size, end - at)) throw protozero::end_of_buffer_exception();
  require(std::in_range<protozero::pbf_length_type>(size),
          "the ONNX file holds a graph of over 4 GiB. Save the model with external data");
  const protozero::data_view view = reader.get_view();
  return {view.data(), view.size()};
}

Field read_field(protozero::pbf_reader& reader) {
  Field field = {.number = reader.tag(), .wire = static_cast<Wire>(reader.wire_type())};
  switch (field.wire) {
    case Wire::Varint: field.bits = reader.get_int64(); break;
    case Wire::Fixed32: field.bits = reader.get_fixed32(); break;
    case Wire::Fixed64: field.bits = reader.get_sfixed64(); break;
    case Wire::Length: field.payload = read_payload(reader); break;
  }
  return field;
}

}  // namespace

void damaged(std::string_view cause) {
  fail("the ONNX file is cut or damaged: {}. Export or download it again", cause);
}

Index Field::integer() const {
  expect(wire == Wire::Varint);
  return bits;
}

float Field::real() const {
  expect(wire == Wire::Fixed32);
  return from_bits(bits);
}

std::string_view Field::bytes() const {
  expect(wire == Wire::Length);
  return payload;
}

void Field::append_to(std::vector<Index>& values, Wire entry) const {
  if (wire != Wire::Length) {
    expect(wire == entry);
    return values.push_back(bits);
  }
  const char* end = payload.data() + payload.size();
  const std::size_t width = entry == Wire::Fixed32 ? 4 : 8;
  expect(entry == Wire::Varint || payload.size() % width == 0);
  for (const char* at = payload.data(); at != end;) {
    Index& value = values.emplace_back();
    if (entry == Wire::Varint) {
      value = static_cast<Index>(protozero::decode_varint(&at, end));
    } else {
      std::memcpy(&value, std::exchange(at, at + width), width);
    }
  }
}

void Field::append_to(std::vector<float>& values) const {
  std::vector<Index> all_bits;
  append_to(all_bits, Wire::Fixed32);
  for (const Index entry : all_bits) values.push_back(from_bits(entry));
}

void for_each_field(std::string_view message, FunctionRef<void(const Field&)> visit) {
  try {
    for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) visit(read_field(reader));
  } catch (const protozero::end_of_buffer_exception&) {
    damaged("a field runs past the end");
  } catch (const protozero::exception&) {
    damaged("a field cannot be decoded");
  }
}

void for_each_field(const Parts& message, FunctionRef<void(const Field&)> visit) {
  for (const std::string_view part : message) for_each_field(part, visit);
}

Parts parts_of(const Parts& outer, std::uint32_t number) {
  Parts parts;
  for_each_field(outer, [&](const Field& f) {
    if (f.number == number) parts.push_back(f.bytes());
  });
  return parts;
}

}  // namespace ulna::onnx
