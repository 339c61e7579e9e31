// Conversions between element types, as `store_real` and `store_int` define them.
#include "backends/cpu/kernels/families.hpp"
#include "backends/cpu/kernels/map_loop.hpp"

namespace ulna::cpu::ULNA_SIMD {
namespace {

using std::int16_t, std::int32_t, std::int64_t, std::int8_t, std::uint16_t, std::uint32_t, std::uint64_t, std::uint8_t;

/// As DType.
enum Type : uint8_t { kF32, kF64, kF16, kBF16, kI8, kI16, kI32, kI64, kU8, kU16, kU32, kU64, kBool };
static_assert(kBool + 1 == kDTypes);

ULNA_INLINE uint32_t bits_of(float x) { return __builtin_bit_cast(uint32_t, x); }
/// Without a branch, under which arithmetic on floats would not be vectorised.
ULNA_INLINE uint32_t pick(bool first, uint32_t a, uint32_t b) { return b ^ ((a ^ b) & -uint32_t{first}); }

ULNA_INLINE float from_half(uint32_t half) {
  const auto magnitude = static_cast<int32_t>(half & 0x7fff);
  const uint32_t normal = (magnitude << 13) + pick(magnitude >= 0x7c00, (255 - 31) << 23, (127 - 15) << 23);
  const uint32_t subnormal = bits_of(static_cast<float>(magnitude) * 0x1p-24F);
  return __builtin_bit_cast(float, pick(magnitude < 0x400, subnormal, normal) | (half & 0x8000) << 16);
}

ULNA_INLINE uint32_t to_half(float x) {
  const uint32_t magnitude = bits_of(x) & 0x7fffffff;
  // A step of 1 / 2 in float32 is that of a subnormal half, so the sum rounds as it should.
  const uint32_t subnormal = bits_of(__builtin_fabsf(x) + 0.5F) - bits_of(0.5F);
  const uint32_t normal = (magnitude - ((127 - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
  const uint32_t finite = pick(magnitude < bits_of(0x1p-14F), subnormal, normal);
  const uint32_t beyond = pick(magnitude > bits_of(kInfinity), 0x7e00, 0x7c00);
  return pick(magnitude < bits_of(65536), finite, beyond) | (bits_of(x) >> 16 & 0x8000);
}

ULNA_INLINE uint32_t to_bfloat(float x) {
  const uint32_t bits = bits_of(x);
  return pick((bits & 0x7fffffff) > bits_of(kInfinity), bits | 0x400000, bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

template <class To, class From>
MapKernel plain() {
  return map_kernel<To, From>([](From x) { return x; });
}

template <class To, class From>
MapKernel saturating() {
  return map_kernel<To, From>([](From x) { return saturated<To>(x); });
}

template <class From>
void add_casts_to_floats_and_bool(MapKernel* to) {
  to[kF32] = plain<float, From>();
  to[kF64] = plain<double, From>();
  to[kBool] = map_kernel<Truth, From>([](From x) { return x != 0; });
}

template <class From>
void add_casts_from_integer(MapKernel* to) {
  add_casts_to_floats_and_bool<From>(to);
  to[kI8] = to[kU8] = plain<int8_t, From>();
  to[kI16] = to[kU16] = plain<int16_t, From>();
  to[kI32] = to[kU32] = plain<int32_t, From>();
  to[kI64] = to[kU64] = plain<int64_t, From>();
}

template <class From>
void add_casts_from_float(MapKernel* to) {
  add_casts_to_floats_and_bool<From>(to);
  to[kI8] = saturating<int8_t, From>();
  to[kI16] = saturating<int16_t, From>();
  to[kI32] = saturating<int32_t, From>();
  to[kI64] = saturating<int64_t, From>();
  to[kU8] = saturating<uint8_t, From>();
  to[kU16] = saturating<uint16_t, From>();
  to[kU32] = saturating<uint32_t, From>();
  to[kU64] = saturating<uint64_t, From>();
}

__attribute__((flatten)) void words_to_floats(const MapArgs& args) {
  // Flipping its top bit makes a signed word unsigned.
  const int32_t flip = args.a.form.is_signed ? 0x8000 : 0;
  map_rows<float, uint16_t>(args, [flip, zero = args.a.form.zero_point + flip, scale = args.a.form.scale](int32_t x) {
    return static_cast<float>((x ^ flip) - zero) * scale;
  });
}

__attribute__((flatten)) void quantize_words(const MapArgs& args) {
  // Adding 1.5 * 2^23 leaves the rounded integer in the low bits.
  map_rows<uint16_t, float>(args, [scale = args.alpha, form = args.output](float x) {
    const float steps = x / scale;
    const uint32_t lowered = pick(steps < form.hi, bits_of(steps + 0x1.8p23F), bits_of(form.hi + 0x1.8p23F));
    return pick(steps > form.lo, lowered, bits_of(form.lo + 0x1.8p23F)) + form.zero_point;
  });
}

}  // namespace

void add_cast_kernels(KernelSet& set) {
  auto& cast = set.cast;
  add_casts_from_float<float>(cast[kF32]);
  add_casts_from_float<double>(cast[kF64]);
  add_casts_from_integer<int32_t>(cast[kI32]);
  add_casts_from_integer<int64_t>(cast[kI64]);
  add_casts_from_integer<int64_t>(cast[kU64]);
  cast[kU64][kF32] = plain<float, uint64_t>();
  cast[kU64][kF64] = plain<double, uint64_t>();
  cast[kI8][kI32] = plain<int32_t, int8_t>();
  cast[kI16][kI32] = plain<int32_t, int16_t>();
  cast[kU8][kI32] = plain<int32_t, uint8_t>();
  cast[kU16][kI32] = plain<int32_t, uint16_t>();
  cast[kU32][kI64] = plain<int64_t, uint32_t>();
  cast[kBool][kI32] = map_kernel<int32_t, Truth>([](Truth x) { return x != 0; });
  cast[kF16][kF32] = map_kernel<float, uint16_t>([](uint16_t x) { return from_half(x); });
  cast[kBF16][kF32] = map_kernel<float, uint16_t>([](uint32_t x) { return __builtin_bit_cast(float, x << 16); });
  cast[kF32][kF16] = map_kernel<uint16_t, float>([](float x) { return to_half(x); });
  cast[kF32][kBF16] = map_kernel<uint16_t, float>([](float x) { return to_bfloat(x); });
  // Pictures and masks.
  cast[kU8][kF32] = plain<float, uint8_t>();
  cast[kBool][kF32] =
      map_kernel<float, Truth>([](Truth x) { return __builtin_bit_cast(float, pick(x != 0, bits_of(1), 0)); });
  set.words_to_floats = words_to_floats;
  set.quantize_words = quantize_words;
}

}  // namespace ulna::cpu::ULNA_SIMD
