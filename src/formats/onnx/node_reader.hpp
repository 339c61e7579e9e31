#pragma once

#include "formats/onnx/scope.hpp"

namespace ulna::onnx {

struct Operator;

/// What an operator's function sees of its node. An attribute that the function never asks for makes the node
/// unsupported, so that none is ignored by accident.
class NodeReader {
 public:
  NodeReader(Scope& scope, const NodeProto& proto, std::vector<Named> inputs);

  /// Runs the operator's function.
  std::vector<Named> translate(const Operator& op);

  Scope& scope() const { return scope_; }
  Builder& builder() const { return scope_.builder(); }
  /// The version of the node's own domain.
  Index opset() const { return scope_.opset(proto_.domain); }

  int input_count() const { return static_cast<int>(inputs_.size()); }
  /// Converts to false if it is left out.
  Expr operator[](int input) const { return input < input_count() ? inputs_[input].value : Expr(); }
  /// Those from `first` on.
  Exprs inputs(int first = 0) const;
  /// An input's type as the file has it, which may be a narrow one.
  DataType data_type(int input) const;
  /// Throws Unsupported if the node has that input.
  void refuse_input(int input, std::string_view name) const;

  int listed_output_count() const { return static_cast<int>(proto_.outputs.size()); }
  /// Up to the last that has a name.
  int output_count() const;
  bool wants(int output) const { return output < std::ssize(proto_.outputs) && !proto_.outputs[output].empty(); }
  /// Says that output 0 is of this type in the file, which matters if it is narrow.
  void declare_output(DataType type) { output_type_ = type; }
  /// For an operator that only moves elements: output 0 has input 0's type.
  void keep_type() { declare_output(data_type(0)); }

  /// Null if the node does not have it.
  const Attribute* attribute(std::string_view name);
  bool has(std::string_view name) { return attribute(name) != nullptr; }
  /// For attributes that do not change the result of inference.
  void ignore(std::initializer_list<std::string_view> names);
  /// Throws Unsupported if the flag is set.
  void refuse_flag(std::string_view name);

  /// Without a default, a missing attribute throws.
  Index integer(std::string_view name, std::optional<Index> otherwise = {});
  bool flag(std::string_view name, bool otherwise = false) { return integer(name, otherwise ? 1 : 0) != 0; }
  /// Of groups or heads. Throws if it is below 1.
  Index count(std::string_view name, std::optional<Index> otherwise = {});
  float real(std::string_view name, std::optional<float> otherwise = {});
  std::optional<float> optional_real(std::string_view name) {
    return has(name) ? std::optional(real(name)) : std::nullopt;
  }
  std::string_view text(std::string_view name, std::optional<std::string_view> otherwise = {});
  DataType type(std::string_view name, std::optional<DataType> otherwise = {});
  const GraphProto& graph(std::string_view name);
  /// No tensor, or an empty list, if the attribute is missing.
  Tensor tensor(std::string_view name);
  std::vector<Index> integers(std::string_view name);
  std::vector<float> reals(std::string_view name);
  Names texts(std::string_view name);

  /// The value that goes with the attribute's text. The first entry is the default.
  template <class T>
  T choice(std::string_view name, std::initializer_list<std::pair<std::string_view, T>> entries) {
    const std::string_view given = text(name, entries.begin()->first);
    for (const auto& [word, value] : entries) {
      if (word == given) return value;
    }
    unsupported("the {} {} is not supported. Export the model with another", name, quote(given));
  }

  /// A list of integers that was an attribute before the opset `since`, and is an input from then on.
  Expr moved_to_input(std::string_view name, int input, Index since);

  Expr constant(Tensor tensor, QuantizationPtr quant = {}) const {
    return {builder(), builder().constant(std::move(tensor), std::move(quant))};
  }
  Expr scalar(DType dtype, double value) const { return {builder(), builder().scalar(dtype, value)}; }
  Expr ints(std::span<const Index> values) const { return {builder(), builder().ints(values)}; }
  Expr floats(const std::vector<float>& values) const;

 private:
  /// Throws if the attribute is there but is of another kind, or is missing and `required`.
  const Attribute* attribute(std::string_view name, Attribute::Kind kind, bool required);

  Scope& scope_;
  const NodeProto& proto_;
  std::vector<Named> inputs_;
  std::vector<bool> asked_;
  DataType output_type_ = DataType::Undefined;
};

}  // namespace ulna::onnx
