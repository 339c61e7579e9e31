// What the formats that are FlatBuffers share.
#pragma once

#include <flatbuffers/flatbuffers.h>

#include <string>
#include <string_view>

#include "core/bytes.hpp"
#include "core/tensor_type.hpp"

namespace ulna::flat {

template <class T>
Index length_of(const flatbuffers::Vector<T>* list) {
  return list != nullptr ? list->size() : 0;
}

template <class T>
const T& item(const flatbuffers::Vector<flatbuffers::Offset<T>>* list, Index index, std::string_view what) {
  require(index >= 0 && index < length_of(list), "the file is damaged: it refers to {} {}, but has {}", what, index,
          length_of(list));
  return *list->Get(index);
}

/// Files do not always align a list of 8-byte numbers.
template <class T>
Index number_at(const flatbuffers::Vector<T>& list, Index index) {
  return load_element<T>(list.Data(), index);
}

/// A short list, such as a shape.
template <class T>
Ints ints_of(const flatbuffers::Vector<T>* list) {
  Ints values;
  for (Index i = 0; i < length_of(list); ++i) values.push_back(number_at(*list, i));
  require(is_known(values), "the file is damaged: a list of sizes holds a number that is out of range");
  return values;
}

inline std::string_view text_of(const flatbuffers::String* text) {
  return text != nullptr ? std::string_view(text->c_str(), text->size()) : std::string_view();
}

/// The table, or for null one whose fields all have their defaults.
template <class Table>
const Table& or_defaults(const Table* table) {
  // A list of fields with nothing in it, then a table that points back to it.
  alignas(4) static constexpr std::uint8_t kEmpty[] = {4, 0, 4, 0, 4, 0, 0, 0};
  return table != nullptr ? *table : *reinterpret_cast<const Table*>(&kEmpty[4]);
}

/// A file's bytes, and the work that importing them may still take.
class File {
 public:
  explicit File(const SharedBytes& bytes)
      : bytes_(bytes), work_left_(16 * std::ssize(bytes.bytes) + (Index{1} << 22)) {}

  const SharedBytes& bytes() const { return bytes_; }

  /// Whether the FlatBuffer's offsets are sound, by a generated Verify...Buffer function.
  bool passes(bool (*verify)(flatbuffers::Verifier&)) const {
    // A file may be larger than a FlatBuffer can be: weights then follow it.
    const std::size_t size = std::min<std::size_t>(bytes_.bytes.size(), FLATBUFFERS_MAX_BUFFER_SIZE - 1);
    flatbuffers::Verifier::Options options;
    options.max_tables = std::max<std::size_t>(options.max_tables, size / 8);
    flatbuffers::Verifier verifier(reinterpret_cast<const std::uint8_t*>(bytes_.bytes.data()), size, options);
    return verify(verifier);
  }

  /// Bytes of the file as a tensor, which keeps the file alive.
  Tensor view(DType dtype, const Shape& shape, std::span<const std::byte> bytes) const {
    const Index needed = element_count(shape) * width_of(dtype);
    require(std::ssize(bytes) >= needed, "it has {} bytes of data, but {} {} needs {}", bytes.size(), dtype, shape,
            needed);
    return Tensor::view(dtype, shape.to_vector(), const_cast<std::byte*>(bytes.data()), bytes_.owner);
  }

  /// Counts work against a limit in proportion to the file's size. Parts of a FlatBuffer can be shared, and sub-graphs
  /// called from many places, so a small file could otherwise keep the importer busy for ever.
  void spend(Index work) {
    work_left_ -= work;
    if (work_left_ < 0) unsupported("the file's graphs expand to far more than its size, so it is taken to be damaged");
  }

  /// Copies text, and spends its length.
  std::string copy(std::string_view text) {
    spend(std::ssize(text));
    return std::string(text);
  }

 private:
  SharedBytes bytes_;
  Index work_left_;
};

}  // namespace ulna::flat
