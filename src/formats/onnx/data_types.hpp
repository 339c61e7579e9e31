// ONNX's element types. Those that Ulna lacks are narrow: integers of 2 or 4 bits, which it holds in bytes, and floats
// of 4 or 8 bits, which it holds in float32.
#pragma once

#include "core/tensor_type.hpp"
#include "formats/onnx/proto.hpp"

namespace ulna::onnx {

/// Such as "float8e5m2".
std::string to_string(DataType type);

/// Whether `dtype_for` takes it: strings and complex numbers have no DType.
bool is_supported(DataType type);
DType dtype_for(DataType type);
DataType data_type_for(DType dtype);

/// The bits of one element in a file.
int bits_of(DataType type);
inline bool is_narrow(DataType type) { return type > DataType::BFloat16 && is_supported(type); }

/// The number that the low bits of `code` stand for in a narrow type.
float decode_narrow(DataType type, unsigned code);

/// Unpacks a narrow type's elements, of which the first lies in a byte's low bits. The caller checks the size.
Tensor widen(DataType type, const Shape& shape, const void* packed);

}  // namespace ulna::onnx

template <>
struct fmt::formatter<ulna::onnx::DataType> : ulna::ToStringFormatter<ulna::onnx::DataType> {};
