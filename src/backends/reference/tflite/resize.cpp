#include "backends/reference/tflite/resize.hpp"

#include <cmath>

#include "backends/reference/loops.hpp"
#include "backends/reference/tflite/fixed_point.hpp"
#include "backends/reference/tflite/kernels.hpp"

namespace ulna::reference::tflite {
namespace {

constexpr Index kOne = 1 << 10;

template <class T>
T blend(const Neighbours<T>& row, const Neighbours<T>& column, T one, FunctionRef<Index(Index, Index)> cell) {
  T sum = 0;
  for (const int j : {0, 1}) {
    for (const int i : {0, 1}) {
      sum += static_cast<T>(cell(row.at[i], column.at[j])) * row.weight_of(i, one) * column.weight_of(j, one);
    }
  }
  return sum;
}

}  // namespace

/// Resize::taps has these positions, and leaves out an axis that stays as it is.
Neighbours<Index> fixed_neighbours(const std::vector<AxisTaps>& all, int axis, Index at) {
  const auto taps = std::ranges::find(all, axis, &AxisTaps::axis);
  if (taps == all.end()) return {{at, at}, 0};
  return {{taps->indices[2 * at], taps->indices[2 * at + 1]}, static_cast<Index>(taps->weights[2 * at + 1] * kOne)};
}

/// In front of the first cell both neighbours are that cell, and the weight is negative.
Neighbours<float> real_neighbours(Resize::Coordinates coordinates, Index in, Index out, Index at) {
  const Index corner = coordinates == Resize::Coordinates::AlignCorners && out > 1 ? 1 : 0;
  const float half = coordinates == Resize::Coordinates::HalfPixel ? 0.5F : 0;
  const float step = static_cast<float>(in - corner) / static_cast<float>(out - corner);
  const float position = (static_cast<float>(at) + half) * step - half;
  const auto inside = [in](float i) { return std::clamp<Index>(static_cast<Index>(i), 0, in - 1); };
  const Index low = inside(std::floor(position));
  return {{low, inside(std::ceil(position))}, position - static_cast<float>(low)};
}

bool blends_stored_numbers(const Resize& op, const TensorType& x, const TensorType& y) {
  using enum Resize::Coordinates;
  return op.mode == Resize::Mode::Linear && !op.antialias && (is_8_bit_integer(x.dtype) || x.dtype == DType::Int16) &&
         x.element() == y.element() && x.rank() == 4 && x.shape[0] == y.shape[0] && x.shape[3] == y.shape[3] &&
         (op.coordinates == HalfPixel || op.coordinates == AlignCorners || op.coordinates == Asymmetric);
}

bool resize(const Resize& op, const Call& call) {
  const TensorType& x = call.type(0);
  const TensorType& y = call.output();
  if (!blends_stored_numbers(op, x, y)) return false;
  const std::vector<AxisTaps> taps = op.taps(call, Arithmetic::Tflite);
  const std::vector<Index> values = call.all_ints(0);
  for_each_position(y.shape, [&](const Ints& at, Index offset) {
    const auto cell = [&](Index row, Index column) {
      return values[((at[0] * x.shape[1] + row) * x.shape[2] + column) * x.shape[3] + at[3]];
    };
    const auto real = [&](int axis) { return real_neighbours(op.coordinates, x.shape[axis], y.shape[axis], at[axis]); };
    const auto fixed = [&](int axis) { return fixed_neighbours(taps, axis, at[axis]); };
    const Index result = x.dtype == DType::UInt8
                             ? static_cast<Index>(std::floor(blend<float>(real(1), real(2), 1, cell) + 0.5F))
                             : rounding_shift(blend<Index>(fixed(1), fixed(2), kOne, cell), 20);
    store_int(y.dtype, call.output_data(), offset, result);
  });
  return true;
}

}  // namespace ulna::reference::tflite
