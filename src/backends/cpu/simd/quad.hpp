// Four vectors that go through a formula side by side. The steps of a polynomial each wait for the last, and a CPU
// looks too few instructions ahead to find the next vector's: one vector at a time, exp takes twice as long.
#pragma once

#include <type_traits>

#include "backends/cpu/simd/vector.hpp"

namespace ulna::cpu::ULNA_SIMD {

struct Quad {
  F32 parts[4];
};

template <class... Operands>
concept HasQuad = (std::is_same_v<Operands, Quad> || ...);

ULNA_INLINE F32 part_of(const Quad& x, int i) { return x.parts[i]; }
ULNA_INLINE F32 part_of(F32 x, int /*i*/) { return x; }
ULNA_INLINE F32 part_of(float x, int /*i*/) { return splat(x); }

/// Applies a function of vectors to Quads, vectors and floats. The result is a Quad if any of them is.
template <class Function, class... Operands>
ULNA_INLINE auto each(const Function& function, const Operands&... x) {
  if constexpr (HasQuad<Operands...>) {
    return Quad{{function(part_of(x, 0)...), function(part_of(x, 1)...), function(part_of(x, 2)...),
                 function(part_of(x, 3)...)}};
  } else {
    return function(part_of(x, 0)...);
  }
}

#define ULNA_ON_QUADS(name, formula)                                              \
  template <class A, class B>                                                     \
    requires HasQuad<A, B>                                                        \
  ULNA_INLINE Quad name(const A& first, const B& second) {                        \
    return each([](F32 a, F32 b) ULNA_LAMBDA { return formula; }, first, second); \
  }
#define ULNA_LAMBDA __attribute__((always_inline))
ULNA_ON_QUADS(operator+, (a + b))
ULNA_ON_QUADS(operator-, (a - b))
ULNA_ON_QUADS(operator*, (a * b))
ULNA_ON_QUADS(operator/, (a / b))
ULNA_ON_QUADS(min, min(a, b))
ULNA_ON_QUADS(max, max(a, b))
#undef ULNA_ON_QUADS

template <class A, class B, class C>
  requires HasQuad<A, B, C>
ULNA_INLINE Quad mul_add(const A& first, const B& second, const C& third) {
  return each([](F32 a, F32 b, F32 c) ULNA_LAMBDA { return mul_add(a, b, c); }, first, second, third);
}
ULNA_INLINE Quad operator-(const Quad& x) {
  return each([](F32 a) ULNA_LAMBDA { return -a; }, x);
}
ULNA_INLINE Quad abs(const Quad& x) {
  return each([](F32 a) ULNA_LAMBDA { return abs(a); }, x);
}

/// Four vectors, `stride` floats apart, as the `lanes` of a kernel's body.
struct Four {
  Index stride = kLanes;
  ULNA_INLINE Quad load(const float* from) const {
    return {{Whole::load(from), Whole::load(from + stride), Whole::load(from + 2 * stride),
             Whole::load(from + 3 * stride)}};
  }
  ULNA_INLINE void store(float* to, const Quad& x) const {
    ULNA_UNROLL
    for (int i = 0; i < 4; ++i) Whole::store(to + i * stride, x.parts[i]);
  }
};

ULNA_INLINE F32 sum_of_parts(const Quad& x) { return (x.parts[0] + x.parts[1]) + (x.parts[2] + x.parts[3]); }

/// As `for_each_vector`, with Four as long as there are so many.
template <class Body>
ULNA_INLINE void for_each_quad(Index count, const Body& body) {
  Index at = 0;
  for (; at + Index{4} * kLanes <= count; at += Index{4} * kLanes) body(at, Four{});
  for_each_vector(at, count, body);
}

}  // namespace ulna::cpu::ULNA_SIMD
