#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/dtype.hpp"
#include "core/quantization.hpp"
#include "core/shape.hpp"

namespace ulna {

/// The part of a value's type that never depends on shapes.
struct Element {
  DType dtype = DType::Float32;
  QuantizationPtr quant = {};
  /// A list of tensors, whose shapes may differ. Only the runtime's operators take these.
  bool sequence = false;
  /// May hold nothing. Only the runtime's operators take these.
  bool optional = false;

  bool is_tensor() const { return !sequence && !optional; }
  bool is_float32() const { return dtype == DType::Float32; }
  /// An int8 or uint8 tensor with one scale: what the integer kernels take as an activation.
  bool is_quantized_8_bit() const { return is_8_bit_integer(dtype) && quant && quant->is_per_tensor(); }
  friend bool operator==(const Element& a, const Element& b) {
    return a.dtype == b.dtype && same_quantization(a.quant, b.quant) && a.sequence == b.sequence &&
           a.optional == b.optional;
  }
};

struct TensorType : Element {
  TensorType() = default;
  /// Of unknown rank.
  explicit TensorType(Element element) : Element(std::move(element)) {}
  TensorType(Element element, const Shape& dims) : Element(std::move(element)), shape(dims), ranked(true) {}
  TensorType(DType type, const Shape& dims) : TensorType(Element{.dtype = type}, dims) {}

  /// Empty unless `ranked`.
  Shape shape;
  bool ranked = false;

  const Element& element() const { return *this; }
  int rank() const { return shape.size(); }
  bool is_static() const { return ranked && is_known(shape); }
  Index size() const { return element_count(shape); }
  Index byte_size() const { return size() * width_of(dtype); }
  /// The same element and rank, with every size unknown.
  TensorType without_sizes() const { return ranked ? TensorType(element(), unknown_shape(rank())) : *this; }
};

/// Such as "float32 [?, 224, 224, 3]".
std::string to_string(const TensorType& type);

Tensor uninitialized_tensor(DType dtype, const Shape& shape);

/// These take memory of any alignment. The real forms dequantise and quantise; the integer forms do not.
std::vector<double> to_reals(const TensorType& type, const void* data);
std::vector<Index> to_ints(const TensorType& type, const void* data);
void from_reals(const TensorType& type, void* data, std::span<const double> values, Arithmetic arithmetic);
void from_ints(const TensorType& type, void* data, std::span<const Index> values);

Tensor tensor_of_reals(DType dtype, const Shape& shape, std::span<const double> values);
Tensor tensor_of_ints(DType dtype, const Shape& shape, std::span<const Index> values);

inline bool is_aligned(const void* data, DType dtype) {
  return reinterpret_cast<std::uintptr_t>(data) % size_of(dtype) == 0;
}

}  // namespace ulna

template <>
struct fmt::formatter<ulna::TensorType> : ulna::ToStringFormatter<ulna::TensorType> {};
