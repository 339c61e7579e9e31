// A verified .tflite file. The verifier vouches for the FlatBuffer's offsets; the numbers in it are checked here.
#pragma once

#include <tflite_schema_generated.h>

#include <map>
#include <string>
#include <vector>

#include "formats/flatbuffer.hpp"
#include "graph/model.hpp"
#include "ulna/custom.hpp"

namespace ulna::tflite {

using flat::ints_of;
using flat::item;
using flat::length_of;
using flat::number_at;
using flat::text_of;

/// The verifier lets an enum hold any number.
template <class Enum>
Enum known(Enum value, std::string_view name) {
  require(value >= Enum::MIN && value <= Enum::MAX, "its {} is number {}", name, static_cast<int>(value));
  return value;
}

/// The file, and what the imports of all its sub-graphs share.
class File : public flat::File {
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

  /// The index in ModelData::variables of the variable with this key, which is added if it is new.
  int variable(const std::string& key, const Variable& if_new);
  Index variable_count() const { return std::ssize(model_.variables); }

  /// The caller's.
  CustomOperators custom_operators;
  /// The rank last assigned to each resource variable: a read need not declare one.
  std::map<int, int> variable_ranks;
  /// Sparse constants made dense, so that every entry shares them.
  std::map<const schema::Tensor*, Tensor> densified;
  /// Buffers of numbers narrower than a byte, widened. Each signature has tensors of its own on the same buffers.
  std::map<std::pair<Index, schema::TensorType>, Tensor> widened;

 private:
  const schema::OperatorCode& stored_code(const schema::Operator& op) const;
  schema::BuiltinOperator code_of(const schema::Operator& op) const;
  std::span<const std::byte> past_the_flatbuffer(std::uint64_t offset, std::uint64_t size) const;

  ModelData& model_;
  const schema::Model* root_ = nullptr;
  std::map<std::string, int> variables_;
};

}  // namespace ulna::tflite
