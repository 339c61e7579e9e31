#include "backends/reference/tflite/tables.hpp"

#include <algorithm>
#include <cmath>

namespace ulna::reference::tflite {
namespace {

constexpr float kLowest = -32768;
constexpr float kHighest = 32767;

/// NaN gives the lowest.
Index to_16_bits(double x) { return static_cast<Index>(x > kLowest ? std::min<double>(x, kHighest) : kLowest); }

/// 65536 * sigmoid(i / 24), raised by half of the gap between the curve and the middle of the chord to the next entry.
Index sigmoid_entry(Index i) {
  static const auto table = [] {
    const auto curve = [](double at) { return 65536 / (1 + std::exp(-at / 24)); };
    std::array<Index, 256> entries{};
    for (int at = 0; at < 255; ++at) {
      entries[at] = std::llround(curve(at) + (curve(at + 0.5) - (curve(at) + curve(at + 1)) / 2) / 2);
    }
    entries.back() = 65535;
    return entries;
  }();
  return table[i];
}

/// The table at x / 2^bits, times 2^bits. Past its end it gives `limit`.
Index interpolate_sigmoid(Index x, int bits, Index limit) {
  const Index i = x >> bits;
  if (i >= 255) return limit << bits;
  return (sigmoid_entry(i) << bits) + (x - (i << bits)) * (sigmoid_entry(i + 1) - sigmoid_entry(i));
}

}  // namespace

template <class Real>
Table16::Table16(Real (*function)(Real), Real input_scale, Index input_zero_point, Real output_scale) {
  const Real first = input_scale * (kLowest - static_cast<Real>(input_zero_point));
  const Real last = input_scale * (kHighest - static_cast<Real>(input_zero_point));
  const Real step = (last - first) / kPieces;
  const Real to_steps = 65536 / (output_scale * kHighest - output_scale * kLowest);
  // Where the function has no finite value, an end of the output's range stands in.
  const auto steps_at = [&](Real x) {
    const Real y = function(x);
    return (std::isfinite(y) ? y : output_scale * (y > 0 ? kHighest : kLowest)) * to_steps;
  };
  for (int i = 0; i < kPieces; ++i) {
    const Real at = first + static_cast<Real>(i) * step;
    const Real start = std::round(steps_at(at));
    const Real chord = std::round((steps_at(first + static_cast<Real>(i + 1) * step) + start) / 2);
    const Real curve = std::round(steps_at(at + step / 2));
    // The ends and the middle of a piece share its error.
    ends_[i] = to_16_bits(std::isinf(start) ? start : start - std::round((chord - curve) / 2));
  }
  ends_.back() = to_16_bits(std::round(steps_at(last)));
}

template Table16::Table16(float (*)(float), float, Index, float);
template Table16::Table16(double (*)(double), double, Index, double);

Index Table16::operator()(Index x) const {
  const Index piece = kPieces / 2 + (x >> 7);
  return ends_[piece] + (((ends_[piece + 1] - ends_[piece]) * (x & 127) + 64) >> 7);
}

Index sigmoid_16(Index x) {
  const Index upper = interpolate_sigmoid(std::abs(x), 9, 65534);
  return (x >= 0 ? upper + 512 : (1 << 25) - upper + 511) >> 10;
}

/// tanh(x) = 2 sigmoid(2 x) - 1.
Index tanh_16(Index x) {
  const Index magnitude = interpolate_sigmoid(std::abs(x), 8, 65535) - (1 << 23);
  return (x >= 0 ? magnitude + 128 : 127 - magnitude) >> 8;
}

}  // namespace ulna::reference::tflite
