#pragma once

#include "formats/armnn/tensors.hpp"
#include "formats/compose/composer.hpp"
#include "ulna/custom.hpp"

namespace ulna::armnn {

using compose::Values;

/// A value, and what the file says of it. That has the scales which a graph's types cannot hold: those of a Signed32
/// bias, and several on a tensor that is no constant.
struct Slot {
  ValueId value = kNoValue;
  /// May be null.
  const schema::TensorInfo* info = nullptr;
};

/// One layer of the file, as its importer sees it.
///
/// Arm NN defines a quantised layer as the float one between a dequantisation and a quantisation, and most are imported
/// just so. The rewrites fold those that have integer kernels.
class Context : public compose::Composer {
 public:
  Context(File& file, const Layer& layer, Builder& builder, std::vector<Slot> inputs, const CustomOperators& operators);

  File& file() const { return file_; }
  const Layer& layer() const { return layer_; }
  const CustomOperators& custom_operators() const { return custom_operators_; }

  /// `Table` must be the layer's own.
  template <class Table>
  const Table& table() const {
    return *static_cast<const Table*>(layer_.table);
  }
  /// The defaults if the file has none.
  template <class Table>
  const auto& descriptor() const {
    return flat::or_defaults(table<Table>().descriptor());
  }

  int input_count() const { return static_cast<int>(inputs_.size()); }
  /// Throws if it is not connected.
  Slot slot(int index) const;
  /// Its value, but as float32 if it has several scales, which few operators could follow.
  ValueId input(int index) const;
  /// A tensor inside the layer. Throws if it is null.
  Slot stored(const schema::ConstTensor* tensor, std::string_view name) const;
  /// Throws if it is unknown.
  int rank(ValueId x) const;

  /// The numbers that it stands for, as float32.
  ValueId real(const Slot& x) const;
  ValueId real(int index) const { return real(slot(index)); }
  /// The same for a bias, which has a scale even as Signed32.
  ValueId real_bias(const Slot& bias) const;
  /// As `real`, but plain integers and bools stay as they are.
  ValueId number(int index) const;
  /// The same numbers in another element.
  ValueId converted(ValueId x, const Element& element) const;
  /// An input in the element of output 0.
  ValueId as_output(int index) const { return converted(input(index), declared()); }
  /// The stored numbers of an input, without its scales if it has several.
  ValueId bytes(int index) const;

  int output_count() const { return static_cast<int>(layer_.outputs.size()); }
  /// That of input 0 if the slot declares none.
  Element declared(int index = 0) const;
  std::optional<Shape> declared_shape(int index = 0) const;

  /// Calls `compute` on x with its channels last, and gives the result in x's layout.
  ValueId with_channels_last(ValueId x, schema::DataLayout layout, FunctionRef<ValueId(ValueId)> compute) const;
  /// Adds a node whose ties fall as TFLite's do, where Arm NN's do so too.
  ValueId add_as_tflite(const Op& op, const Values& inputs, const Element& element) const;

 private:
  ValueId dequantized(ValueId x, const Quantization& quant) const;

  File& file_;
  const Layer& layer_;
  std::vector<Slot> inputs_;
  const CustomOperators& custom_operators_;
};

bool is_channels_first(schema::DataLayout layout);

/// A float32 vector.
Tensor vector_of(std::span<const float> values);

/// Refuses a member of one of the file's enums that Ulna does not know.
[[noreturn]] void refuse_number(std::string_view what, int number);

/// What a member of one of the file's enums stands for, from a list in the enum's order.
template <class Meaning, class Enum>
Meaning meaning_of(Enum member, std::string_view what, std::initializer_list<Meaning> meanings) {
  const int number = static_cast<int>(member);
  if (number < 0 || number >= std::ssize(meanings)) refuse_number(what, number);
  return meanings.begin()[number];
}

}  // namespace ulna::armnn
