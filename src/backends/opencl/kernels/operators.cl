// The elementwise operators, on one element. Those with parameters take them as two floats.

// x * gate, for a gate that falls to 0 faster than x grows: so -infinity gives 0, not NaN.
INLINE float gated(float x, float gate) { return gate == 0.0f ? -0.0f : x * gate; }
INLINE float real_sigmoid(float x) { return 1.0f / (1.0f + exp(-x)); }
INLINE float real_silu(float x) { return gated(x, real_sigmoid(x)); }
INLINE float real_hard_swish(float x) { return gated(x, clamped(fma(x, 1.0f / 6.0f, 0.5f), 0.0f, 1.0f)); }
INLINE float real_gelu(float x) { return gated(x, 0.5f * erfc(-M_SQRT1_2_F * x)); }
// (1 + tanh(u)) / 2 is sigmoid(2 u), which does not cancel for a negative u.
INLINE float real_gelu_tanh(float x) { return gated(x, real_sigmoid(1.5957691216f * fma(0.044715f * x, x * x, x))); }
INLINE float real_softplus(float x) { return (x < 0.0f ? 0.0f : x) + log1p(exp(-fabs(x))); }
INLINE float real_neg(float x) { return -x; }
INLINE float real_sign(float x) { return x > 0.0f ? 1.0f : x < 0.0f ? -1.0f : x; }
INLINE float real_square(float x) { return x * x; }
INLINE float real_reciprocal(float x) { return quotient(1.0f, x); }
INLINE float real_hard_sigmoid(float x, float2 p) { return clamped(fma(p.x, x, p.y), 0.0f, 1.0f); }
INLINE float real_leaky_relu(float x, float2 p) { return x < 0.0f ? p.x * x : x; }
INLINE float real_elu(float x, float2 p) { return x < 0.0f ? p.x * expm1(x) : x; }
INLINE float real_clamp(float x, float2 p) { return clamped(x, p.x, p.y); }

#define any_add(a, b) ((a) + (b))
#define any_subtract(a, b) ((a) - (b))
#define any_multiply(a, b) ((a) * (b))
#define any_equal(a, b) ((a) == (b))
#define any_not_equal(a, b) ((a) != (b))
#define any_less(a, b) ((a) < (b))
#define any_less_equal(a, b) ((a) <= (b))
#define any_greater(a, b) ((a) > (b))
#define any_greater_equal(a, b) ((a) >= (b))

// A quotient that rounds up to a whole number is still below it.
INLINE float real_floor_div(float a, float b) {
  const float rounded = quotient(a, b);
  const float rest = fma(-rounded, b, a);
  return floor(rounded) - (rounded == floor(rounded) && (b < 0.0f ? rest > 0.0f : rest < 0.0f) ? 1.0f : 0.0f);
}
INLINE float real_floor_mod(float a, float b) {
  const float rest = fmod(a, b);
  return rest != 0.0f && (rest < 0.0f) != (b < 0.0f) ? rest + b : rest;
}
INLINE float real_max(float a, float b) { return isnan(a) || a > b ? a : b; }
INLINE float real_min(float a, float b) { return isnan(a) || a < b ? a : b; }
INLINE float real_squared_difference(float a, float b) { return (a - b) * (a - b); }
INLINE float real_prelu(float a, float b) { return a < 0.0f ? a * b : a; }

// Integers are computed in 64 bits, and wrap when they are stored. A divisor of 0 is reported by NONZERO.
INLINE long whole_abs(long x) { return x < 0 ? -(ulong)x : x; }
INLINE long whole_neg(long x) { return -(ulong)x; }
INLINE long whole_sign(long x) { return (x > 0) - (x < 0); }
INLINE long whole_square(long x) { return (ulong)x * x; }
INLINE long whole_not(long x) { return ~x; }
INLINE long whole_same(long x) { return x; }
INLINE long whole_add(long a, long b) { return (ulong)a + b; }
INLINE long whole_subtract(long a, long b) { return (ulong)a - b; }
INLINE long whole_multiply(long a, long b) { return (ulong)a * b; }
INLINE long whole_div(long a, long b) { return b == -1 ? whole_neg(a) : a / b; }
INLINE long whole_mod(long a, long b) { return b == -1 ? 0 : a % b; }
INLINE bool steps_down(long a, long b) { return whole_mod(a, b) != 0 && (a < 0) != (b < 0); }
INLINE long whole_floor_div(long a, long b) { return whole_div(a, b) - steps_down(a, b); }
INLINE long whole_floor_mod(long a, long b) { return whole_mod(a, b) + (steps_down(a, b) ? b : 0); }
INLINE long whole_max(long a, long b) { return a < b ? b : a; }
INLINE long whole_min(long a, long b) { return a < b ? a : b; }
INLINE long whole_squared_difference(long a, long b) { return whole_square(whole_subtract(a, b)); }
INLINE long whole_prelu(long a, long b) { return a < 0 ? whole_multiply(a, b) : a; }
INLINE long whole_and(long a, long b) { return a & b; }
INLINE long whole_or(long a, long b) { return a | b; }
INLINE long whole_xor(long a, long b) { return a ^ b; }
INLINE long whole_shift_left(long a, long b) { return (ulong)b < 64 ? (ulong)a << b : 0; }
INLINE long whole_shift_right(long a, long b) { return a >> ((ulong)b < 63 ? b : 63); }
INLINE long whole_clamp(long x, long2 range) { return whole_min(whole_max(x, range.x), range.y); }
#define NONZERO(b) ((b) != 0 ? (long)(b) : (FAULT, 1L))
