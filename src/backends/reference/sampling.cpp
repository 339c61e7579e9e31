#include "graph/ops/sampling.hpp"

#include <cmath>

#include "backends/reference/families.hpp"
#include "core/budget.hpp"

namespace ulna::reference {
namespace {

struct Tap {
  Index cell;
  double weight;
};
using Taps = std::vector<Tap>;

/// Extends the taps on the axes so far by those on one more, which has `size` cells.
Taps crossed(const Taps& outer, const Taps& inner, Index size) {
  check_time();
  check_room(checked_mul(std::ssize(outer), std::ssize(inner)), 2 * sizeof(Tap));
  Taps all;
  for (const Tap& a : outer) {
    for (const Tap& b : inner) all.push_back({a.cell * size + b.cell, a.weight * b.weight});
  }
  return all;
}

/// In float32, so that a place half way between two cells falls as in other runtimes.
float to_cells(GridSample::Coordinates coordinates, float place, Index size) {
  const auto cells = static_cast<float>(size);
  if (coordinates == GridSample::Coordinates::Cells) return place;
  return coordinates == GridSample::Coordinates::Centres ? (place + 1) / 2 * (cells - 1)
                                                         : ((place + 1) * cells - 1) / 2;
}

/// The cell that a whole position shows, or -1 for a zero.
Index shown_cell(const GridSample& op, Index position, Index size) {
  if (position >= 0 && position < size) return position;
  if (op.outside == GridSample::Outside::Zeros) return -1;
  if (op.outside == GridSample::Outside::Border || size == 1) return std::clamp<Index>(position, 0, size - 1);
  const bool repeats_edge = op.coordinates == GridSample::Coordinates::Edges;
  const Index period = repeats_edge ? 2 * size : 2 * size - 2;
  const Index phase = (position % period + period) % period;
  return phase < size ? phase : period - phase - (repeats_edge ? 1 : 0);
}

double cubic_weight(double distance) {
  constexpr double kA = -0.75;
  return distance <= 1 ? ((kA + 2) * distance - (kA + 3)) * distance * distance + 1
                       : kA * (((distance - 5) * distance + 8) * distance - 4);
}

Taps grid_taps(const GridSample& op, double given, Index size) {
  constexpr auto kFar = static_cast<double>(kMaxElements);
  const double unbounded = to_cells(op.coordinates, static_cast<float>(given), size);
  const double place = std::isnan(unbounded) ? -kFar : std::clamp(unbounded, -kFar, kFar);
  Taps taps;
  const auto add = [&](double position, double weight) {
    const Index cell = shown_cell(op, static_cast<Index>(position), size);
    if (cell >= 0) taps.push_back({cell, weight});
  };
  const double below = std::floor(place);
  if (op.mode == GridSample::Mode::Nearest) {
    add(std::nearbyint(place), 1);
  } else if (op.mode == GridSample::Mode::Linear) {
    add(below, below + 1 - place);
    add(below + 1, place - below);
  } else {
    for (const int step : {-1, 0, 1, 2}) add(below + step, cubic_weight(std::abs(below + step - place)));
  }
  return taps;
}

void grid_sample(const GridSample& op, const Call& call) {
  const Shape& shape = call.shape(0);
  const int axes = shape.size() - 2;
  const Index channels = shape.back();
  const Index places = call.output().size() / channels;
  const std::vector<double> x = call.reals(0);
  const std::vector<double> grid = call.reals(1);
  std::vector<double> y(call.output().size());
  for (Index p = 0; p < places; ++p) {
    Taps taps = {{p / (places / shape[0]), 1}};
    for (int axis = 1; axis <= axes; ++axis) {
      taps = crossed(taps, grid_taps(op, grid[(p + 1) * axes - axis], shape[axis]), shape[axis]);
    }
    for (const Tap& tap : taps) {
      for (Index c = 0; c < channels; ++c) y[p * channels + c] += tap.weight * x[tap.cell * channels + c];
    }
  }
  call.set_reals(y);
}

/// One axis of one bin. An average divides by `samples`, of which those outside x have taps of weight 0.
struct BinAxis {
  Taps taps;
  Index samples = 0;
};

BinAxis sampled_bin(const RoiPool& op, float from, float to, Index bin, Index bins, Index size) {
  // A region may hang over x, but one that is far larger would take for ever.
  const auto largest = static_cast<float>(16 * size + 1024);
  const float length = op.half_pixel ? to - from : std::max(to - from, 1.0F);
  require(op.samples > 0 || std::abs(length) <= largest, "a region is {} cells long, on an axis of {}", length, size);
  const float step = length / static_cast<float>(bins);
  BinAxis axis = {{}, op.samples > 0 ? op.samples : std::max<Index>(0, static_cast<Index>(std::ceil(step)))};
  for (Index s = 0; s < axis.samples; ++s) {
    const double within = (static_cast<double>(s) + 0.5) / static_cast<double>(axis.samples);
    const double place = from - (op.half_pixel ? 0.5 : 0) + (static_cast<double>(bin) + within) * step;
    if (!(place >= -1 && place <= static_cast<double>(size))) {
      axis.taps.push_back({0, 0});
      continue;
    }
    const double inside = std::clamp(place, 0.0, static_cast<double>(size - 1));
    const auto below = static_cast<Index>(inside);
    const double beyond = inside - static_cast<double>(below);
    axis.taps.insert(axis.taps.end(), {{below, 1 - beyond}, {std::min(below + 1, size - 1), beyond}});
  }
  return axis;
}

BinAxis whole_cell_bin(float from, float to, Index bin, Index bins, Index size) {
  const float start = std::round(from);
  const float step = std::max(std::round(to) - start + 1, 1.0F) / static_cast<float>(bins);
  const float first = start + std::floor(static_cast<float>(bin) * step);
  const float last = start + std::ceil(static_cast<float>(bin + 1) * step);
  BinAxis axis;
  for (Index cell = 0; cell < size; ++cell) {
    if (static_cast<float>(cell) >= first && static_cast<float>(cell) < last) axis.taps.push_back({cell, 1});
  }
  return axis;
}

void roi_pool(const RoiPool& op, const Call& call) {
  const Shape& shape = call.shape(0);
  const Index channels = shape[3];
  const std::vector<double> x = call.reals(0);
  const std::vector<double> regions = call.reals(1);
  const std::vector<Index> samples = call.all_ints(2);
  std::vector<double> y(call.output().size());
  for (Index bin = 0; bin * channels < std::ssize(y); ++bin) {
    const Index region = bin / op.width / op.height;
    const auto along = [&](int corner, Index which, Index bins, Index size) {
      const float from = static_cast<float>(regions[4 * region + corner]) * op.scale;
      const float to = static_cast<float>(regions[4 * region + corner + 2]) * op.scale;
      return op.kind == RoiPool::Kind::MaxOfCells ? whole_cell_bin(from, to, which, bins, size)
                                                  : sampled_bin(op, from, to, which, bins, size);
    };
    const BinAxis rows = along(1, bin / op.width % op.height, op.height, shape[1]);
    const BinAxis columns = along(0, bin % op.width, op.width, shape[2]);
    require(samples[region] >= 0 && samples[region] < shape[0], "the index {} is out of range for a batch of {}",
            samples[region], shape[0]);
    const Taps sample = {{samples[region], 1}};
    bool is_first = true;
    for (const Tap& tap : crossed(crossed(sample, rows.taps, shape[1]), columns.taps, shape[2])) {
      for (Index c = 0; c < channels; ++c) {
        const double value = tap.weight * x[tap.cell * channels + c];
        double& pooled = y[bin * channels + c];
        if (op.kind == RoiPool::Kind::Average) {
          pooled += value / static_cast<double>(rows.samples * columns.samples);
        } else {
          pooled = is_first ? value : std::max(pooled, value);
        }
      }
      is_first = false;
    }
  }
  call.set_reals(y);
}

}  // namespace

std::vector<Kernel> sampling_kernels() { return {kernel<GridSample, grid_sample>(), kernel<RoiPool, roi_pool>()}; }

}  // namespace ulna::reference
