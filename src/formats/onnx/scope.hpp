// Walks a graph's nodes and keeps track of its names, through sub-graphs and calls of functions.
#pragma once

#include <map>
#include <tuple>
#include <unordered_map>

#include "formats/onnx/expr.hpp"
#include "formats/onnx/tensors.hpp"
#include "ulna/custom.hpp"

namespace ulna::onnx {

class NodeReader;

/// A value under a name of the file.
struct Named {
  Expr value;
  /// The file's type, if it is one that `value` holds widened.
  DataType narrow = DataType::Undefined;
};

/// What all the graphs of one file share.
struct FileState {
  TensorReader tensors;
  const CustomOperators& custom_operators;
  /// By domain, name and overload.
  std::map<std::tuple<std::string_view, std::string_view, std::string_view>, const FunctionProto*> functions = {};
  /// Counts what is imported inside functions and sub-graphs, which a small file can repeat without end.
  Index nested_work = 0;
};

/// The main graph, a sub-graph, or one call of a function.
class Scope {
 public:
  Scope(FileState& file, Builder& builder, const Opsets& opsets) : file_(file), builder_(builder), opsets_(&opsets) {}

  FileState& file() const { return file_; }
  Builder& builder() const { return builder_; }
  /// Throws if the file does not import the domain.
  Index opset(std::string_view domain) const;
  /// Follows a reference to an attribute of the function's call. Null if the call does not give it.
  const Attribute* resolve(const Attribute& attribute) const;

  const std::unordered_map<std::string_view, Named>& names() const { return names_; }
  void define(std::string_view name, Named value) { names_[name] = value; }
  /// Throws if nothing has the name.
  const Named& find(std::string_view name) const;

  /// The same place in the file, for building another graph.
  Scope without_names(Builder& builder) const;
  /// One level deeper in the same graph, also without names.
  Scope nested() const;
  /// Imports initializers and nodes, once the inputs and the captures are defined. Returns the outputs.
  std::vector<Named> import(const GraphProto& graph);

  /// The types that a graph gives its tensors, by name.
  using Declared = std::unordered_map<std::string_view, const TypeProto*>;
  /// Imports one node, and throws if it cannot. Its inputs' and outputs' names are not looked up or defined.
  std::vector<Named> translate(const NodeProto& node, const std::vector<Named>& inputs, const Declared& declared = {});

 private:
  void import_initializer(const TensorProto& tensor, Index index);
  void import_node(const NodeProto& node, const Declared& declared);
  std::vector<Named> import_custom(const CustomOperator& functions, const NodeProto& node,
                                   const std::vector<Named>& inputs, const Declared& declared);
  std::vector<Named> inline_call(const FunctionProto& function, const NodeProto& node,
                                 const std::vector<Named>& inputs);
  void check_work() const;

  FileState& file_;
  Builder& builder_;
  const Opsets* opsets_;
  int depth_ = 0;
  std::unordered_map<std::string_view, Named> names_;
  std::map<std::string_view, const Attribute*> call_attributes_;
};

/// Throws Unsupported for a type that Ulna has no value for.
Element element_of(const TypeProto& type);

/// Such as "com.microsoft.Attention", or "Conv" in the default domain.
std::string qualified_name(std::string_view domain, std::string_view op);

}  // namespace ulna::onnx
