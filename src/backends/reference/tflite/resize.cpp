// Bilinear resizing of stored numbers: in float32 for uint8, and with positions of 10 fractional bits for the others.
#include "graph/ops/resize.hpp"

#include <cmath>

#include "backends/reference/loops.hpp"
#include "backends/reference/tflite/fixed_point.hpp"
#include "backends/reference/tflite/kernels.hpp"

namespace ulna::reference::tflite {
namespace {

constexpr Index kOne = 1 << 10;

/// An output position's two neighbours on one axis, and the weight of the second, where `one` is all.
template <class T>
struct Neighbours {
  std::array<Index, 2> at;
  T weight;

  T weight_of(int which, T one) const { return which == 0 ? one - weight : weight; }
};

struct Axis {
  Index in;
  Index out;
  Resize::Coordinates coordinates;

  Index corner() const { return coordinates == Resize::Coordinates::AlignCorners && out > 1 ? 1 : 0; }
  bool is_half_pixel() const { return coordinates == Resize::Coordinates::HalfPixel; }
  Index inside(Index i) const { return std::clamp<Index>(i, 0, in - 1); }

  Neighbours<Index> fixed(Index at) const {
    const Index step = (kOne * (in - corner()) + (out - corner()) / 2) / (out - corner());
    const Index position = at * step + (is_half_pixel() ? step / 2 - kOne / 2 : 0);
    const Index low = inside(position / kOne);
    return {{low, inside((position + kOne - 1) / kOne)}, position - low * kOne};
  }

  Neighbours<float> real(Index at) const {
    const float step = static_cast<float>(in - corner()) / static_cast<float>(out - corner());
    const float half = is_half_pixel() ? 0.5F : 0;
    const float position = (static_cast<float>(at) + half) * step - half;
    const Index low = inside(static_cast<Index>(std::floor(position)));
    return {{low, inside(static_cast<Index>(std::ceil(position)))}, position - static_cast<float>(low)};
  }
};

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

bool resize(const Resize& op, const Call& call) {
  using enum Resize::Coordinates;
  const TensorType& x = call.type(0);
  const TensorType& y = call.output();
  if (op.mode != Resize::Mode::Linear || op.antialias || (!is_8_bit_integer(x.dtype) && x.dtype != DType::Int16) ||
      x.element() != y.element() || x.rank() != 4 || x.shape[0] != y.shape[0] || x.shape[3] != y.shape[3] ||
      (op.coordinates != HalfPixel && op.coordinates != AlignCorners && op.coordinates != Asymmetric)) {
    return false;
  }
  const Axis rows{x.shape[1], y.shape[1], op.coordinates};
  const Axis columns{x.shape[2], y.shape[2], op.coordinates};
  const std::vector<Index> values = call.all_ints(0);
  for_each_position(y.shape, [&](const Ints& at, Index offset) {
    const auto cell = [&](Index row, Index column) {
      return values[((at[0] * rows.in + row) * columns.in + column) * x.shape[3] + at[3]];
    };
    Index result = 0;
    if (x.dtype == DType::UInt8) {
      result = static_cast<Index>(std::floor(blend<float>(rows.real(at[1]), columns.real(at[2]), 1, cell) + 0.5F));
    } else {
      result = rounding_shift(blend<Index>(rows.fixed(at[1]), columns.fixed(at[2]), kOne, cell), 20);
    }
    store_int(y.dtype, call.output_data(), offset, result);
  });
  return true;
}

}  // namespace ulna::reference::tflite
