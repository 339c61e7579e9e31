// The scales' products and quotients are taken in float32 or in double just where TFLite takes them so.
#include <cmath>
#include <numbers>

#include "backends/reference/tflite/kernels.hpp"
#include "backends/reference/tflite/steps.hpp"
#include "backends/reference/tflite/tables.hpp"
#include "core/function_ref.hpp"
#include "graph/ops/elementwise.hpp"

namespace ulna::reference::tflite {
namespace {

using Kind = Unary::Kind;
using RealFunction = float (*)(float);

bool map_steps(const Call& call, FunctionRef<Index(Index)> function, Interval clamp = {}) {
  std::vector<Index> steps = steps_of(call, 0);
  for (Index& step : steps) step = function(step);
  set_steps(call, steps, clamp);
  return true;
}

bool keeps_dtype(const Call& call) {
  return is_activation(call.type(0)) && is_activation(call.output()) && call.dtype(0) == call.output().dtype;
}

Multiplier input_to_output(const Call& call) {
  return Multiplier::of(scale_of(call.type(0)) / scale_of(call.output()));
}

/// NaN gives the lowest.
Index round_to_steps(float x) { return static_cast<Index>(std::round(x > -0x1p30F ? std::min(x, 0x1p30F) : -0x1p30F)); }

/// The functions that TFLite tabulates in float32. Null for the others.
RealFunction tabulated(const Unary& op) {
  switch (op.kind) {
    case Kind::Sigmoid: return [](float x) { return 1 / (1 + std::exp(-x)); };
    case Kind::Tanh: return [](float x) { return std::tanh(x); };
    case Kind::Exp: return [](float x) { return std::exp(x); };
    case Kind::Log: return [](float x) { return std::log(x); };
    case Kind::Rsqrt: return [](float x) { return x > 0 ? 1 / std::sqrt(x) : HUGE_VALF; };
    case Kind::Gelu: return [](float x) { return 0.5F * x * std::erfc(x * (-std::numbers::sqrt2_v<float> / 2)); };
    case Kind::GeluTanh:
      return [](float x) {
        const auto factor = static_cast<float>(std::sqrt(2 / std::numbers::pi));
        return 0.5F * x * (1 + std::tanh(factor * (x + 0.044715F * x * x * x)));
      };
    case Kind::Elu:
      if (op.alpha != 1) return nullptr;
      return [](float x) { return x < 0 ? std::expm1(x) : x; };
    default: return nullptr;
  }
}

bool by_table(RealFunction function, const Call& call) {
  const TensorType& x = call.type(0);
  const TensorType& y = call.output();
  if (x.dtype != DType::Int16) {
    const float to_steps = 1 / scale_of(y);
    return map_steps(
        call, [&](Index step) { return round_to_steps(function(scale_of(x) * static_cast<float>(step)) * to_steps); });
  }
  if (y.quant->zero_point() != 0) return false;
  const Table16 table(function, scale_of(x), x.quant->zero_point(), scale_of(y));
  return map_steps(call, [&](Index step) { return table(step + x.quant->zero_point()); });
}

/// Brings x to the table's steps by a factor of 15 bits.
bool squash_16(Kind kind, const Call& call) {
  const auto is_near = [](float scale, double power) { return std::abs(std::log2(scale) - power) < 1e-3; };
  double scale = scale_of(call.type(0));
  if (!is_near(scale_of(call.output()), -15) || call.output().quant->zero_point() != 0 || !(scale > 0 && scale < 1)) {
    return false;
  }
  if (is_near(scale_of(call.type(0)), -12)) scale = 0x1p-12;
  if (is_near(scale_of(call.type(0)), -11) && kind == Kind::Tanh) scale = 0x1p-11;
  double factor = scale * 3 * 4096;
  int shift = 0;
  for (; factor <= 32767 / 2.0 && shift <= 30; factor *= 2) ++shift;
  return map_steps(call, [&](Index step) {
    const Index x = (step * static_cast<Index>(factor) + (Index{1} << shift >> 1)) >> shift;
    return kind == Kind::Tanh ? tanh_16(x) : sigmoid_16(x);
  });
}

/// In 16 bits: x on the output's scale, times x / 3 saturated and moved to lie between 0 and 1.
bool hard_swish(const Call& call) {
  constexpr Index kFiner = 128;
  const float fine_scale = scale_of(call.type(0)) / kFiner;
  const Multiplier to_output = Multiplier::of(fine_scale / scale_of(call.output()));
  const Multiplier to_gate = Multiplier::of(fine_scale / (3.0F / 32768));
  if (to_output.exponent > 0) return false;
  const FixedPoint& f = kFixed16;
  return map_steps(call, [&](Index step) {
    const Index x = step * kFiner;
    // One bit of a left shift comes after the product, which would otherwise pull a saturated x back from the end.
    const int early_shift = std::max(to_gate.exponent - 1, 0);
    const Index third =
        f.scaled(f.times(f.scaled(x, early_shift), to_gate.mantissa_16()), to_gate.exponent - early_shift);
    const Index gate = (third + 32768) / 2;
    return rounding_shift(gate * f.times(x, to_output.mantissa_16()) / 32768, -to_output.exponent);
  });
}

/// TFLite refuses a negative input; here it gives the lowest number, as NaN does.
bool rsqrt_8(const Call& call) {
  constexpr int kFraction = 20;
  constexpr Index kBeyond = 1 << 16;
  const Multiplier to_output = Multiplier::of(1.0 / (std::sqrt(scale_of(call.type(0))) * scale_of(call.output())));
  return map_steps(call, [&](Index step) {
    if (step <= 0) return step == 0 ? kBeyond : -kBeyond;
    return to_output.shifted(-kFraction)(Multiplier::reciprocal_root(step).shifted(kFraction)(1));
  });
}

bool leaky_relu(float alpha, const Call& call) {
  const Multiplier positive = input_to_output(call);
  const Multiplier negative = Multiplier::of(scale_of(call.type(0)) * alpha / scale_of(call.output()));
  return map_steps(call, [&](Index step) { return step >= 0 ? positive(step) : negative(step); });
}

}  // namespace

bool unary(const Unary& op, const Call& call) {
  if (!keeps_dtype(call)) return false;
  const bool is_8_bit = is_8_bit_integer(call.dtype(0));
  if (op.kind == Kind::Abs) {
    const Multiplier rescale = input_to_output(call);
    return map_steps(call, [&](Index step) { return rescale(std::abs(step)); });
  }
  if (op.kind == Kind::LeakyRelu) return leaky_relu(op.alpha, call);
  if (op.kind == Kind::HardSwish) return is_8_bit && hard_swish(call);
  if (op.kind == Kind::Rsqrt && is_8_bit) return rsqrt_8(call);
  if ((op.kind == Kind::Sigmoid || op.kind == Kind::Tanh) && !is_8_bit) return squash_16(op.kind, call);
  const RealFunction function = tabulated(op);
  return function != nullptr && by_table(function, call);
}

bool clamp(const Clamp& op, const Call& call) {
  return keeps_dtype(call) && map_steps(call, input_to_output(call), op.range);
}

bool convert(const Convert& op, const Call& call) {
  const QuantizationPtr& from = call.type(0).quant;
  const QuantizationPtr& to = call.output().quant;
  if (!from || !to || !from->is_per_tensor() || !to->is_per_tensor() || width_of(call.dtype(0)) > 4 ||
      width_of(call.output().dtype) > 4) {
    return false;
  }
  if (!op.by_float_factor) return map_steps(call, Multiplier::of(double{from->scale()} / to->scale()));
  const float factor = from->scale() * (1 / to->scale());
  const float offset = static_cast<float>(-from->zero_point()) * factor;
  return map_steps(call, [&](Index step) {
    return round_to_steps(static_cast<float>(step + from->zero_point()) * factor + offset);
  });
}

}  // namespace ulna::reference::tflite
