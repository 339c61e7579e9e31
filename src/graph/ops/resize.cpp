#include "graph/ops/resize.hpp"

#include <cmath>

#include "core/budget.hpp"

namespace ulna {
namespace {

constexpr int kRegion = 1;
constexpr int kScales = 2;
constexpr int kSizes = 3;
/// An index and a weight, in lists that may have grown to twice their length.
constexpr Index kBytesPerTap = 2 * (sizeof(Index) + sizeof(float));
constexpr std::size_t kTapsPerLook = 1 << 14;

/// What becomes of one axis.
struct Stretch {
  int axis = 0;
  Index in = 0;
  Index out = 0;
  /// 0 where it is exactly out / in. Otherwise `out` is the scaled size, rounded.
  float scale = 0;
  double region_start = 0;
  double region_end = 1;

  double factor() const { return scale != 0 ? scale : static_cast<double>(out) / static_cast<double>(in); }
};

Index checked_size(float size) {
  require(size <= static_cast<float>(kMaxElements), "the resized size {} is too large", size);
  return static_cast<Index>(size);
}

void apply_scales(std::vector<Stretch>& stretches, const std::vector<double>& scales) {
  for (std::size_t i = 0; i < stretches.size(); ++i) {
    Stretch& s = stretches[i];
    s.scale = static_cast<float>(scales[i]);
    require(s.scale > 0, "a scale is {}, but must be above 0", scales[i]);
    // In float32, where 10 x 0.7 is 7 as the model's author meant.
    if (is_known(s.in)) s.out = checked_size(static_cast<float>(s.in) * s.scale);
    if (s.scale == 1) s.out = s.in;
  }
}

/// Turns the sizes into one scale for all axes.
void keep_aspect(std::vector<Stretch>& stretches, Resize::Aspect aspect) {
  std::vector<float> scales;
  for (const Stretch& s : stretches) {
    if (is_known(Ints{s.in, s.out}) && s.in > 0) scales.push_back(static_cast<float>(s.factor()));
  }
  for (Stretch& s : stretches) {
    if (scales.size() < stretches.size()) {
      s.out = s.in == 0 ? 0 : unknown_dim();
    } else {
      s.scale = aspect == Resize::Aspect::NotLarger ? std::ranges::min(scales) : std::ranges::max(scales);
      s.out = checked_size(std::round(static_cast<float>(s.in) * s.scale));
    }
  }
}

std::vector<Stretch> stretches_of(const Resize& op, const Operands& inputs) {
  const Shape& x = inputs.shape(0);
  const Ints axes = op.axes.empty() ? Ints::iota(x.size()) : normalize_axes(op.axes, x.size());
  require(inputs.has(kScales) != inputs.has(kSizes), "it needs either scales or sizes");
  const TensorType& given = inputs.type(inputs.has(kScales) ? kScales : kSizes);
  require(may_equal(given.size(), axes.size()), "there are {} scales or sizes for {} axes", given.size(), axes.size());
  std::vector<Stretch> stretches;
  for (const Index axis : axes) stretches.push_back({static_cast<int>(axis), x[axis], unknown_dim()});
  if (inputs.has(kSizes)) {
    const Ints sizes = inputs.ints(kSizes).value_or(unknown_shape(axes.size()));
    element_count(sizes);
    for (int i = 0; i < axes.size(); ++i) stretches[i].out = sizes[i];
    if (op.aspect != Resize::Aspect::Stretch) keep_aspect(stretches, op.aspect);
  } else if (inputs.data(kScales) != nullptr) {
    apply_scales(stretches, inputs.reals(kScales));
  }
  if (op.coordinates == Resize::Coordinates::CropAndResize && inputs.data(kRegion) != nullptr) {
    const std::vector<double> region = inputs.reals(kRegion);
    require(region.size() == 2 * stretches.size(), "the region has {} numbers for {} axes", region.size(), axes.size());
    for (int i = 0; i < axes.size(); ++i) {
      stretches[i].region_start = region[i];
      stretches[i].region_end = region[axes.size() + i];
    }
  }
  return stretches;
}

/// Where in x the output's position `at` lies. TFLite multiplies by a rounded step. ONNX's sizes give exact ties, and
/// its scales are divided by in float32, where 1 / 0.33333334 is 3.
double source_position(Resize::Coordinates coordinates, const Stretch& s, Index at, Arithmetic arithmetic) {
  const auto o = static_cast<double>(at);
  const auto in = static_cast<double>(s.in);
  const auto out = static_cast<double>(s.out);
  const auto times = [&](double position, double numerator, double denominator) -> double {
    if (arithmetic == Arithmetic::Onnx) return position * numerator / denominator;
    return static_cast<float>(position) * static_cast<float>(numerator / denominator);
  };
  const auto unscaled = [&](double position) -> double {
    return s.scale != 0 ? static_cast<float>(position) / s.scale : times(position, in, out);
  };
  using enum Resize::Coordinates;
  switch (coordinates) {
    case HalfPixel: return unscaled(o + 0.5) - 0.5;
    case HalfPixelSymmetric: return (in - unscaled(out)) / 2 + unscaled(o + 0.5) - 0.5;
    case PytorchHalfPixel: return s.out > 1 ? unscaled(o + 0.5) - 0.5 : 0;
    case TfHalfPixelForNearest: return unscaled(o + 0.5);
    case AlignCorners: return s.out > 1 ? times(o, in - 1, out - 1) : 0;
    case Asymmetric: return unscaled(o);
    case CropAndResize: break;
  }
  return (s.region_start + (s.region_end - s.region_start) * (s.out > 1 ? o / (out - 1) : 0.5)) * (in - 1);
}

/// TFLite interpolates int8 and int16 at positions of 10 fractional bits, which drift from the true ones along an axis.
bool has_fixed_point_positions(const Resize& op, DType dtype, Arithmetic arithmetic) {
  using enum Resize::Coordinates;
  return arithmetic == Arithmetic::Tflite && op.mode == Resize::Mode::Linear &&
         (dtype == DType::Int8 || dtype == DType::Int16) &&
         (op.coordinates == HalfPixel || op.coordinates == AlignCorners || op.coordinates == Asymmetric);
}

double fixed_point_position(Resize::Coordinates coordinates, const Stretch& s, Index at) {
  constexpr Index kOne = 1 << 10;
  const Index corner = coordinates == Resize::Coordinates::AlignCorners && s.out > 1 ? 1 : 0;
  const Index step = (kOne * (s.in - corner) + (s.out - corner) / 2) / (s.out - corner);
  const Index start = coordinates == Resize::Coordinates::HalfPixel ? step / 2 - kOne / 2 : 0;
  return static_cast<double>(start + at * step) / kOne;
}

double nearest(Resize::Rounding rounding, const Stretch& s, double position) {
  switch (rounding) {
    case Resize::Rounding::PreferFloor: return std::ceil(position - 0.5);
    case Resize::Rounding::PreferCeil: return std::floor(position + 0.5);
    case Resize::Rounding::Floor: return std::floor(position);
    case Resize::Rounding::CeilIfShrinking: return s.factor() < 1 ? std::ceil(position) : std::floor(position);
    case Resize::Rounding::Ceil: break;
  }
  return std::ceil(position);
}

double filter_weight(const Resize& op, double distance) {
  if (op.mode == Resize::Mode::Linear) return std::max(0.0, 1 - distance);
  const double a = op.cubic_a;
  if (distance <= 1) return ((a + 2) * distance - (a + 3)) * distance * distance + 1;
  return distance < 2 ? a * (((distance - 5) * distance + 8) * distance - 4) : 0;
}

void add_tap(AxisTaps& taps, Index index, Index size) {
  if (taps.indices.size() % kTapsPerLook == 0) check_time();
  taps.indices.push_back(std::clamp<Index>(index, 0, size - 1));
}

/// Appends the taps of one output position. The filter is `sharpness` times as narrow as it is without antialiasing.
void add_filter(const Resize& op, Index size, double position, double sharpness, AxisTaps& taps) {
  const Index first = static_cast<Index>(std::floor(position)) + 1 - taps.taps / 2;
  std::vector<double> weights;
  double total = 0;
  for (Index i = first; i < first + taps.taps; ++i) {
    const bool excluded = op.exclude_outside && (i < 0 || i >= size);
    total +=
        weights.emplace_back(excluded ? 0 : filter_weight(op, std::abs(static_cast<double>(i) - position) * sharpness));
    add_tap(taps, i, size);
  }
  for (const double weight : weights) taps.weights.push_back(static_cast<float>(total != 0 ? weight / total : 0));
}

AxisTaps axis_taps(const Resize& op, const Stretch& s, DType dtype, Arithmetic arithmetic) {
  AxisTaps taps{.axis = s.axis};
  const double sharpness = op.antialias && s.out > 0 ? std::min(1.0, s.factor()) : 1;
  if (op.mode != Resize::Mode::Nearest) {
    taps.taps = 2 * static_cast<Index>(std::ceil((op.mode == Resize::Mode::Linear ? 1 : 2) / sharpness));
  }
  check_room(checked_mul(s.out, taps.taps), kBytesPerTap);
  for (Index at = 0; at < s.out; ++at) {
    double position = has_fixed_point_positions(op, dtype, arithmetic)
                          ? fixed_point_position(op.coordinates, s, at)
                          : source_position(op.coordinates, s, at, arithmetic);
    if (op.coordinates == Resize::Coordinates::CropAndResize &&
        !(position >= 0 && position <= static_cast<double>(s.in - 1))) {
      taps.outside.resize(s.out);
      taps.outside[at] = true;
      position = 0;
    }
    if (op.mode == Resize::Mode::Nearest) {
      add_tap(taps, static_cast<Index>(nearest(op.rounding, s, position)), s.in);
      taps.weights.push_back(1);
    } else {
      add_filter(op, s.in, position, sharpness, taps);
    }
  }
  return taps;
}

}  // namespace

std::vector<AxisTaps> Resize::taps(const Operands& inputs, Arithmetic arithmetic) const {
  std::vector<AxisTaps> all;
  for (const Stretch& s : stretches_of(*this, inputs)) {
    const bool stays = s.in == s.out && (s.scale == 0 || s.scale == 1) && s.region_start == 0 && s.region_end == 1;
    if (!stays) all.push_back(axis_taps(*this, s, inputs.dtype(0), arithmetic));
  }
  std::ranges::sort(all, {}, &AxisTaps::axis);
  return all;
}

void Resize::infer(Inference& io) const {
  Shape shape = io.shape(0);
  for (const Stretch& s : stretches_of(*this, io)) {
    require(s.in != 0 || may_equal(s.out, 0), "axis {} of {} has no elements to resize", s.axis, io.shape(0));
    shape[s.axis] = s.out;
  }
  io.set_shape(shape);
}

}  // namespace ulna
