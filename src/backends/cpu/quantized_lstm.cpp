// TFLite's integer LSTM, bit for bit: a state that was one step off would drift.
#include <cmath>

#include "backends/cpu/product.hpp"
#include "backends/reference/tflite/fixed_point.hpp"
#include "graph/ops/fixed_point.hpp"

namespace ulna::cpu {
namespace {

using L = QuantizedLstm;
using reference::tflite::kFixed16;
using reference::tflite::Multiplier;
using reference::tflite::saturate;

/// The longest row whose products with steps of 9 bits are sure to fit in int32.
constexpr Index kMostDepth = 1 << 16;

/// x / 2^shift, with a tie going away from zero.
Index shifted(Index x, int shift) {
  return shift <= 0 ? x : (x + (Index{1} << (shift - 1)) - (x < 0 ? 1 : 0)) >> shift;
}

/// Multiplier::operator(), for the compiler to inline.
[[gnu::always_inline]] inline Index times(const Multiplier& m, Index x) {
  x = saturate(x, 32);
  if (m.exponent > 0) x = saturate(x * (Index{1} << std::min(m.exponent, 31)), 32);
  return shifted(std::min<Index>(INT32_MAX, (x * m.mantissa + (1 << 30)) >> 31), -m.exponent);
}

/// The largest magnitude that a clip leaves. One below a step is none.
Index clip_bound(float real_bound, float scale, int bits) {
  const float steps = real_bound / scale;
  return steps >= 1 ? saturate(static_cast<Index>(std::min(steps, 0x1p16F)), bits) : Index{1} << bits;
}

/// The sigmoid or the hyperbolic tangent of every int16, with the entry for 0 at the result.
const std::int16_t* squash_table(const Context& context, bool is_sigmoid, int integer_bits) {
  constexpr Index kHalf = 1 << 15;
  const auto make = [&] {
    Buffer buffer(2 * kHalf * sizeof(std::int16_t));
    std::int16_t* table = buffer.as<std::int16_t>() + kHalf;
    reference::tflite::FixedPoint::tabulate(is_sigmoid, integer_bits, table);
    for (Index x = 1; x < kHalf; ++x) table[x] = static_cast<std::int16_t>((is_sigmoid ? INT16_MAX : 0) - table[-x]);
    return buffer;
  };
  WeightStore& store = context.lowering.weights();
  return store.get({&kFixed16, is_sigmoid ? "sigmoid" : "tanh", {integer_bits}}, make).as<std::int16_t>() + kHalf;
}

/// Absent unless it is a power of two that the arithmetic allows.
std::optional<int> cell_exponent(float scale) {
  const double exponent = std::log2(scale);
  if (!(exponent >= -15.001 && exponent <= -8.999 && std::abs(exponent - std::round(exponent)) < 1e-3)) return {};
  return static_cast<int>(std::round(exponent));
}

class LstmKernel {
 public:
  LstmKernel(const Context& context, const Node& node) : kernels_(context.kernels), node_(node), op_(*node.op.as<L>()) {
    const auto type = [&](int input) -> const TensorType& { return context.type(node.inputs[input]); };
    const auto scale = [&](int input) { return type(input).quant->scale(); };
    steps_ = type(0).shape[0];
    batch_ = type(0).shape[1];
    features_ = type(0).shape[2];
    cells_ = type(L::kCellState).shape[1];
    outputs_ = type(L::kOutputState).shape[1];
    x_zero_point_ = type(0).quant->zero_point();
    state_zero_point_ = type(L::kOutputState).quant->zero_point();
    y_zero_point_ = context.type(node.outputs[0]).quant->zero_point();
    cell_exponent_ = cell_exponent(scale(L::kCellState)).value();
    cell_bound_ = clip_bound(op_.cell_clip, scale(L::kCellState), 16);
    output_bound_ = clip_bound(op_.projection_clip, scale(L::kOutputState), 8);
    to_hidden_ = Multiplier::of(static_cast<float>(0x1p-30 / op_.hidden_scale));
    if (has(L::kProjection))
      to_output_ = Multiplier::of(scale(L::kProjection) * op_.hidden_scale / scale(L::kOutputState));
    squash_cell_ = squash_table(context, false, 15 + cell_exponent_);
    for (int which = first_gate(); which < L::kGates; ++which) {
      Gate& gate = gates_[which];
      const bool has_norm = has(L::kNormFactors + which);
      const float gate_scale = has_norm ? op_.gate_scales[which] : 0x1p-12F;
      const auto factor = [&](int weights, float of) { return Multiplier::of(scale(weights) * of / gate_scale); };
      gate.from_x = factor(L::kWeights + which, scale(0));
      gate.from_output = factor(L::kRecurrentWeights + which, scale(L::kOutputState));
      if (peeps(which)) gate.from_cell = factor(L::peephole(which), std::ldexp(1.0F, cell_exponent_));
      if (has_norm) gate.norm_scale = scale(L::kNormFactors + which);
      gate.from_norm = Multiplier::of(gate.norm_scale).shifted(12);
      gate.squash = squash_table(context, which != L::kCandidate, 3);
    }
  }

  Index scratch_bytes() const {
    return 4 * std::max(cells_, outputs_) + 2 * (features_ + outputs_ + L::kGates * cells_);
  }

  void operator()(const Frame& frame) const {
    const Index multiplications = steps_ * L::kGates * cells_ * (features_ + outputs_);
    frame.team().run_ranges(batch_, kMultiplicationsPerTask / multiplications, [&](Index b, Index last, int thread) {
      for (; b < last; ++b) run_sequence(frame, b, frame.thread_scratch(thread));
    });
  }

 private:
  struct Gate {
    Multiplier from_x;
    Multiplier from_output;
    Multiplier from_cell;
    Multiplier from_norm;
    float norm_scale = 0;
    const std::int16_t* squash = nullptr;
  };
  /// One sequence's. x and the output count steps from their zero points.
  struct State {
    std::int32_t* products;
    std::int16_t* x;
    std::int16_t* output;
    std::int16_t* gates;
    std::int16_t* cell;
  };

  bool has(int input) const { return node_.input(input) != kNoValue; }
  bool peeps(int which) const { return which != L::kCandidate && has(L::peephole(which)); }
  int first_gate() const { return has(L::kWeights + L::kInputGate) ? L::kInputGate : L::kForgetGate; }

  void multiply(const Frame& frame, int weights, Index rows, const std::int16_t* x, Index depth, const State& s) const {
    kernels_.multiply_rows({frame.read<std::int8_t>(node_.inputs[weights]), rows, depth, x, s.products});
  }

  std::int16_t* compute_gate(const Frame& frame, int which, const State& s) const {
    const Gate gate = gates_[which];
    std::int16_t* sums = s.gates + which * cells_;
    const auto add = [&](Index i, Index term) { sums[i] = static_cast<std::int16_t>(saturate(sums[i] + term, 16)); };
    const auto* bias = frame.read<std::int32_t>(node_.inputs[L::kBiases + which]);
    const auto* norm_factors = frame.read<std::int16_t>(node_.input(L::kNormFactors + which));
    std::fill_n(sums, cells_, 0);
    multiply(frame, L::kWeights + which, cells_, s.x, features_, s);
    for (Index i = 0; i < cells_; ++i)
      add(i, times(gate.from_x, Index{s.products[i]} + (norm_factors == nullptr ? bias[i] : 0)));
    multiply(frame, L::kRecurrentWeights + which, cells_, s.output, outputs_, s);
    for (Index i = 0; i < cells_; ++i) add(i, times(gate.from_output, s.products[i]));
    if (peeps(which)) {
      const auto* peephole = frame.read<std::int16_t>(node_.inputs[L::peephole(which)]);
      for (Index i = 0; i < cells_; ++i) add(i, times(gate.from_cell, Index{peephole[i]} * s.cell[i]));
    }
    if (norm_factors != nullptr) normalize(gate, norm_factors, bias, sums);
    for (Index i = 0; i < cells_; ++i) sums[i] = gate.squash[sums[i]];
    return sums;
  }

  /// The mean and the normalised values have 10 fractional bits.
  void normalize(const Gate& gate, const std::int16_t* factors, const std::int32_t* bias, std::int16_t* values) const {
    constexpr Index kOne = 1 << 10;
    Index sum = 0;
    Index squares = 0;
    for (Index i = 0; i < cells_; ++i) {
      sum += values[i];
      squares += Index{values[i]} * values[i];
    }
    const Index mean = sum * kOne / cells_;
    Index variance = (squares * (kOne * kOne / cells_) - mean * mean) / (kOne * kOne);
    if (variance < 1) variance = static_cast<Index>(std::clamp(10000 * gate.norm_scale, 1.0F, 0x1p30F));
    const Multiplier over_deviation = Multiplier::reciprocal_root(variance);
    for (Index i = 0; i < cells_; ++i) {
      const Index scaled = times(over_deviation, values[i] * kOne - mean) * factors[i] + bias[i];
      values[i] = static_cast<std::int16_t>(saturate(times(gate.from_norm, shifted(scaled, 10)), 16));
    }
  }

  void step(const Frame& frame, const State& s) const {
    const std::int16_t* forget = compute_gate(frame, L::kForgetGate, s);
    const std::int16_t* admit = first_gate() == L::kInputGate ? compute_gate(frame, L::kInputGate, s) : nullptr;
    const std::int16_t* candidate = compute_gate(frame, L::kCandidate, s);
    for (Index i = 0; i < cells_; ++i) {
      const Index share = admit != nullptr ? admit[i] : INT16_MAX - forget[i];
      const Index sum = shifted(Index{forget[i]} * s.cell[i], 15) + shifted(share * candidate[i], 30 + cell_exponent_);
      s.cell[i] = static_cast<std::int16_t>(std::clamp(saturate(sum, 16), -cell_bound_, cell_bound_));
    }
    std::int16_t* hidden = compute_gate(frame, L::kOutputGate, s);
    const bool projects = has(L::kProjection);
    for (Index i = 0; i < cells_; ++i) {
      const Index stored =
          saturate(times(to_hidden_, Index{hidden[i]} * squash_cell_[s.cell[i]]) + op_.hidden_zero_point, 8);
      (projects ? hidden : s.output)[i] =
          static_cast<std::int16_t>(stored - (projects ? op_.hidden_zero_point : state_zero_point_));
    }
    if (!projects) return;
    multiply(frame, L::kProjection, outputs_, hidden, cells_, s);
    const auto* bias = frame.read<std::int32_t>(node_.input(L::kProjectionBias));
    for (Index i = 0; i < outputs_; ++i) {
      const Index stored =
          saturate(times(to_output_, Index{s.products[i]} + (bias != nullptr ? bias[i] : 0)) + state_zero_point_, 8);
      s.output[i] = static_cast<std::int16_t>(std::clamp(stored, -output_bound_, output_bound_) - state_zero_point_);
    }
  }

  void run_sequence(const Frame& frame, Index b, std::byte* scratch) const {
    auto* words = reinterpret_cast<std::int16_t*>(scratch + 4 * std::max(cells_, outputs_));
    const State s = {reinterpret_cast<std::int32_t*>(scratch), words, words + features_, words + features_ + outputs_,
                     frame.write<std::int16_t>(node_.outputs[2]) + b * cells_};
    const auto load = [&](int input, Index row, Index size, Index zero_point, std::int16_t* to) {
      const std::int8_t* from = frame.read<std::int8_t>(node_.inputs[input]) + row * size;
      for (Index i = 0; i < size; ++i) to[i] = static_cast<std::int16_t>(from[i] - zero_point);
    };
    const auto store = [&](int output, Index row, Index zero_point) {
      std::int8_t* to = frame.write<std::int8_t>(node_.outputs[output]) + row * outputs_;
      for (Index i = 0; i < outputs_; ++i) to[i] = static_cast<std::int8_t>(saturate(s.output[i] + zero_point, 8));
    };
    load(L::kOutputState, b, outputs_, state_zero_point_, s.output);
    std::copy_n(frame.read<std::int16_t>(node_.inputs[L::kCellState]) + b * cells_, cells_, s.cell);
    for (Index t = 0; t < steps_; ++t) {
      if (t % 64 == 63 && frame.team().is_late()) return;
      load(0, t * batch_ + b, features_, x_zero_point_, s.x);
      step(frame, s);
      store(0, t * batch_ + b, y_zero_point_);
    }
    store(1, b, state_zero_point_);
  }

  const KernelSet& kernels_;
  const Node& node_;
  const L& op_;
  Index steps_ = 0;
  Index batch_ = 0;
  Index features_ = 0;
  Index cells_ = 0;
  Index outputs_ = 0;
  Index x_zero_point_ = 0;
  Index state_zero_point_ = 0;
  Index y_zero_point_ = 0;
  int cell_exponent_ = 0;
  Index cell_bound_ = 0;
  Index output_bound_ = 0;
  Multiplier to_hidden_;
  Multiplier to_output_;
  const std::int16_t* squash_cell_ = nullptr;
  std::array<Gate, L::kGates> gates_;
};

void lower(const Context& context, NodeId id) {
  const Node& node = context.node(id);
  const LstmKernel kernel(context, node);
  Step step{.name = "integer lstm",
            .nodes = {id},
            .reads = {},
            .writes = {},
            .thread_scratch = kernel.scratch_bytes(),
            .kernel = make_kernel(kernel)};
  for (const ValueId input : node.inputs) step.reads.push_back({input});
  for (const ValueId output : node.outputs) step.writes.push_back({output});
  context.lowering.add(std::move(step));
}

std::string decline(const Graph& graph, const Node& node) {
  const QuantizationPtr& cell = graph.type(node.inputs[L::kCellState]).quant;
  if (!cell || !cell_exponent(cell->scale())) return "it takes only a cell state whose scale is a power of two";
  const std::int32_t zero_point = node.op.as<L>()->hidden_zero_point;
  if (!is_bytes(graph.type(node.outputs[0])) || zero_point != saturate(zero_point, 8))
    return no_kernel_for_types(graph, node);
  for (const int weights : {L::kWeights, L::kRecurrentWeights}) {
    const TensorType& type = graph.type(node.inputs[weights + L::kOutputGate]);
    if (!type.is_static() || std::ranges::max(type.shape) > kMostDepth) {
      return fmt::format("it takes only weights of a fixed shape, with at most {} rows and columns", kMostDepth);
    }
  }
  return {};
}

}  // namespace

std::vector<OpLowering> quantized_lstm_lowerings() { return {{&kKindOf<QuantizedLstm>, decline, lower}}; }

}  // namespace ulna::cpu
