// Transcendental functions on vectors, within a few units in the last place. NaN passes through all of them.
// A V is an F32 or a Quad.
#pragma once

#include "backends/cpu/simd/quad.hpp"

namespace ulna::cpu::ULNA_SIMD {

/// c0 + x * (c1 + x * (...)).
template <class V, class... Rest>
ULNA_INLINE auto polynomial(const V& x, float c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(c0);
  } else {
    return mul_add(polynomial(x, rest...), x, splat(c0));
  }
}

ULNA_INLINE F32 with_sign_of(F32 sign, F32 magnitude) { return F32(I32(magnitude) | (I32(sign) & INT32_MIN)); }

/// Adding this leaves a number's nearest integer n in the low bits of the sum, with the bias of an exponent.
inline constexpr float kExponentShift = 0x1.8p23F + 127;
/// 2^n from such a sum, and 0 for an n of -127.
ULNA_INLINE F32 power_of_two(F32 shifted) { return F32(U32(shifted) << 23); }

/// exp(x) = 2^n * (1 + fraction), for x within +-100.
template <class V>
struct ExpParts {
  V two_to_n;
  V fraction;
};

template <class V>
ULNA_INLINE ExpParts<V> exp_parts(const V& x, float shift = kExponentShift) {
  // ln 2 is split so that n times its first part is exact.
  const V shifted = mul_add(x, splat(1.44269504F), splat(shift));
  const V n = shifted - shift;
  const V r = mul_add(n, splat(2.12194440e-4F), mul_add(n, splat(-0.693359375F), x));
  const V tail = polynomial(r, 0.499999982F, 0.166665436F, 0.0416671998F, 0.00836652146F, 0.00138825278F);
  return {each(power_of_two, shifted), mul_add(tail, r * r, r)};
}

/// For x <= 0, where it cannot overflow. Below the normal floats it gives 0.
template <class V>
ULNA_INLINE V exp_of_negative(const V& x) {
  const ExpParts<V> parts = exp_parts(max(splat(-88.F), x));
  return mul_add(parts.two_to_n, parts.fraction, parts.two_to_n);
}

/// 2^x, for x from -127.5 to 127. Up to -126.5 it gives 0.
template <class V>
ULNA_INLINE V exp2(const V& x) {
  const V shifted = x + kExponentShift;
  const V r = x - (shifted - kExponentShift);
  return each(power_of_two, shifted) *
         polynomial(r, 1.F, 0.693146978F, 0.24022242F, 0.0555073375F, 0.00967151667F, 0.00132647387F);
}

template <class V>
ULNA_INLINE V exp(const V& x) {
  // With half of 2^n, the largest results do not overflow early.
  const ExpParts<V> parts = exp_parts(min(splat(89.F), max(splat(-87.3F), x)), kExponentShift - 1);
  return mul_add(parts.two_to_n, parts.fraction, parts.two_to_n) * 2.F;
}

/// exp(x) - 1 for x <= 0, exact near 0 too.
template <class V>
ULNA_INLINE V expm1_of_negative(const V& x) {
  const ExpParts<V> parts = exp_parts(max(splat(-88.F), x));
  return mul_add(parts.two_to_n, parts.fraction, parts.two_to_n - 1.F);
}

/// log((1 + s) / (1 - s)) for |s| <= 1 / 3.
ULNA_INLINE F32 twice_atanh(F32 s) {
  return s * polynomial(s * s, 2.F, 2 / 3.F, 2 / 5.F, 2 / 7.F, 2 / 9.F, 2 / 11.F, 2 / 13.F);
}

ULNA_INLINE F32 log(F32 x) {
  // x = 2^n * m, with m between the root of 1/2 and the root of 2.
  const I32 n = I32(U32(x) - 0x3f3504f3) >> 23;
  const F32 m = F32(U32(x) - (U32(n) << 23));
  const F32 y = mul_add(to_float(n), splat(0.693147181F), twice_atanh((m - 1) / (m + 1)));
  return x > 0 ? (x < kInfinity ? y : x) : (x == 0 ? splat(-kInfinity) : splat(__builtin_nanf("")));
}

template <class V>
ULNA_INLINE V sigmoid(const V& x) {
  const V e = exp_of_negative(-abs(x));
  return each([](F32 sign, F32 below) ULNA_LAMBDA { return sign > 0 ? splat(1.F) : below; }, x, e) / (e + 1.F);
}

template <class V>
ULNA_INLINE V tanh(const V& x) {
  const V e = expm1_of_negative(abs(x) * -2.F);
  return each(with_sign_of, x, abs(e / (e + 2.F)));
}

ULNA_INLINE F32 softplus(F32 x) {
  const F32 e = exp_of_negative(-abs(x));
  return max(F32{}, x) + twice_atanh(e / (e + 2));
}

/// From here on `normal_tail` would be 0, and its polynomial must not be asked.
inline constexpr float kEndOfTail = 12.99F;

/// The share of the normal distribution that lies above x, for x from 0 to kEndOfTail, within 2e-7. The polynomial is a
/// minimax fit of its logarithm.
template <class V>
ULNA_INLINE V normal_tail(const V& x) {
  return exp2(polynomial(x, -1.F, -1.15112184F, -0.459041522F, -0.0530276573F, 0.00782349881F, -0.00068933976F,
                         2.38614349e-05F));
}

template <class V>
ULNA_INLINE V erf(const V& x) {
  constexpr float kSlope = 1.12837917F;
  const V series = x * polynomial(x * x, kSlope, -kSlope / 3, kSlope / 10, -kSlope / 42, kSlope / 216, -kSlope / 1320);
  const V far = mul_add(normal_tail(min(splat(kEndOfTail), abs(x) * 1.41421356F)), splat(-2.F), splat(1.F));
  return each([](F32 at, F32 a, F32 b) ULNA_LAMBDA { return abs(at) < 0.5F ? a : with_sign_of(at, b); }, x, series,
              far);
}

/// x times a gate that is 0 far below zero, also for an x of -infinity.
template <class V>
ULNA_INLINE V gated(const V& x, const V& gate) {
  return max(splat(-__FLT_MAX__), x) * gate;
}

template <class V>
ULNA_INLINE V gelu(const V& x) {
  const V distance = min(splat(kEndOfTail), abs(x));
  return mul_add(-distance, normal_tail(distance), max(F32{}, x));
}

/// (1 + tanh(u)) / 2 is 1 / (1 + exp(-2 u)). Below -10 the result is under 1e-36, and the power would overflow.
template <class V>
ULNA_INLINE V gelu_tanh(const V& x) {
  constexpr float kSlope = -1.59576912F * 1.44269504F;
  const V low = max(splat(-10.F), x);
  const V within = min(splat(10.F), low);
  return low / (exp2(within * polynomial(within * within, kSlope, kSlope * 0.044715F)) + 1.F);
}

inline constexpr float kLargestAngle = 0x1p20F;

/// For |x| up to kLargestAngle.
template <bool kCosine>
ULNA_INLINE F32 sine_or_cosine(F32 x) {
  using F64 = double __attribute__((vector_size(2 * kVectorBytes)));
  // The sum's low bits count quarter turns. These come off in doubles, with pi / 2 split so that n times its first
  // part is exact: far from 0, floats would leave nothing of a small rest.
  const F32 shifted = mul_add(abs(x), splat(0.636619772F), splat(0x1.8p23F));
  const F64 n = __builtin_convertvector(shifted - 0x1.8p23F, F64);
  const F64 rest = __builtin_convertvector(abs(x), F64) - n * 0x1.921fb544p0 - n * 0x1.0b4611a626331p-34;
  const F32 r = __builtin_convertvector(rest, F32);
  const F32 s = r * r;
  const F32 sine = mul_add(r * s, polynomial(s, -1 / 6.F, 1 / 120.F, -1 / 5040.F, 1 / 362880.F), r);
  const F32 cosine = polynomial(s, 1.F, -0.5F, 1 / 24.F, -1 / 720.F, 1 / 40320.F, -1 / 3628800.F);
  const U32 quarters = U32(shifted) + (kCosine ? 1U : 0U);
  const U32 sign = (quarters << 30 ^ (kCosine ? U32{} : U32(x))) & 0x80000000U;
  return F32(U32((quarters & 1) != 0 ? cosine : sine) ^ sign);
}

}  // namespace ulna::cpu::ULNA_SIMD
