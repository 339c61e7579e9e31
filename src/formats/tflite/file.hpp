// A verified .tflite file. The verifier vouches for the FlatBuffer's offsets; the numbers in it are checked here.
#pragma once

#include <tflite_schema_generated.h>

#include <map>
#include <string>
#include <vector>

#include "core/bytes.hpp"
#include "graph/model.hpp"
#include "ulna/custom.hpp"

namespace ulna::tflite {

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

/// The file, and what the imports of all its sub-graphs share.
class File {
 public:
  File(const SharedBytes& bytes, ModelData& model);

  const schema::Model& root() const { return *root_; }
  const schema::SubGraph& subgraph(Index index) const { return item(root_->subgraphs(), index, "sub-graph"); }
  /// A custom operator's own name, or the builtin's.
  std::string operator_name(const schema::Operator& op) const;
  bool is_custom(const schema::Operator& op) const { return code_of(op) == schema::BuiltinOperator::CUSTOM; }
  int version_of(const schema::Operator& op) const { return stored_code(op).version(); }

  std::span<const std::byte> buffer(Index index) const;
  std::span<const std::byte> custom_options(const schema::Operator& op) const;
  /// Bytes of the file as a tensor, which keeps the file alive.
  Tensor view(DType dtype, const Shape& shape, std::span<const std::byte> bytes) const;

  /// Counts work against a limit in proportion to the file's size. Parts of a FlatBuffer can be shared, and sub-graphs
  /// called from many places, so a small file could otherwise keep the importer busy for ever.
  void spend(Index work);
  /// Copies text, and spends its length.
  std::string copy(std::string_view text);

  /// The index in ModelData::variables of the variable with this key, which is added if it is new.
  int variable(const std::string& key, const Variable& if_new);
  Index variable_count() const { return std::ssize(model_.variables); }

  /// The caller's.
  CustomOperators custom_operators;
  /// The rank last assigned to each resource variable: a read need not declare one.
  std::map<int, int> variable_ranks;
  /// Constants that had to be unpacked, so that every entry shares them.
  std::map<const schema::Tensor*, Tensor> unpacked;

 private:
  const schema::OperatorCode& stored_code(const schema::Operator& op) const;
  schema::BuiltinOperator code_of(const schema::Operator& op) const;
  std::span<const std::byte> past_the_flatbuffer(std::uint64_t offset, std::uint64_t size) const;

  SharedBytes bytes_;
  ModelData& model_;
  const schema::Model* root_ = nullptr;
  Index work_left_ = 0;
  std::map<std::string, int> variables_;
};

}  // namespace ulna::tflite
