// What an operator is: a plain struct of attributes, with
//
//   static constexpr std::string_view kName;
//   void infer(Inference&) const;                        // Checks the operands and sets the outputs' shapes.
//   static constexpr Traits kTraits;                     // Optional.
//   Element element(const Operands&, int output) const;  // Optional: by default, that of input 0.
#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "graph/inference.hpp"

namespace ulna {

struct Traits {
  /// A bit for each input whose values, not only its shape, decide an output's shape. When a graph is specialised
  /// these are known, and `infer` must then set every size. An operator whose size depends on its data gives a
  /// largest possible result and a count, and the importer follows it with a Slice.
  std::uint32_t shape_operands = 0;
  /// The output is input 0's bytes under another type.
  bool view = false;
  /// Run by the runtime between stages, not by a backend: control flow, state and sequences.
  bool host = false;
  /// Touches the Runner's state: never folded or dropped, and kept in order.
  bool effects = false;
  /// `infer` copes with inputs of unknown rank. Otherwise one of those makes every output's rank unknown.
  bool takes_unranked = false;
  /// An importer may declare an output of another dtype than `element` gives, not only another scale.
  bool converts = false;
  int min_outputs = 1;
  int max_outputs = 1;
};

inline constexpr int kAnyNumber = 1 << 30;

template <class... Inputs>
constexpr std::uint32_t operand_bits(Inputs... inputs) {
  return ((1U << inputs) | ...);
}

/// One per operator struct. Its address identifies the operator, and keys the backends' tables.
struct OpKind {
  std::string_view name;
  Traits traits;
  void (*infer)(const void* attributes, Inference& io);
  Element (*element)(const void* attributes, const Operands& inputs, int output);
};

template <class T>
constexpr Traits traits_of() {
  if constexpr (requires { T::kTraits; }) {
    return T::kTraits;
  } else {
    return {};
  }
}

template <class T>
inline constexpr OpKind kKindOf = {
    T::kName,
    traits_of<T>(),
    [](const void* attributes, Inference& io) { static_cast<const T*>(attributes)->infer(io); },
    [](const void* attributes, const Operands& inputs, int output) -> Element {
      if constexpr (requires { &T::element; }) {
        return static_cast<const T*>(attributes)->element(inputs, output);
      } else {
        return inputs.type(0).element();
      }
    },
};

/// Any operator, immutable and held by pointer.
class Op {
 public:
  Op() = default;
  template <class T>
    requires requires { T::kName; }
  Op(T attributes) : kind_(&kKindOf<T>), attributes_(new T(std::move(attributes)), &destroy<T>) {}

  explicit operator bool() const { return kind_ != nullptr; }
  const OpKind* kind() const { return kind_; }
  std::string_view name() const { return kind_->name; }
  const Traits& traits() const { return kind_->traits; }
  template <class T>
  bool is() const {
    return kind_ == &kKindOf<T>;
  }
  /// Null if it is another operator.
  template <class T>
  const T* as() const {
    return is<T>() ? static_cast<const T*>(attributes_.get()) : nullptr;
  }
  bool is_shape_operand(std::size_t input) const { return input < 32 && (traits().shape_operands >> input & 1) != 0; }

  Element element(const Operands& inputs, int output) const {
    return kind_->element(attributes_.get(), inputs, output);
  }
  /// Runs the operator's `infer` between the checks that all operators share.
  void infer(Inference& io) const;

 private:
  template <class T>
  static void destroy(const void* attributes) {
    delete static_cast<const T*>(attributes);
  }

  const OpKind* kind_ = nullptr;
  std::shared_ptr<const void> attributes_;
};

}  // namespace ulna
