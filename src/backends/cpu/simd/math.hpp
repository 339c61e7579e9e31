// Transcendental functions on vectors, within a few units in the last place. NaN passes through all of them.
#pragma once

#include "backends/cpu/simd/vector.hpp"

namespace ulna::cpu::ULNA_SIMD {

/// c0 + x * (c1 + x * (...)).
template <class... Rest>
ULNA_INLINE F32 polynomial(F32 x, float c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(c0);
  } else {
    return mul_add(polynomial(x, rest...), x, splat(c0));
  }
}

ULNA_INLINE F32 with_sign_of(F32 sign, F32 magnitude) { return F32(I32(magnitude) | (I32(sign) & INT32_MIN)); }

/// exp(x) = 2^n * (1 + fraction), for x within +-100.
struct ExpParts {
  F32 two_to_n;
  F32 fraction;
};

ULNA_INLINE ExpParts exp_parts(F32 x, float exponent_bias = 127) {
  // The sum's low bits hold n and the bias. ln 2 is split so that n times its first part is exact.
  const F32 magic = splat(0x1.8p23F + exponent_bias);
  const F32 shifted = mul_add(x, splat(1.44269504F), magic);
  const F32 n = shifted - magic;
  const F32 r = mul_add(n, splat(2.12194440e-4F), mul_add(n, splat(-0.693359375F), x));
  const F32 tail = polynomial(r, 0.5F, 1 / 6.F, 1 / 24.F, 1 / 120.F, 1 / 720.F, 1 / 5040.F);
  return {F32(U32(shifted) << 23), mul_add(tail * r, r, r)};
}

/// For x <= 0, where it cannot overflow. Below the normal floats it gives 0.
ULNA_INLINE F32 exp_of_negative(F32 x) {
  const ExpParts parts = exp_parts(max(splat(-88.F), x));
  return mul_add(parts.two_to_n, parts.fraction, parts.two_to_n);
}

ULNA_INLINE F32 exp(F32 x) {
  // With half of 2^n, the largest results do not overflow early.
  const ExpParts parts = exp_parts(clamp(x, splat(-87.3F), splat(89.F)), 126);
  return mul_add(parts.two_to_n, parts.fraction, parts.two_to_n) * 2;
}

/// exp(x) - 1 for x <= 0, exact near 0 too.
ULNA_INLINE F32 expm1_of_negative(F32 x) {
  const ExpParts parts = exp_parts(max(splat(-88.F), x));
  return mul_add(parts.two_to_n, parts.fraction, parts.two_to_n - 1);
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

ULNA_INLINE F32 sigmoid(F32 x) {
  const F32 e = exp_of_negative(-abs(x));
  return (x > 0 ? splat(1.F) : e) / (e + 1);
}

ULNA_INLINE F32 tanh(F32 x) {
  const F32 e = expm1_of_negative(abs(x) * -2);
  return with_sign_of(x, abs(e / (e + 2)));
}

ULNA_INLINE F32 softplus(F32 x) {
  const F32 e = exp_of_negative(-abs(x));
  return max(F32{}, x) + twice_atanh(e / (e + 2));
}

/// 1 - erf(x) for x >= 0, within 2e-7: Abramowitz and Stegun, 7.1.26.
ULNA_INLINE F32 erfc_of_positive(F32 x) {
  const F32 t = 1 / mul_add(x, splat(0.3275911F), splat(1.F));
  return t * polynomial(t, 0.254829592F, -0.284496736F, 1.421413741F, -1.453152027F, 1.061405429F) *
         exp_of_negative(-x * x);
}

ULNA_INLINE F32 erf(F32 x) {
  constexpr float kSlope = 1.12837917F;
  const F32 series =
      x * polynomial(x * x, kSlope, -kSlope / 3, kSlope / 10, -kSlope / 42, kSlope / 216, -kSlope / 1320);
  return abs(x) < 0.5F ? series : with_sign_of(x, 1 - erfc_of_positive(abs(x)));
}

/// x times a gate that is 0 far below zero, also for an x of -infinity.
ULNA_INLINE F32 gated(F32 x, F32 gate) { return max(splat(-__FLT_MAX__), x) * gate; }

ULNA_INLINE F32 gelu(F32 x) {
  const F32 tail = erfc_of_positive(abs(x) * 0.707106781F) * 0.5F;
  return gated(x, x > 0 ? 1 - tail : tail);
}

/// (1 + tanh(u)) / 2 is sigmoid(2 u).
ULNA_INLINE F32 gelu_tanh(F32 x) {
  return gated(x, sigmoid(x * polynomial(x * x, 1.59576912F, 1.59576912F * 0.044715F)));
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
