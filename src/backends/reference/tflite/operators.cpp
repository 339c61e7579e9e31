// The operators that exist only in fixed point: an L2 norm and an LSTM.
#include <cmath>

#include "backends/reference/families.hpp"
#include "backends/reference/tflite/steps.hpp"
#include "core/budget.hpp"
#include "graph/ops/fixed_point.hpp"

namespace ulna::reference::tflite {
namespace {

using L = QuantizedLstm;
using Numbers = std::vector<Index>;

void l2_norm(const QuantizedL2Norm& /*op*/, const Call& call) {
  Numbers values = steps_of(call, 0);
  const Index length = call.shape(0).back();
  for (Index first = 0; first < std::ssize(values); first += length) {
    const std::span row = std::span(values).subspan(first, length);
    Index sum = 0;
    for (const Index step : row) sum += step * step;
    const Multiplier normalize = Multiplier::reciprocal_root(sum);
    for (Index& value : row) {
      const bool is_signed = call.dtype(0) == DType::Int8;
      value = is_signed ? saturate(normalize.shifted(7)(value), 8) : saturate(normalize(128 * value), 8) + 128;
    }
  }
  call.set_ints(values);
}

/// One row of the batch at a time. Gates are 16-bit, with 3 integer bits in front of their activations and none after.
class Lstm {
 public:
  Lstm(const L& op, const Call& call) : op_(op), call_(call), cells_(call.shape(L::kCellState)[1]) {
    const double exponent = std::log2(scale(L::kCellState));
    require(exponent >= -15.001 && exponent <= -8.999 && std::abs(exponent - std::round(exponent)) < 1e-3,
            "the cell state's scale is {}, but must be a power of two from 2^-15 to 2^-9", scale(L::kCellState));
    cell_exponent_ = static_cast<int>(std::round(exponent));
  }

  /// `x` and `output` count steps from their zero points.
  void step(std::span<const Index> x, std::span<Index> output, std::span<Index> cell) const {
    const bool is_coupled = !call_.has(L::kWeights + L::kInputGate);
    const Numbers forget = gate(L::kForgetGate, x, output, cell);
    const Numbers admit = is_coupled ? forget : gate(L::kInputGate, x, output, cell);
    const Numbers candidate = gate(L::kCandidate, x, output, cell);
    for (Index i = 0; i < cells_; ++i) {
      const Index admitted =
          rounding_shift((is_coupled ? 32767 - admit[i] : admit[i]) * candidate[i], 30 + cell_exponent_);
      const Index sum = saturate(rounding_shift(forget[i] * cell[i], 15) + admitted, 16);
      cell[i] = clip(sum, op_.cell_clip, scale(L::kCellState), 16);
    }
    Numbers hidden = gate(L::kOutputGate, x, output, cell);
    const Multiplier to_hidden = Multiplier::of(static_cast<float>(0x1p-30 / op_.hidden_scale));
    for (Index i = 0; i < cells_; ++i) {
      const Index product = hidden[i] * kFixed16.tanh(cell[i], 15 + cell_exponent_);
      hidden[i] = saturate(to_hidden(product) + op_.hidden_zero_point, 8);
    }
    const Numbers stored = call_.has(L::kProjection) ? project(hidden) : hidden;
    for (std::size_t i = 0; i < output.size(); ++i) output[i] = stored[i] - output_zero_point();
  }

 private:
  float scale(int input) const { return scale_of(call_.type(input)); }
  Index output_zero_point() const { return call_.type(L::kOutputState).quant->zero_point(); }
  Index at(int input, Index i) const {
    return call_.has(input) ? load_int(call_.dtype(input), call_.data(input), i) : 0;
  }

  Index row_times(int weights, Index row, std::span<const Index> x) const {
    const auto* w = static_cast<const std::int8_t*>(call_.data(weights)) + row * std::ssize(x);
    Index sum = 0;
    for (const Index value : x) sum += *w++ * value;
    return sum;
  }

  static Index clip(Index x, float real_bound, float scale, int bits) {
    const float steps = real_bound / scale;
    const Index bound = steps >= 1 ? saturate(static_cast<Index>(std::min(steps, 0x1p16F)), bits) : 0;
    return bound > 0 ? std::clamp(x, -bound, bound) : x;
  }

  Numbers gate(int which, std::span<const Index> x, std::span<const Index> output, std::span<const Index> cell) const {
    const bool has_norm = call_.has(L::kNormFactors + which);
    const float gate_scale = has_norm ? op_.gate_scales[which] : 0x1p-12F;
    const auto factor = [&](int weights, float of) { return Multiplier::of(scale(weights) * of / gate_scale); };
    const int weights = L::kWeights + which;
    const int recurrent = L::kRecurrentWeights + which;
    const int peephole = L::peephole(which);
    const bool peeps = which != L::kCandidate && call_.has(peephole);
    const Multiplier from_x = factor(weights, scale(0));
    const Multiplier from_output = factor(recurrent, scale(L::kOutputState));
    const Multiplier from_cell = peeps ? factor(peephole, std::ldexp(1.0F, cell_exponent_)) : Multiplier{};
    Numbers sums(cells_);
    for (Index i = 0; i < cells_; ++i) {
      sums[i] = saturate(from_x(row_times(weights, i, x) + (has_norm ? 0 : at(L::kBiases + which, i))), 16);
      sums[i] = saturate(sums[i] + from_output(row_times(recurrent, i, output)), 16);
      if (peeps) sums[i] = saturate(sums[i] + from_cell(at(peephole, i) * cell[i]), 16);
    }
    if (has_norm) normalize(which, sums);
    for (Index& sum : sums) sum = which == L::kCandidate ? kFixed16.tanh(sum, 3) : kFixed16.sigmoid(sum, 3);
    return sums;
  }

  /// The mean and the normalised values have 10 fractional bits.
  void normalize(int which, Numbers& values) const {
    constexpr Index kOne = 1 << 10;
    Index sum = 0;
    Index squares = 0;
    for (const Index value : values) {
      sum += value;
      squares += value * value;
    }
    const float factors_scale = scale(L::kNormFactors + which);
    const Index mean = sum * kOne / cells_;
    Index variance = (squares * (kOne * kOne / cells_) - mean * mean) / (kOne * kOne);
    if (variance < 1) variance = static_cast<Index>(std::clamp(10000 * factors_scale, 1.0F, 0x1p30F));
    const Multiplier over_deviation = Multiplier::reciprocal_root(variance);
    const Multiplier to_gate = Multiplier::of(factors_scale).shifted(12);
    for (Index i = 0; i < cells_; ++i) {
      const Index scaled = over_deviation(values[i] * kOne - mean) * at(L::kNormFactors + which, i);
      values[i] = saturate(to_gate(rounding_shift(scaled + at(L::kBiases + which, i), 10)), 16);
    }
  }

  /// From stored numbers to stored numbers.
  Numbers project(Numbers hidden) const {
    for (Index& value : hidden) value -= op_.hidden_zero_point;
    const Multiplier to_output = Multiplier::of(scale(L::kProjection) * op_.hidden_scale / scale(L::kOutputState));
    Numbers output(call_.shape(L::kProjection)[0]);
    for (Index i = 0; i < std::ssize(output); ++i) {
      const Index steps = to_output(row_times(L::kProjection, i, hidden) + at(L::kProjectionBias, i));
      output[i] = clip(saturate(steps + output_zero_point(), 8), op_.projection_clip, scale(L::kOutputState), 8);
    }
    return output;
  }

  const L& op_;
  const Call& call_;
  Index cells_;
  int cell_exponent_ = 0;
};

void lstm(const L& op, const Call& call) {
  const Lstm layer(op, call);
  const Numbers x = steps_of(call, 0);
  Numbers outputs = steps_of(call, L::kOutputState);
  Numbers cells = call.all_ints(L::kCellState);
  Numbers y;
  const Index batch = call.shape(0)[1];
  const auto row = [&](auto& all, int input, Index index) {
    return std::span(all).subspan(index * call.shape(input).back(), call.shape(input).back());
  };
  for (Index t = 0; t < call.shape(0)[0]; ++t) {
    check_time();
    for (Index b = 0; b < batch; ++b) {
      layer.step(row(x, 0, t * batch + b), row(outputs, L::kOutputState, b), row(cells, L::kCellState, b));
    }
    y.insert(y.end(), outputs.begin(), outputs.end());
  }
  for (Index& value : outputs) value += call.type(L::kOutputState).quant->zero_point();
  set_steps(call, y);
  call.set_ints(outputs, 1);
  call.set_ints(cells, 2);
}

}  // namespace
}  // namespace ulna::reference::tflite

namespace ulna::reference {

std::vector<Kernel> fixed_point_kernels() {
  return {kernel<QuantizedL2Norm, tflite::l2_norm>(), kernel<QuantizedLstm, tflite::lstm>()};
}

}  // namespace ulna::reference
