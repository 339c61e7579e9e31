#pragma once

#include "formats/tflite/scope.hpp"

namespace ulna::tflite {

/// What an operator's importer can be given.
enum class Takes : std::uint8_t {
  Numbers,
  /// Complex tensors too, and activations with a scale for each channel. It only moves elements, so weights with such
  /// scales reach it as plain integers.
  Bytes,
  /// The same tensors, and it sees to them itself.
  Anything,
};

/// One operator of the file, as its importer sees it.
class Context : public Composer {
 public:
  Context(Scope& scope, const schema::Operator& op, Values inputs, Takes takes);

  Scope& scope() const { return scope_; }
  const schema::Operator& op() const { return op_; }

  /// The defaults if the file has none of that type.
  template <class Options>
  const Options& options() const {
    const void* table = nullptr;
    if constexpr (schema::BuiltinOptionsTraits<Options>::enum_value != schema::BuiltinOptions::NONE) {
      if (op_.builtin_options_type() == schema::BuiltinOptionsTraits<Options>::enum_value)
        table = op_.builtin_options();
    } else if (op_.builtin_options_2_type() == schema::BuiltinOptions2Traits<Options>::enum_value) {
      table = op_.builtin_options_2();
    }
    return flat::or_defaults(static_cast<const Options*>(table));
  }

  int input_count() const { return static_cast<int>(inputs_.size()); }
  bool has(int index) const { return index < input_count() && inputs_[index] != kNoValue; }
  /// Throws if it is left out.
  ValueId input(int index) const;
  ValueId optional_input(int index) const { return has(index) ? inputs_[index] : kNoValue; }
  Values inputs() const;
  const schema::Tensor& input_tensor(int index) const;
  /// Inferred where it can be, and otherwise as the file declares it.
  int rank(int index) const;
  /// The same for the number of entries in a list.
  Index length(int index) const;
  /// An operand that the core operators have as an attribute. Refuses one that is computed while the model runs.
  Ints fixed_ints(int index, std::string_view name) const;
  Index fixed_int(int index, std::string_view name) const;
  /// An input that multiplies activations of that dtype, in a type that a product takes.
  ValueId weights(int index, DType activations) const;

  int output_count() const { return static_cast<int>(length_of(op_.outputs())); }
  const schema::Tensor& output_tensor(int index = 0) const;
  Element declared(int index = 0) const;

  /// A fused activation, as a node of its own.
  ValueId activate(ValueId x, schema::ActivationFunctionType activation) const;
  /// The next value of an input that is a variable tensor, in any shape of its size.
  void write_state(int index, ValueId value) const;

 private:
  Scope& scope_;
  const schema::Operator& op_;
  Values inputs_;
};

/// The range of NONE or a RELU. Absent for TANH; refuses the rest.
std::optional<Interval> range_of(schema::ActivationFunctionType activation);

}  // namespace ulna::tflite
