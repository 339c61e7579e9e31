#include "backends/cpu/kernels/binary_functions.hpp"
#include "backends/cpu/kernels/families.hpp"
#include "backends/cpu/simd/math.hpp"

namespace ulna::cpu::ULNA_SIMD {
namespace {

struct Parameters {
  F32 alpha;
  F32 beta;
  F32 lo;
  F32 hi;
};

/// Makes a kernel of a lambda that takes x and the parameters. If it can, it is given Quads.
template <class Function>
MapKernel unary(Function /*stateless*/) {
  return [](const MapArgs& args) __attribute__((flatten)) {
    const Parameters p{splat(args.alpha), splat(args.beta), splat(args.output.lo), splat(args.output.hi)};
    for (Index row = 0; row < args.rows; ++row) {
      const float* x = static_cast<const float*>(args.a.data) + row * args.a.stride;
      float* y = static_cast<float*>(args.y) + row * args.y_stride;
      const auto body = [&](Index at, auto lanes) { lanes.store(y + at, Function{}(lanes.load(x + at), p)); };
      if constexpr (std::is_invocable_v<Function, Quad, Parameters>) {
        for_each_quad(args.columns, body);
      } else {
        for_each_vector(0, args.columns, body);
      }
    }
  };
}

template <BinaryFunction kFunction>
struct BinaryLoop {
  static __attribute__((flatten)) void run(const MapArgs& args) {
    const F32 lo = splat(args.output.lo);
    const F32 hi = splat(args.output.hi);
    for (Index row = 0; row < args.rows; ++row) {
      const SourceRow<float> a(args.a, row);
      const SourceRow<float> b(args.b, row);
      float* y = static_cast<float*>(args.y) + row * args.y_stride;
      for_each_vector(0, args.columns, [&](Index at, auto lanes) {
        lanes.store(y + at, clamp(kFunction(lanes.load(a.at(at)), lanes.load(b.at(at))), lo, hi));
      });
    }
  }
};

ULNA_INLINE F32 floor(F32 x) { return round(x) > x ? round(x) - 1 : round(x); }
ULNA_INLINE F32 unit_clamp(F32 x) { return clamp(x, F32{}, splat(1.F)); }

ULNA_INLINE F32 power_of(F32 a, F32 b) {
  for (int i = 0; i < kLanes; ++i) a[i] = __builtin_powf(a[i], b[i]);
  return a;
}
ULNA_INLINE F32 square_of(F32 a, F32 /*two*/) { return a * a; }
ULNA_INLINE F32 cube_of(F32 a, F32 /*three*/) { return a * a * a; }
/// Unlike a square root, this power of -0 and of -infinity is positive.
ULNA_INLINE F32 root_of(F32 a, F32 /*half*/) { return a == -kInfinity ? -a : sqrt(a) + 0; }

/// The exponents that models use most need no logarithm.
void pow(const MapArgs& args) {
  const float exponent = args.alpha;
  if (exponent == 2) return BinaryLoop<square_of>::run(args);
  if (exponent == 3) return BinaryLoop<cube_of>::run(args);
  if (exponent == 0.5F) return BinaryLoop<root_of>::run(args);
  BinaryLoop<power_of>::run(args);
}

/// The few angles that are too large for the vector function go to the C library.
template <bool kCosine>
__attribute__((flatten)) void wave(const MapArgs& args) {
  for (Index row = 0; row < args.rows; ++row) {
    const float* x = static_cast<const float*>(args.a.data) + row * args.a.stride;
    float* y = static_cast<float*>(args.y) + row * args.y_stride;
    F32 largest = {};
    for_each_vector(0, args.columns, [&](Index at, auto lanes) { largest = max(abs(lanes.load(x + at)), largest); });
    const bool has_large = fold_lanes(largest, [](F32 a, F32 b) { return max(a, b); }) > kLargestAngle;
    for_each_vector(0, args.columns, [&](Index at, auto lanes) {
      const F32 angles = lanes.load(x + at);
      F32 result = sine_or_cosine<kCosine>(angles);
      for (int i = 0; has_large && i < kLanes; ++i) {
        if (abs(angles)[i] > kLargestAngle) result[i] = kCosine ? __builtin_cosf(angles[i]) : __builtin_sinf(angles[i]);
      }
      lanes.store(y + at, result);
    });
  }
}

}  // namespace

void add_elementwise_kernels(KernelSet& set) {
  using P = const Parameters&;
  set.binary = binary_kernels<BinaryLoop>();
  set.pow = pow;
  set.sin = wave<false>;
  set.cos = wave<true>;
  set.sign = unary([](F32 x, P) { return x == 0 ? F32{} : abs(x) > 0 ? with_sign_of(x, splat(1.F)) : x; });
  set.unary = {
      .clamp = unary([](F32 x, P p) { return clamp(x, p.lo, p.hi); }),
      .abs = unary([](F32 x, P) { return abs(x); }),
      .neg = unary([](F32 x, P) { return -x; }),
      .square = unary([](F32 x, P) { return x * x; }),
      .sqrt = unary([](F32 x, P) { return sqrt(x); }),
      .rsqrt = unary([](F32 x, P) { return 1 / sqrt(x); }),
      .reciprocal = unary([](F32 x, P) { return 1 / x; }),
      .floor = unary([](F32 x, P) { return floor(x); }),
      .ceil = unary([](F32 x, P) { return -floor(-x); }),
      .round = unary([](F32 x, P) { return round(x); }),
      .exp = unary([](const auto& x, P) { return exp(x); }),
      .log = unary([](F32 x, P) { return log(x); }),
      .tanh = unary([](const auto& x, P) { return tanh(x); }),
      .erf = unary([](const auto& x, P) { return erf(x); }),
      .sigmoid = unary([](const auto& x, P) { return sigmoid(x); }),
      .silu = unary([](const auto& x, P) { return gated(x, sigmoid(x)); }),
      .hard_sigmoid = unary([](F32 x, P p) { return unit_clamp(mul_add(x, p.alpha, p.beta)); }),
      .hard_swish = unary([](F32 x, P) { return gated(x, unit_clamp(mul_add(x, splat(1 / 6.F), splat(0.5F)))); }),
      .leaky_relu = unary([](F32 x, P p) { return prelu_of(x, p.alpha); }),
      .elu = unary([](F32 x, P p) { return x < 0 ? p.alpha * expm1_of_negative(x) : x; }),
      .softplus = unary([](F32 x, P) { return softplus(x); }),
      .gelu = unary([](const auto& x, P) { return gelu(x); }),
      .gelu_tanh = unary([](const auto& x, P) { return gelu_tanh(x); }),
  };
}

}  // namespace ulna::cpu::ULNA_SIMD
