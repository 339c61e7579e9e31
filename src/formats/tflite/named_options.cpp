// FlexBuffers would otherwise need their library, to read numbers from strings. None is read so here.
#define FLATBUFFERS_LOCALE_INDEPENDENT 0

#include "formats/tflite/named_options.hpp"

#include <flatbuffers/flexbuffers.h>

namespace ulna::tflite {
namespace {

/// Far above any real operator's, and small enough that options which share their parts stay quick to read.
constexpr std::size_t kMostBytes = 1 << 13;

bool is_whole(const flexbuffers::Reference& value) { return value.IsIntOrUint() || value.IsBool(); }

/// Absent unless all are numbers, or all are strings.
template <class List>
std::optional<Attribute> list_in(File& file, const List& list) {
  file.spend(static_cast<Index>(list.size()));
  Attribute::Ints whole;
  Attribute::Floats numbers;
  Attribute::Strings texts;
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (is_whole(list[i])) whole.push_back(list[i].AsInt64());
    if (is_whole(list[i]) || list[i].IsFloat()) numbers.push_back(list[i].AsFloat());
    if (list[i].IsString()) texts.push_back(file.copy(list[i].AsString().str()));
  }
  if (whole.size() == list.size()) return whole;
  if (numbers.size() == list.size()) return numbers;
  if (texts.size() == list.size()) return texts;
  return {};
}

std::optional<Attribute> attribute_of(File& file, const flexbuffers::Reference& value) {
  if (is_whole(value)) return value.AsInt64();
  if (value.IsFloat()) return value.AsFloat();
  if (value.IsString()) return file.copy(value.AsString().str());
  if (value.IsTypedVector()) return list_in(file, value.AsTypedVector());
  if (value.IsFixedTypedVector()) return list_in(file, value.AsFixedTypedVector());
  if (value.IsUntypedVector()) return list_in(file, value.AsVector());
  return {};
}

/// Empty unless it holds numbers.
std::vector<double> numbers_of(const Attribute& attribute) {
  if (const auto* number = std::get_if<std::int64_t>(&attribute.value)) return {static_cast<double>(*number)};
  if (const auto* number = std::get_if<float>(&attribute.value)) return {*number};
  if (const auto* list = std::get_if<Attribute::Ints>(&attribute.value)) return {list->begin(), list->end()};
  if (const auto* list = std::get_if<Attribute::Floats>(&attribute.value)) return {list->begin(), list->end()};
  return {};
}

}  // namespace

std::optional<Attributes> read_named_options(File& file, const schema::Operator& op) {
  const std::span<const std::byte> stored = file.custom_options(op);
  if (stored.size() > kMostBytes) return {};
  // A copy is aligned, as the verifier wants.
  std::vector<std::uint8_t> bytes(stored.size());
  std::ranges::copy(stored, reinterpret_cast<std::byte*>(bytes.data()));
  std::vector<std::uint8_t> visited;
  if (!flexbuffers::VerifyBuffer(bytes.data(), bytes.size(), &visited) || !flexbuffers::GetRoot(bytes).IsMap())
    return {};
  // The verifier does not see to it that a key ends, or that there is a value for each.
  const flexbuffers::Map map = flexbuffers::GetRoot(bytes).AsMap();
  if (map.Keys().size() != map.size()) return {};
  const auto* end = reinterpret_cast<const char*>(bytes.data() + bytes.size());
  Attributes attributes;
  for (std::size_t i = 0; i < map.size(); ++i) {
    const char* key = map.Keys()[i].AsKey();
    file.spend(1);
    if (std::optional<Attribute> value = attribute_of(file, map.Values()[i]))
      attributes.insert_or_assign(file.copy({key, std::find(key, end, '\0')}), std::move(*value));
  }
  return attributes;
}

NamedOptions::NamedOptions(File& file, const schema::Operator& op) {
  const std::optional<Attributes> attributes = read_named_options(file, op);
  if (!attributes) fail("its options are damaged, or have more than {} bytes", kMostBytes);
  for (const auto& [name, attribute] : *attributes) numbers_[name] = numbers_of(attribute);
}

const std::vector<double>& NamedOptions::numbers(const std::string& name) const {
  require(has(name) && !numbers_.at(name).empty(), "its option {} is missing, or is no number", name);
  return numbers_.at(name);
}

float NamedOptions::real(const std::string& name) const { return static_cast<float>(numbers(name)[0]); }

Index NamedOptions::count(const std::string& name) const { return counts(name)[0]; }

std::vector<Index> NamedOptions::counts(const std::string& name) const {
  std::vector<Index> counts;
  for (const double number : numbers(name)) {
    require(number >= 0 && number <= 0x1p24, "its option {} holds {}", name, number);
    counts.push_back(static_cast<Index>(number));
  }
  return counts;
}

}  // namespace ulna::tflite
