#include "core/dtype.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace ulna {
namespace {

struct DTypeFacts {
  std::string_view name;
  std::size_t size;
};

constexpr std::array<DTypeFacts, 13> kFacts = {{
    {"float32", 4},
    {"float64", 8},
    {"float16", 2},
    {"bfloat16", 2},
    {"int8", 1},
    {"int16", 2},
    {"int32", 4},
    {"int64", 8},
    {"uint8", 1},
    {"uint16", 2},
    {"uint32", 4},
    {"uint64", 8},
    {"bool", 1},
}};

template <class T>
void store_element(void* data, Index index, T value) {
  std::memcpy(static_cast<std::byte*>(data) + index * Index{sizeof(T)}, &value, sizeof(T));
}

Index truncate_into(DType dtype, double value) {
  if (std::isnan(value)) return 0;
  if (dtype == DType::UInt64 && value >= 0x1p63) {
    return value >= 0x1p64 ? -1 : static_cast<Index>(static_cast<std::uint64_t>(value));
  }
  if (value <= static_cast<double>(lowest_of(dtype))) return lowest_of(dtype);
  if (value >= static_cast<double>(highest_of(dtype))) return highest_of(dtype);
  return static_cast<Index>(value);
}

}  // namespace

std::string_view name_of(DType dtype) { return kFacts.at(static_cast<std::size_t>(dtype)).name; }

std::size_t size_of(DType dtype) { return kFacts.at(static_cast<std::size_t>(dtype)).size; }

Index lowest_of(DType dtype) { return is_signed_integer(dtype) ? -highest_of(dtype) - 1 : 0; }

Index highest_of(DType dtype) {
  if (dtype == DType::Bool) return 1;
  const Index value_bits = std::min<Index>(63, 8 * width_of(dtype) - (is_signed_integer(dtype) ? 1 : 0));
  return static_cast<Index>((std::uint64_t{1} << value_bits) - 1);
}

float half_to_float(std::uint16_t bits) {
  const std::uint32_t sign = (bits & 0x8000U) << 16;
  const std::uint32_t magnitude = bits & 0x7fffU;
  // No subnormal float takes part, so the result does not depend on whether they are flushed.
  if (magnitude < 0x400) {
    return std::bit_cast<float>(sign | std::bit_cast<std::uint32_t>(static_cast<float>(magnitude) * 0x1p-24F));
  }
  const std::uint32_t rebias = magnitude >= 0x7c00 ? 255 - 31 : 127 - 15;
  return std::bit_cast<float>(sign | ((magnitude << 13) + (rebias << 23)));
}

std::uint16_t to_half(double value) {
  const unsigned sign = std::signbit(value) ? 0x8000 : 0;
  const double magnitude = std::abs(value);
  if (std::isnan(value)) return sign | 0x7e00U;
  if (magnitude >= 65520) return sign | 0x7c00U;
  // Adding a power of 2 whose last place is the half's rounds the value, and leaves its steps in the sum's low bits.
  // One that rounds up to the next binade carries into the exponent.
  constexpr std::uint64_t kLeastNormal = 1023 - 14;
  const std::uint64_t exponent = std::max(std::bit_cast<std::uint64_t>(magnitude) >> 52, kLeastNormal);
  const double sum = magnitude + std::bit_cast<double>((exponent + 42) << 52);
  return sign | (((exponent - kLeastNormal) << 10) + (std::bit_cast<std::uint64_t>(sum) & 0xfff));
}

float bfloat_to_float(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

std::uint16_t to_bfloat(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  if (std::isnan(value)) return (bits >> 16) | 0x40U;
  return (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
}

double load_real(DType dtype, const void* data, Index index) {
  switch (dtype) {
    case DType::Float32: return load_element<float>(data, index);
    case DType::Float64: return load_element<double>(data, index);
    case DType::Float16: return half_to_float(load_element<std::uint16_t>(data, index));
    case DType::BFloat16: return bfloat_to_float(load_element<std::uint16_t>(data, index));
    case DType::UInt64: return static_cast<double>(load_element<std::uint64_t>(data, index));
    default: return static_cast<double>(load_int(dtype, data, index));
  }
}

Index load_int(DType dtype, const void* data, Index index) {
  switch (dtype) {
    case DType::Int8: return load_element<std::int8_t>(data, index);
    case DType::Int16: return load_element<std::int16_t>(data, index);
    case DType::Int32: return load_element<std::int32_t>(data, index);
    case DType::Int64:
    case DType::UInt64: return load_element<std::int64_t>(data, index);
    case DType::UInt8: return load_element<std::uint8_t>(data, index);
    case DType::UInt16: return load_element<std::uint16_t>(data, index);
    case DType::UInt32: return load_element<std::uint32_t>(data, index);
    case DType::Bool: return load_element<std::uint8_t>(data, index) != 0 ? 1 : 0;
    default: return truncate_into(DType::Int64, load_real(dtype, data, index));
  }
}

void store_real(DType dtype, void* data, Index index, double value) {
  switch (dtype) {
    case DType::Float32: return store_element(data, index, static_cast<float>(value));
    case DType::Float64: return store_element(data, index, value);
    case DType::Float16: return store_element(data, index, to_half(value));
    case DType::BFloat16: return store_element(data, index, to_bfloat(static_cast<float>(value)));
    case DType::Bool: return store_element(data, index, value != 0);
    default: return store_int(dtype, data, index, truncate_into(dtype, value));
  }
}

void store_int(DType dtype, void* data, Index index, Index value) {
  switch (dtype) {
    case DType::Int8:
    case DType::UInt8: return store_element(data, index, static_cast<std::uint8_t>(value));
    case DType::Int16:
    case DType::UInt16: return store_element(data, index, static_cast<std::uint16_t>(value));
    case DType::Int32:
    case DType::UInt32: return store_element(data, index, static_cast<std::uint32_t>(value));
    case DType::Int64:
    case DType::UInt64: return store_element(data, index, value);
    default: return store_real(dtype, data, index, static_cast<double>(value));
  }
}

}  // namespace ulna
