// FlexBuffers would otherwise need their library, to read numbers from strings. No option here is one.
#define FLATBUFFERS_LOCALE_INDEPENDENT 0

#include "formats/tflite/named_options.hpp"

#include <flatbuffers/flexbuffers.h>

namespace ulna::tflite {
namespace {

/// Far above any real operator's, and small enough that options which share their parts stay quick to read.
constexpr std::size_t kMostBytes = 1 << 13;

bool is_number(const flexbuffers::Reference& value) { return value.IsNumeric() || value.IsBool(); }

double number_of(const flexbuffers::Reference& value) { return value.IsBool() ? value.AsBool() : value.AsDouble(); }

/// Empty unless all are numbers.
template <class List>
std::vector<double> numbers_in(const List& list) {
  std::vector<double> numbers;
  for (std::size_t i = 0; i < list.size(); ++i) {
    if (!is_number(list[i])) return {};
    numbers.push_back(number_of(list[i]));
  }
  return numbers;
}

std::vector<double> numbers_of(const flexbuffers::Reference& value) {
  if (is_number(value)) return {number_of(value)};
  return value.IsTypedVector() ? numbers_in(value.AsTypedVector()) : numbers_in(value.AsVector());
}

}  // namespace

NamedOptions::NamedOptions(File& file, const schema::Operator& op) {
  const std::span<const std::byte> stored = file.custom_options(op);
  require(stored.size() <= kMostBytes, "its options have {} bytes, so they are taken to be damaged", stored.size());
  // A copy is aligned, as the verifier wants.
  std::vector<std::uint8_t> bytes(stored.size());
  std::ranges::copy(stored, reinterpret_cast<std::byte*>(bytes.data()));
  std::vector<std::uint8_t> visited;
  require(flexbuffers::VerifyBuffer(bytes.data(), bytes.size(), &visited) && flexbuffers::GetRoot(bytes).IsMap(),
          "its options are damaged");
  // The verifier does not see to it that a key ends, or that there is a value for each.
  const flexbuffers::Map map = flexbuffers::GetRoot(bytes).AsMap();
  require(map.Keys().size() == map.size(), "its options are damaged");
  const auto* end = reinterpret_cast<const char*>(bytes.data() + bytes.size());
  for (std::size_t i = 0; i < map.size(); ++i) {
    const char* key = map.Keys()[i].AsKey();
    std::vector<double> numbers = numbers_of(map.Values()[i]);
    file.spend(1 + std::ssize(numbers));
    numbers_[file.copy({key, std::find(key, end, '\0')})] = std::move(numbers);
  }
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
