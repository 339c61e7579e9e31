#include "graph/ops/resize.hpp"

#include <cmath>

#include "backends/reference/families.hpp"
#include "backends/reference/loops.hpp"
#include "graph/ops/reduce.hpp"

namespace ulna::reference {
namespace {

bool is_outside(const std::vector<AxisTaps>& all, const Ints& at) {
  return std::ranges::any_of(all, [&](const AxisTaps& t) { return !t.outside.empty() && t.outside[at[t.axis]]; });
}

/// Resamples one axis of `values`, and sets that axis of `shape` to `size`.
std::vector<double> resample(const std::vector<double>& values, Shape& shape, const AxisTaps& t, Index size) {
  const auto [outer, length, inner] = split_at(shape, t.axis);
  shape[t.axis] = size;
  check_room(element_count(shape), sizeof(double));
  std::vector<double> result(element_count(shape));
  for (Index row = 0; row < outer * size; ++row) {
    check_time();
    for (Index tap = row % size * t.taps; tap < (row % size + 1) * t.taps; ++tap) {
      // Skipped, so that an infinite neighbour does not become NaN.
      if (t.weights[tap] == 0) continue;
      const Index from = (row / size * length + t.indices[tap]) * inner;
      for (Index i = 0; i < inner; ++i) result[row * inner + i] += t.weights[tap] * values[from + i];
    }
  }
  return result;
}

void copy_nearest(const Resize& op, const Call& call, const std::vector<AxisTaps>& all) {
  const Ints strides = strides_of(call.shape(0));
  const double extrapolation = op.extrapolation;
  for_each_position(call.output().shape, [&](const Ints& at, Index to) {
    if (is_outside(all, at)) {
      auto* place = static_cast<std::byte*>(call.output_data()) + to * width_of(call.output().dtype);
      return from_reals({call.output().element(), {}}, place, {&extrapolation, 1}, call.arithmetic());
    }
    Ints source = at;
    for (const AxisTaps& t : all) source[t.axis] = t.indices[at[t.axis]];
    copy_element(call, 0, dot(source, strides), to);
  });
}

void resize(const Resize& op, const Call& call) {
  const std::vector<AxisTaps> all = op.taps(call, call.arithmetic());
  const TensorType& y = call.output();
  if (op.mode == Resize::Mode::Nearest && y.element() == call.type(0).element()) return copy_nearest(op, call, all);
  std::vector<double> values = call.reals(0);
  Shape shape = call.shape(0);
  for (const AxisTaps& t : all) values = resample(values, shape, t, y.shape[t.axis]);
  const bool rounds = !is_float(y.dtype) && !y.quant;
  for_each_position(shape, [&](const Ints& at, Index i) {
    if (is_outside(all, at)) values[i] = op.extrapolation;
    if (rounds) values[i] = std::nearbyint(values[i]);
  });
  call.set_reals(values);
}

}  // namespace

std::vector<Kernel> resize_kernels() { return {kernel<Resize, resize>()}; }

}  // namespace ulna::reference
