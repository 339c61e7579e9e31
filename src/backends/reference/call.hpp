// What a reference kernel is given, and how a family of kernels lists them.
#pragma once

#include <span>

#include "graph/op.hpp"

namespace ulna::reference {

struct Result {
  const TensorType* type = nullptr;
  void* data = nullptr;
};

/// Every shape is known and has passed the operator's `infer`, and some output has elements. All data is dense and
/// aligned to its element, and no output overlaps an input.
class Call : public Operands {
 public:
  Call(std::span<const Operand> inputs, std::span<const Result> outputs, Arithmetic arithmetic)
      : Operands(inputs), outputs_(outputs), arithmetic_(arithmetic) {}

  Arithmetic arithmetic() const { return arithmetic_; }
  int output_count() const { return static_cast<int>(outputs_.size()); }
  const TensorType& output(int index = 0) const { return *outputs_[index].type; }
  void* output_data(int index = 0) const { return outputs_[index].data; }

  /// Rounds to the output's type, and quantises if it is quantised.
  void set_reals(std::span<const double> values, int index = 0) const {
    from_reals(output(index), output_data(index), values, arithmetic_);
  }
  /// Stores the values as they are.
  void set_ints(std::span<const Index> values, int index = 0) const {
    from_ints(output(index), output_data(index), values);
  }

 private:
  std::span<const Result> outputs_;
  Arithmetic arithmetic_;
};

struct Kernel {
  const OpKind* kind;
  void (*run)(const Op& op, const Call& call);
};

/// An entry of a family's table: `kernel<Conv, conv>()`.
template <class T, void (*kRun)(const T&, const Call&)>
constexpr Kernel kernel() {
  return {&kKindOf<T>, [](const Op& op, const Call& call) { kRun(*op.as<T>(), call); }};
}

}  // namespace ulna::reference
