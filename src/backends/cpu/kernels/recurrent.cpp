// One step of one sequence in a recurrent layer, after the products.
#include "backends/cpu/kernels/families.hpp"
#include "backends/cpu/simd/math.hpp"

namespace ulna::cpu::ULNA_SIMD {
namespace {

using Kind = GateFunction::Kind;

__attribute__((noinline)) F32 activate_rarely(const GateFunction& f, F32 x) {
  const F32 line = mul_add(x, splat(f.alpha), splat(f.beta));
  switch (f.kind) {
    case Kind::Relu: return x < 0 ? F32{} : x;
    case Kind::Affine: return line;
    case Kind::LeakyRelu: return x < 0 ? f.alpha * x : x;
    case Kind::ThresholdedRelu: return x > f.alpha ? x : F32{};
    case Kind::ScaledTanh: return f.alpha * tanh(f.beta * x);
    case Kind::HardSigmoid: return clamp(line, F32{}, splat(1.F));
    case Kind::Elu: return x < 0 ? f.alpha * expm1_of_negative(x) : x;
    case Kind::Softsign: return x / (1 + abs(x));
    default: return softplus(x);
  }
}

ULNA_INLINE F32 activate(const GateFunction& f, F32 x) {
  return f.kind == Kind::Sigmoid ? sigmoid(x) : f.kind == Kind::Tanh ? tanh(x) : activate_rarely(f, x);
}

/// A vector of hidden units.
template <class Lanes>
struct Units {
  const GateArgs& args;
  Index at;
  Lanes lanes;

  ULNA_INLINE F32 load(const float* rows, int gate = 0) const { return lanes.load(rows + gate * args.units + at); }
  ULNA_INLINE void store(float* row, F32 value) const { lanes.store(row + at, value); }
  ULNA_INLINE F32 sum(int gate) const { return load(args.from_input, gate) + load(args.from_state, gate); }
  ULNA_INLINE F32 squash(int function, F32 x) const {
    return activate(args.functions[function], clamp(x, splat(args.clip.lo), splat(args.clip.hi)));
  }
};

/// Stores `hidden(units)` as the new state and as the output.
template <class Hidden>
ULNA_INLINE void step(const GateArgs& args, const Hidden& hidden) {
  for_each_vector(0, args.units, [&](Index at, auto lanes) {
    const Units<decltype(lanes)> units{args, at, lanes};
    const F32 value = hidden(units);
    units.store(args.hidden, value);
    units.store(args.y, value);
  });
}

__attribute__((flatten)) void rnn_step(const GateArgs& args) {
  step(args, [](const auto& units) { return units.squash(0, units.sum(0)); });
}

__attribute__((flatten)) void gru_reset(const GateArgs& args) {
  for_each_vector(0, args.units, [&](Index at, auto lanes) {
    const Units<decltype(lanes)> units{args, at, lanes};
    units.store(args.cell, units.squash(0, units.sum(1)) * units.load(args.hidden));
  });
}

__attribute__((flatten)) void gru_step(const GateArgs& args) {
  step(args, [&](const auto& units) {
    const F32 update = units.squash(0, units.sum(0));
    F32 memory = units.load(args.from_state, 2);
    if (args.linear_before_reset) memory *= units.squash(0, units.sum(1));
    return mul_add(1 - update, units.squash(1, units.load(args.from_input, 2) + memory),
                   update * units.load(args.hidden));
  });
}

__attribute__((flatten)) void lstm_step(const GateArgs& args) {
  step(args, [&](const auto& units) {
    F32 cell = units.load(args.cell);
    const auto peeping = [&](int gate) {
      const F32 sum = units.sum(gate);
      return units.squash(0, args.peepholes != nullptr ? mul_add(units.load(args.peepholes, gate), cell, sum) : sum);
    };
    const F32 input = peeping(0);
    const F32 forget = args.coupled_gates ? 1 - input : peeping(2);
    cell = clamp(mul_add(forget, cell, input * units.squash(1, units.sum(3))), splat(args.cell_clip.lo),
                 splat(args.cell_clip.hi));
    units.store(args.cell, cell);
    return peeping(1) * activate(args.functions[2], cell);
  });
}

void multiply_rows(const RowProductArgs& args) {
  static_assert(kDotDepth == 2);
  constexpr Index kStep = Index{2} * kLanes;
  for (Index row = 0; row < args.rows; ++row) {
    const std::int8_t* w = args.weights + row * args.depth;
    I32 sums = {};
    Index k = 0;
    for (; k + kStep <= args.depth; k += kStep) {
      sums = dot_add(load<I32>(args.x + k), I32((widen_bytes_to_16(w + k) ^ 0x80) - 0x80), sums);
    }
    const float bits = fold_lanes(F32(sums), [](F32 a, F32 b) { return F32(I32(a) + I32(b)); });
    auto sum = __builtin_bit_cast(std::int32_t, bits);
    for (; k < args.depth; ++k) sum += args.x[k] * w[k];
    args.y[row] = sum;
  }
}

}  // namespace

void add_recurrent_kernels(KernelSet& set) {
  set.rnn_step = rnn_step;
  set.gru_reset = gru_reset;
  set.gru_step = gru_step;
  set.lstm_step = lstm_step;
  set.multiply_rows = multiply_rows;
}

}  // namespace ulna::cpu::ULNA_SIMD
