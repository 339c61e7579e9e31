#pragma once

#include <vector>

#include "formats/compose/composer.hpp"
#include "formats/tflite/file.hpp"

namespace ulna::tflite {

using compose::Composer;
using compose::kToTheEnd;
using compose::kToTheStart;
using compose::Values;

/// One import of one sub-graph into a builder's graph: which value each of its tensors has.
class Scope {
 public:
  /// Refuses a sub-graph that is among its own callers, or nested too deeply.
  Scope(File& file, Index subgraph, Builder& builder, const Scope* caller = nullptr);

  File& file() const { return file_; }
  Builder& builder() const { return builder_; }
  const schema::SubGraph& subgraph() const { return subgraph_; }
  const schema::Tensor& tensor(Index index) const { return item(subgraph_.tensors(), index, "tensor"); }
  /// Such as `tensor 7 "conv/weights"`.
  std::string describe_tensor(Index index) const;
  Element element(Index index) const;

  void bind(Index index, ValueId value);
  /// Imports the operators, in order.
  void run();
  /// Binds the sub-graph's inputs, runs it and gives its outputs.
  Values call(const Values& arguments);

  /// Loads a constant on first use, and reads a variable tensor every time.
  ValueId value(Index index);
  /// kNoValue for a variable tensor, or one that nothing has used.
  ValueId bound_value(Index index) const { return values_[index]; }
  /// Gives a variable tensor its next value. Does nothing to another tensor.
  void write_state(Index index, ValueId value);

 private:
  bool is_state(Index index) const { return tensor(index).is_variable() && values_[index] == kNoValue; }
  int state_variable(Index index);
  ValueId load(Index index);
  void import_operator(Index position, const schema::Operator& op);
  Values convert(const std::string& name, const schema::Operator& op, const Values& inputs);

  File& file_;
  Builder& builder_;
  const Scope* caller_;
  Index index_;
  const schema::SubGraph& subgraph_;
  Values values_;
};

}  // namespace ulna::tflite
