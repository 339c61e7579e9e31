// Reductions, softmax and norms. Where the axis is the last, a vector runs along it; otherwise across it.
#include "backends/cpu/kernels/binary_functions.hpp"
#include "backends/cpu/kernels/families.hpp"
#include "backends/cpu/simd/math.hpp"

namespace ulna::cpu::ULNA_SIMD {
namespace {

/// Long sums go in blocks of so many steps, so that rounding errors do not grow with their length.
constexpr Index kBlock = 256;

/// Folds `term(i)` for i below `count`, in four chains.
template <BinaryFunction kCombine, class Term>
ULNA_INLINE F32 fold_terms(Index count, F32 identity, const Term& term) {
  F32 total = identity;
  Index i = 0;
  while (i + 4 <= count) {
    F32 chains[] = {identity, identity, identity, identity};
    for (const Index end = least(count, i + kBlock); i + 4 <= end; i += 4) {
      ULNA_UNROLL
      for (int j = 0; j < 4; ++j) chains[j] = kCombine(chains[j], term(i + j));
    }
    total = kCombine(total, kCombine(kCombine(chains[0], chains[1]), kCombine(chains[2], chains[3])));
  }
  for (; i < count; ++i) total = kCombine(total, term(i));
  return total;
}

template <class Term>
ULNA_INLINE F32 sum_of_quads(Index count, const Term& term) {
  F32 total = {};
  for (Index i = 0; i < count;) {
    F32 block = {};
    for (const Index end = least(count, i + kBlock / 4); i < end; ++i) block += sum_of_parts(term(i));
    total += block;
  }
  return total;
}

/// A line of elements along the last axis. A fold gives its result in every lane.
struct Row {
  Index length;

  template <BinaryFunction kCombine, class Term>
  ULNA_INLINE F32 fold(float identity, const Term& term) const {
    F32 total =
        fold_terms<kCombine>(length / kLanes, splat(identity), [&](Index i) { return term(i * kLanes, Whole{}); });
    if (const Part part{static_cast<int>(length % kLanes)}; part.count > 0) {
      total = kCombine(total, part.keep(term(length - part.count, part), splat(identity)));
    }
    return splat(fold_lanes(total, [](F32 a, F32 b) { return kCombine(a, b); }));
  }
  /// For terms that take Four too.
  template <class Term>
  ULNA_INLINE F32 sum_in_quads(const Term& term) const {
    const Index quads = length / kLanes / 4;
    F32 total = sum_of_quads(quads, [&](Index i) { return term(i * 4 * kLanes, Four{}); });
    for_each_vector(quads * 4 * kLanes, length,
                    [&](Index at, auto lanes) { total += lanes.keep(term(at, lanes), F32{}); });
    return splat(sum_of_lanes(total));
  }
  template <class Body>
  ULNA_INLINE void for_each(const Body& body) const {
    for_each_vector(0, length, body);
  }
  static ULNA_INLINE void store_folded(float* y, F32 folded) { *y = folded[0]; }
};

/// One line for each lane, along an axis that is not the last.
template <class Lanes>
struct Columns {
  Index length;
  Index stride;
  Lanes lanes;

  template <BinaryFunction kCombine, class Term>
  ULNA_INLINE F32 fold(float identity, const Term& term) const {
    return fold_terms<kCombine>(length, splat(identity), [&](Index i) { return term(i * stride, lanes); });
  }
  template <class Term>
  ULNA_INLINE F32 sum_in_quads(const Term& term) const {
    F32 total = sum_of_quads(length / 4, [&](Index i) {
      if constexpr (std::is_same_v<Lanes, Whole>) {
        return term(i * 4 * stride, Four{stride});
      } else {
        Quad terms;
        for (Index j = 0; j < 4; ++j) terms.parts[j] = term((i * 4 + j) * stride, lanes);
        return terms;
      }
    });
    for (Index i = length / 4 * 4; i < length; ++i) total += term(i * stride, lanes);
    return total;
  }
  template <class Body>
  ULNA_INLINE void for_each(const Body& body) const {
    for (Index i = 0; i < length; ++i) body(i * stride, lanes);
  }
  ULNA_INLINE void store_folded(float* y, F32 folded) const { lanes.store(y, folded); }
};

/// Calls `visit(line, outer, column)` for each Row or Columns.
template <class Visit>
ULNA_INLINE void for_each_line(const AxisArgs& args, const Visit& visit) {
  for (Index outer = 0; outer < args.outer; ++outer) {
    if (args.inner == 1) {
      visit(Row{args.length}, outer, 0);
    } else {
      for_each_vector(0, args.columns, [&](Index at, auto lanes) {
        visit(Columns<decltype(lanes)>{args.length, args.inner, lanes}, outer, at);
      });
    }
  }
}

template <BinaryFunction kCombine>
__attribute__((flatten)) void reduce(const AxisArgs& args, float identity) {
  for_each_line(args, [&](auto line, Index outer, Index column) {
    const float* x = args.x + outer * args.length * args.inner + column;
    const F32 folded = line.template fold<kCombine>(identity, [&](Index at, auto lanes) { return lanes.load(x + at); });
    line.store_folded(args.y + outer * args.inner + column, folded * args.factor);
  });
}

__attribute__((flatten)) void log_sum_exp(const AxisArgs& args) {
  for_each_line(args, [&](auto line, Index outer, Index column) {
    const float* x = args.x + outer * args.length * args.inner + column;
    const F32 top =
        line.template fold<max_or_nan>(-kInfinity, [&](Index at, auto lanes) { return lanes.load(x + at); });
    const F32 sum =
        line.template fold<sum_of>(0, [&](Index at, auto lanes) { return exp_of_negative(lanes.load(x + at) - top); });
    line.store_folded(args.y + outer * args.inner + column, abs(top) < kInfinity ? top + log(sum) : top);
  });
}

ULNA_INLINE F32 larger_of(F32 a, F32 b) { return max(a, b); }

template <bool kLog>
__attribute__((flatten)) void softmax(const AxisArgs& args) {
  const F32 beta = splat(args.factor);
  for_each_line(args, [&](auto line, Index outer, Index column) {
    const float* x = args.x + outer * args.length * args.inner + column;
    float* y = args.y + (x - args.x);
    const F32 top = line.template fold<larger_of>(-kInfinity, [&](Index at, auto lanes) { return lanes.load(x + at); });
    const F32 sum = line.sum_in_quads([&](Index at, auto lanes) {
      const auto shifted = (lanes.load(x + at) - top) * beta;
      const auto e = exp_of_negative(shifted);
      lanes.store(y + at, kLog ? shifted : e);
      return e;
    });
    const F32 last = kLog ? log(sum) : 1 / sum;
    line.for_each([&](Index at, auto lanes) {
      lanes.store(y + at, kLog ? lanes.load(y + at) - last : lanes.load(y + at) * last);
    });
  });
}

/// Each pass over a row waits for the last one's result, so a few rows go through each pass together.
__attribute__((flatten)) void norm(const NormArgs& shared) {
  constexpr Index kRows = 4;
  const NormArgs args = shared;
  const Row line{args.columns};
  const float share = 1 / static_cast<float>(args.columns);
  for (Index first = 0; first < args.rows; first += kRows) {
    const auto for_each_row = [&](const auto& pass) {
      for (Index i = 0; i < least(kRows, args.rows - first); ++i) pass(i, args.x + (first + i) * args.columns);
    };
    // Far from zero, one float cannot hold the mean well enough: it is a rough one, and the mean of what that leaves.
    F32 rough[kRows] = {};
    F32 rest[kRows] = {};
    F32 factors[kRows] = {};
    if (args.centres) {
      for_each_row([&](Index i, const float* x) {
        rough[i] = line.fold<sum_of>(0, [&](Index at, auto lanes) { return lanes.load(x + at); }) * share;
      });
      for_each_row([&](Index i, const float* x) {
        rest[i] = line.fold<sum_of>(0, [&](Index at, auto lanes) { return lanes.load(x + at) - rough[i]; }) * share;
      });
    }
    for_each_row([&](Index i, const float* x) {
      const F32 squares = line.fold<sum_of>(0, [&](Index at, auto lanes) {
        const F32 centred = lanes.load(x + at) - rough[i] - rest[i];
        return centred * centred;
      });
      factors[i] = 1 / sqrt(squares * share + args.epsilon);
    });
    for_each_row([&](Index i, const float* x) {
      float* y = args.y + (x - args.x);
      const F32 factor = factors[i];
      const F32 centre = rough[i];
      const F32 shift = rest[i];
      const auto normed = [&](Index at, auto lanes) { return (lanes.load(x + at) - centre - shift) * factor; };
      if (args.scale != nullptr && args.bias != nullptr) {
        return for_each_quad(args.columns, [&](Index at, auto lanes) {
          lanes.store(y + at, mul_add(normed(at, lanes), lanes.load(args.scale + at), lanes.load(args.bias + at)));
        });
      }
      line.for_each([&](Index at, auto lanes) {
        const F32 scale = args.scale != nullptr ? lanes.load(args.scale + at) : splat(1.F);
        lanes.store(y + at,
                    mul_add(normed(at, lanes), scale, args.bias != nullptr ? lanes.load(args.bias + at) : F32{}));
      });
    });
  }
}

__attribute__((flatten)) void channel_moments(const ChannelArgs& args) {
  for_each_vector(0, args.columns, [&](Index column, auto lanes) {
    const auto x = [&](Index row) { return lanes.load(args.x + row * args.columns + column); };
    const F32 centre = fold_terms<sum_of>(args.rows, F32{}, x) / static_cast<float>(args.rows);
    F32 sum = {};
    F32 squares = {};
    for (Index row = 0; row < args.rows; ++row) {
      const F32 distance = x(row) - centre;
      sum += distance;
      squares += distance * distance;
    }
    lanes.store(args.table + column, centre);
    lanes.store(args.table + args.columns + column, sum);
    lanes.store(args.table + 2 * args.columns + column, squares);
  });
}

__attribute__((flatten)) void channel_affine(const ChannelArgs& args) {
  const float* centres = args.table;
  const float* factors = centres + args.columns;
  const float* biases = factors + args.columns;
  for (Index row = 0; row < args.rows; ++row) {
    const float* x = args.x + row * args.columns;
    float* y = args.y + row * args.y_stride;
    for_each_vector(0, args.columns, [&](Index at, auto lanes) {
      lanes.store(y + at, mul_add(lanes.load(x + at) - lanes.load(centres + at), lanes.load(factors + at),
                                  lanes.load(biases + at)));
    });
  }
}

}  // namespace

void add_axis_kernels(KernelSet& set) {
  set.reduce_sum = [](const AxisArgs& args) { reduce<sum_of>(args, 0); };
  set.reduce_max = [](const AxisArgs& args) { reduce<max_or_nan>(args, -kInfinity); };
  set.reduce_min = [](const AxisArgs& args) { reduce<min_or_nan>(args, kInfinity); };
  set.reduce_product = [](const AxisArgs& args) { reduce<product_of>(args, 1); };
  set.log_sum_exp = log_sum_exp;
  set.softmax = softmax<false>;
  set.log_softmax = softmax<true>;
  set.norm = norm;
  set.channel_moments = channel_moments;
  set.channel_affine = channel_affine;
}

}  // namespace ulna::cpu::ULNA_SIMD
