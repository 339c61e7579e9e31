// The functions of armnnUtils/ that convert elements.
#include <bit>
#include <cmath>
#include <cstring>

#include "armnnUtils/FloatingPointConverter.hpp"
#include "armnnUtils/TensorUtils.hpp"
#include "basics/types.hpp"

namespace armnnUtils {
namespace {

uint16_t to_half(float value) {
  const uint16_t sign = std::signbit(value) ? 0x8000 : 0;
  const float size = std::abs(value);
  if (std::isnan(value)) return sign | 0x7e00;
  if (size >= 65520) return sign | 0x7c00;
  // A significand that rounds up to 2 carries into the exponent's field, as it should.
  const int exponent = size < 0x1p-14f ? -14 : std::ilogb(size);
  return sign | (((exponent + 14) << 10) + static_cast<int>(std::nearbyint(std::ldexp(size, 10 - exponent))));
}

float from_half(uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const auto fraction = static_cast<float>(bits & 1023);
  const float size = exponent == 31  ? (fraction == 0 ? INFINITY : NAN)
                     : exponent == 0 ? std::ldexp(fraction, -24)
                                     : std::ldexp(fraction + 1024, exponent - 25);
  return bits >> 15 != 0 ? -size : size;
}

uint16_t to_bfloat(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  return std::isnan(value) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

float from_bfloat(uint16_t bits) { return std::bit_cast<float>(uint32_t{bits} << 16); }

/// Neither side need be aligned.
template <class From, class To>
void convert(const void* from, size_t count, void* to, To (*function)(From)) {
  for (size_t i = 0; i < count; ++i) {
    From value;
    std::memcpy(&value, static_cast<const char*>(from) + i * sizeof(From), sizeof(From));
    const To result = function(value);
    std::memcpy(static_cast<char*>(to) + i * sizeof(To), &result, sizeof(To));
  }
}

template <class T>
float widen(T value) {
  return static_cast<float>(value);
}

}  // namespace

void FloatingPointConverter::ConvertFloat32To16(const float* from, size_t count, void* to) {
  convert(from, count, to, to_half);
}
void FloatingPointConverter::ConvertFloat16To32(const void* from, size_t count, float* to) {
  convert(from, count, to, from_half);
}
void FloatingPointConverter::ConvertFloat32ToBFloat16(const float* from, size_t count, void* to) {
  convert(from, count, to, to_bfloat);
}
void FloatingPointConverter::ConvertBFloat16ToFloat32(const void* from, size_t count, float* to) {
  convert(from, count, to, from_bfloat);
}

std::unique_ptr<float[]> ToFloatArray(const std::vector<uint8_t>& bytes, const armnn::TensorInfo& info) {
  using enum armnn::DataType;
  if (bytes.size() != info.GetNumBytes()) {
    ulna::compat::fail("there are ", bytes.size(), " bytes, but the tensor has ", info.GetNumBytes());
  }
  const size_t count = info.GetNumElements();
  auto values = std::make_unique<float[]>(count);
  const auto read = [&](auto function) { convert(bytes.data(), count, values.get(), function); };
  switch (info.GetDataType()) {
    case Float32: read(widen<float>); return values;
    case Float16: read(from_half); return values;
    case BFloat16: read(from_bfloat); return values;
    case Boolean: read(widen<uint8_t>); return values;
    case QAsymmU8: read(widen<uint8_t>); break;
    case QAsymmS8:
    case QSymmS8: read(widen<int8_t>); break;
    case QSymmS16: read(widen<int16_t>); break;
    case Signed32: read(widen<int32_t>); break;
    case Signed64: read(widen<int64_t>); break;
  }
  const auto [run, scales] = info.HasMultipleQuantizationScales()
                                 ? GetPerAxisParams(info)
                                 : std::pair(1U, std::vector{info.GetQuantizationScale()});
  const auto offset = static_cast<float>(info.GetQuantizationOffset());
  for (size_t i = 0; i < count; ++i) values[i] = (values[i] - offset) * scales[i / run % scales.size()];
  return values;
}

}  // namespace armnnUtils
