#include <algorithm>
#include <cmath>

#include "cli/picture.hpp"

namespace ulna::cli {
namespace {

/// Weights are multiples of 2^-22, as Pillow's are, so that a sum near a half rounds the same way.
constexpr double kWeightSteps = 1 << 22;

/// The weights of the old samples from `first` on, in one new sample.
struct Taps {
  Index first = 0;
  std::vector<double> weights = {};
};

Taps triangle_taps(Index position, Index old_size, Index new_size) {
  const double step = static_cast<double>(old_size) / static_cast<double>(new_size);
  const double radius = std::max(step, 1.0);
  const double centre = (static_cast<double>(position) + 0.5) * step;
  Taps taps{std::max<Index>(std::llround(centre - radius), 0)};
  const Index end = std::min<Index>(std::llround(centre + radius), old_size);
  double total = 0;
  for (Index i = taps.first; i < end; ++i) {
    total += taps.weights.emplace_back(std::max(1 - std::abs(static_cast<double>(i) + 0.5 - centre) / radius, 0.0));
  }
  for (double& weight : taps.weights) weight = std::round(weight / total * kWeightSteps) / kWeightSteps;
  return taps;
}

/// Resizes the middle axis of [outer, size, inner].
void resize_axis(const std::uint8_t* from, Index outer, Index old_size, Index new_size, Index inner, std::uint8_t* to) {
  for (Index position = 0; position < new_size; ++position) {
    const Taps taps = triangle_taps(position, old_size, new_size);
    for (Index o = 0; o < outer; ++o) {
      for (Index i = 0; i < inner; ++i) {
        Index source = (o * old_size + taps.first) * inner + i;
        double sum = 0;
        for (const double weight : taps.weights) {
          sum += weight * from[source];
          source += inner;
        }
        to[(o * new_size + position) * inner + i] = static_cast<std::uint8_t>(std::min(std::lround(sum), 255L));
      }
    }
  }
}

}  // namespace

Picture resize(const Picture& picture, Index height, Index width) {
  Picture rows = blank_picture(picture.height, width, picture.channels);
  Picture result = blank_picture(height, width, picture.channels);
  resize_axis(picture.bytes.data(), picture.height, picture.width, width, picture.channels, rows.bytes.data());
  resize_axis(rows.bytes.data(), 1, picture.height, height, width * picture.channels, result.bytes.data());
  return result;
}

}  // namespace ulna::cli
