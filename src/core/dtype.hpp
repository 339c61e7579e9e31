// What the library needs to know of element types, beyond the public header.
#pragma once

#include <cstdint>
#include <cstring>
#include <limits>

#include "core/arithmetic.hpp"
#include "ulna/tensor.hpp"

namespace ulna {

constexpr bool is_float(DType dtype) { return dtype <= DType::BFloat16; }
constexpr bool is_signed_integer(DType dtype) { return dtype >= DType::Int8 && dtype <= DType::Int64; }
constexpr bool is_integer(DType dtype) { return dtype >= DType::Int8 && dtype <= DType::UInt64; }
constexpr bool is_8_bit_integer(DType dtype) { return dtype == DType::Int8 || dtype == DType::UInt8; }

/// `size_of`, signed like all sizes inside the library.
inline Index width_of(DType dtype) { return static_cast<Index>(size_of(dtype)); }

/// The range of an integer type or of Bool. UInt64's stops at the largest Index.
Index lowest_of(DType dtype);
Index highest_of(DType dtype);

inline std::string_view to_string(DType dtype) { return name_of(dtype); }

/// Conversions to the 16-bit floats round to nearest, ties to even.
float half_to_float(std::uint16_t bits);
std::uint16_t to_half(double value);
float bfloat_to_float(std::uint16_t bits);
std::uint16_t to_bfloat(float value);

/// Reads element `index` from memory of any alignment, as a mapped file's weights may have.
template <class T>
T load_element(const void* data, Index index) {
  T value;
  std::memcpy(&value, static_cast<const std::byte*>(data) + index * Index{sizeof(T)}, sizeof(T));
  return value;
}

/// One element of any type and alignment. A float stored to an integer is truncated and saturated, and NaN gives 0.
/// An integer stored to a narrower one wraps. UInt64 passes through Index bit for bit.
double load_real(DType dtype, const void* data, Index index);
Index load_int(DType dtype, const void* data, Index index);
void store_real(DType dtype, void* data, Index index, double value);
void store_int(DType dtype, void* data, Index index, Index value);

/// A closed range of real numbers.
struct Interval {
  float lo = -std::numeric_limits<float>::infinity();
  float hi = std::numeric_limits<float>::infinity();

  bool is_unbounded() const { return *this == Interval{}; }
  /// NaN passes through. Where lo > hi, all gives hi.
  template <class T>
  T apply(T x) const {
    const T raised = x < lo ? T{lo} : x;
    return raised > hi ? T{hi} : raised;
  }
  /// This clamp followed by `outer`. Intersecting the ranges would be wrong where they are disjoint.
  Interval then(Interval outer) const { return {outer.apply(apply(lo)), outer.apply(hi)}; }
  bool operator==(const Interval&) const = default;
};

}  // namespace ulna

template <>
struct fmt::formatter<ulna::DType> : ulna::ToStringFormatter<ulna::DType> {};
