#include "formats/onnx/data_types.hpp"

#include <cmath>

namespace ulna::onnx {
namespace {

struct Facts {
  std::string_view name;
  std::optional<DType> dtype = {};
  int bits = 0;
};

constexpr std::array<Facts, 27> kFacts = {{
    {"undefined"},
    {"float32", DType::Float32, 32},
    {"uint8", DType::UInt8, 8},
    {"int8", DType::Int8, 8},
    {"uint16", DType::UInt16, 16},
    {"int16", DType::Int16, 16},
    {"int32", DType::Int32, 32},
    {"int64", DType::Int64, 64},
    {"string"},
    {"bool", DType::Bool, 8},
    {"float16", DType::Float16, 16},
    {"float64", DType::Float64, 64},
    {"uint32", DType::UInt32, 32},
    {"uint64", DType::UInt64, 64},
    {"complex64"},
    {"complex128"},
    {"bfloat16", DType::BFloat16, 16},
    {"float8e4m3fn", DType::Float32, 8},
    {"float8e4m3fnuz", DType::Float32, 8},
    {"float8e5m2", DType::Float32, 8},
    {"float8e5m2fnuz", DType::Float32, 8},
    {"uint4", DType::UInt8, 4},
    {"int4", DType::Int8, 4},
    {"float4e2m1", DType::Float32, 4},
    {"float8e8m0", DType::Float32, 8},
    {"uint2", DType::UInt8, 2},
    {"int2", DType::Int8, 2},
}};

bool is_listed(DataType type) { return static_cast<std::size_t>(type) < kFacts.size(); }

const Facts& facts_of(DataType type) { return kFacts[is_listed(type) ? static_cast<std::size_t>(type) : 0]; }

/// A sign, an exponent and a mantissa, with subnormals.
float small_float(unsigned code, int bits, int mantissa_bits, int bias) {
  const unsigned sign = 1U << (bits - 1);
  const unsigned one = 1U << mantissa_bits;
  const auto exponent = static_cast<int>((code & (sign - 1)) >> mantissa_bits);
  const auto steps = static_cast<float>(code % one + (exponent > 0 ? one : 0));
  return std::ldexp((code & sign) != 0 ? -steps : steps, std::max(exponent, 1) - bias - mantissa_bits);
}

}  // namespace

std::string to_string(DataType type) {
  return is_listed(type) ? std::string(facts_of(type).name) : fmt::format("number {}", static_cast<int>(type));
}

bool is_supported(DataType type) { return facts_of(type).dtype.has_value(); }

DType dtype_for(DataType type) {
  if (!is_supported(type)) unsupported("the element type {} is not supported. Keep it outside the model", type);
  return *facts_of(type).dtype;
}

DataType data_type_for(DType dtype) {
  return static_cast<DataType>(std::ranges::find(kFacts, std::optional(dtype), &Facts::dtype) - kFacts.begin());
}

int bits_of(DataType type) { return facts_of(type).bits; }

float decode_narrow(DataType type, unsigned code) {
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  const unsigned count = 1U << bits_of(type);
  code %= count;
  switch (type) {
    case DataType::Float8E4M3Fn: return code % 128 == 127 ? kNan : small_float(code, 8, 3, 7);
    case DataType::Float8E4M3Fnuz: return code == 128 ? kNan : small_float(code, 8, 3, 8);
    case DataType::Float8E5M2: return half_to_float(code << 8);
    case DataType::Float8E5M2Fnuz: return code == 128 ? kNan : small_float(code, 8, 2, 16);
    case DataType::Float4E2M1: return small_float(code, 4, 1, 1);
    case DataType::Float8E8M0: return code == 255 ? kNan : std::ldexp(1.0F, static_cast<int>(code) - 127);
    case DataType::Int4:
    case DataType::Int2: return static_cast<float>(code) - static_cast<float>(2 * code >= count ? count : 0);
    default: return static_cast<float>(code);
  }
}

Tensor widen(DataType type, const Shape& shape, const void* packed) {
  Tensor tensor = uninitialized_tensor(dtype_for(type), shape);
  const int bits = bits_of(type);
  const auto fill = [&](auto* elements) {
    std::array<std::remove_pointer_t<decltype(elements)>, 256> table{};
    for (unsigned code = 0; code < table.size(); ++code) table[code] = decode_narrow(type, code);
    for (Index i = 0, size = tensor.size(); i < size; ++i) {
      elements[i] = table[load_element<std::uint8_t>(packed, i * bits / 8) >> (i * bits % 8)];
    }
  };
  if (tensor.dtype() == DType::Float32) {
    fill(static_cast<float*>(tensor.data()));
  } else {
    fill(static_cast<std::int8_t*>(tensor.data()));
  }
  return tensor;
}

}  // namespace ulna::onnx
