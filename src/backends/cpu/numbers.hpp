// For the kernels that are plain loops over any element type.
#pragma once

#include <type_traits>

#include "core/dtype.hpp"

namespace ulna::cpu {

/// Whether C++ has the type: all but the 16-bit floats.
constexpr bool is_native(DType dtype) { return dtype != DType::Float16 && dtype != DType::BFloat16; }

/// Calls `visit` with a zero of an integer type. Bool counts as uint8.
template <class Visit>
auto visit_integer(DType dtype, const Visit& visit) {
  switch (dtype) {
    case DType::Int8: return visit(std::int8_t{});
    case DType::Int16: return visit(std::int16_t{});
    case DType::Int32: return visit(std::int32_t{});
    case DType::Int64: return visit(std::int64_t{});
    case DType::UInt16: return visit(std::uint16_t{});
    case DType::UInt32: return visit(std::uint32_t{});
    case DType::UInt64: return visit(std::uint64_t{});
    default: return visit(std::uint8_t{});
  }
}

/// The same for any native type.
template <class Visit>
auto visit_number(DType dtype, const Visit& visit) {
  if (dtype == DType::Float32) return visit(float{});
  if (dtype == DType::Float64) return visit(double{});
  return visit_integer(dtype, visit);
}

/// What sums and products of T are taken in: doubles, or integers that wrap.
template <class T>
using Total = std::conditional_t<std::is_floating_point_v<T>, double, std::uint64_t>;

}  // namespace ulna::cpu
