#include "diagnosis/difference.hpp"

#include <cmath>

namespace ulna::diagnosis {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
/// Masks use such values for infinity. They would make any error among their neighbours look small.
constexpr double kAsGoodAsInfinite = 1e30;
/// What is left after values cancel is judged as if it were this large.
constexpr double kLeastScale = 1e-2;
/// A step that is rounded to float32 must still count as one.
constexpr double kRoomForRounding = 1.001;

}  // namespace

double Reals::operator[](Index at) const {
  const double stored = load_real(tensor.dtype(), tensor.data(), at);
  if (!quant) return stored;
  const Index which = quant->is_per_tensor() ? 0 : quant->index_for(tensor.shape(), at);
  return double{quant->scales[which]} * (stored - quant->zero_points[which]);
}

Difference difference(const Reals& got, const Reals& want, const Allowance& allowance) {
  Difference result{.has_same_shape = got.tensor.shape() == want.tensor.shape()};
  double signal = 0;
  double noise = 0;
  double unequal = 0;
  for (Index i = 0; i < std::min(got.tensor.size(), want.tensor.size()); ++i) {
    const double a = got[i];
    const double b = want[i];
    if (!std::isfinite(a) || !std::isfinite(b)) {
      result.non_finite_mismatches += a == b || (std::isnan(a) && std::isnan(b)) ? 0 : 1;
    } else if (std::abs(b) < kAsGoodAsInfinite || std::abs(a - b) > allowance.share * std::abs(b)) {
      result.max_abs_error = std::max(result.max_abs_error, std::abs(a - b));
      result.max_abs_reference = std::max(result.max_abs_reference, std::abs(b));
      unequal += a != b ? 1 : 0;
      signal += b * b;
      noise += (a - b) * (a - b);
    }
  }
  result.snr_db = noise > 0 ? 10 * std::log10(signal / noise) : kInfinity;
  const double allowed =
      std::max(allowance.share * std::max(result.max_abs_reference, kLeastScale), kRoomForRounding * allowance.step);
  const double may_be_unequal = allowance.share_of_elements * static_cast<double>(want.tensor.size());
  if (unequal > 0)
    result.excess = allowed > 0          ? result.max_abs_error / allowed
                    : may_be_unequal > 0 ? unequal / may_be_unequal
                                         : kInfinity;
  if (!result.has_same_shape || result.non_finite_mismatches > 0) result.excess = kInfinity;
  return result;
}

Index count_nans(const Tensor& tensor) {
  Index count = 0;
  for (Index i = 0; is_float(tensor.dtype()) && i < tensor.size(); ++i)
    count += std::isnan(load_real(tensor.dtype(), tensor.data(), i)) ? 1 : 0;
  return count;
}

double clipped_share(const Reals& values, const Element& element) {
  if (!element.quant || values.tensor.size() == 0) return 0;
  const auto edge = [&](Index stored, double beyond) {
    return element.quant->scale() * (static_cast<double>(stored - element.quant->zero_point()) + beyond);
  };
  const double lowest = edge(lowest_of(element.dtype), -0.5);
  const double highest = edge(highest_of(element.dtype), 0.5);
  Index count = 0;
  for (Index i = 0; i < values.tensor.size(); ++i) count += values[i] < lowest || values[i] > highest ? 1 : 0;
  return static_cast<double>(count) / static_cast<double>(values.tensor.size());
}

}  // namespace ulna::diagnosis
