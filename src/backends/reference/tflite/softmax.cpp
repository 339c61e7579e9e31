#include "backends/reference/tflite/softmax.hpp"

#include <bit>
#include <cmath>

#include "backends/reference/groups.hpp"
#include "backends/reference/tflite/kernels.hpp"
#include "backends/reference/tflite/steps.hpp"
#include "backends/reference/tflite/tables.hpp"

namespace ulna::reference::tflite {
namespace {

/// The integer bits of a scaled difference from the largest input, and of the sum of their exponentials.
constexpr int kDifferenceBits = 5;
constexpr int kSumBits = 12;

/// Gives `transform` each row as differences from its largest element, to be replaced with the output's steps.
bool map_rows(const Softmax& op, const Call& call, FunctionRef<void(std::vector<Index>& row)> transform) {
  std::vector<Index> values = call.all_ints(0);
  std::vector<Index> row;
  for_each_reduction(call.shape(0), {normalize_axis(op.axis, call.rank(0))}, [&](const Group& group) {
    row.clear();
    for (const Index offset : group.offsets) row.push_back(values[group.first + offset]);
    const Index largest = std::ranges::max(row);
    for (Index& value : row) value -= largest;
    transform(row);
    for (Index i = 0; i < group.count(); ++i) values[group.first + group.offsets[i]] = row[i];
  });
  set_steps(call, values);
  return true;
}

bool softmax_8(const Softmax& op, const Call& call, const Exponential& exponential) {
  const int output_bits = 8 * static_cast<int>(width_of(call.output().dtype));
  return map_rows(op, call, [&](std::vector<Index>& row) {
    const Multiplier normalize = Multiplier::reciprocal(exponential.sum(row), kSumBits).shifted(output_bits - 31);
    for (Index& value : row) value = normalize(exponential(value));
  });
}

/// The output has 4 integer bits.
bool log_softmax_8(const Softmax& op, const Call& call, const Exponential& exponential) {
  return map_rows(op, call, [&](std::vector<Index>& row) {
    const Index log_sum = fixed_log(saturate(exponential.sum(row), 32));
    const Index least = exponential.least_after(log_sum);
    for (Index& value : row) {
      value = value < least ? -256 : rounding_shift(exponential.argument(value) - log_sum, 31 - kDifferenceBits - 4);
    }
  });
}

/// Looks up exp on [-10, 0], and 1 / (1 + x) on [0, 1].
bool softmax_16(const Softmax& op, const Call& call) {
  static const Table16 exp(+[](double x) { return std::exp(x); }, 10.0 / 65535, 32767, 2.0 / 65535);
  static const Table16 reciprocal(+[](double x) { return 1 / (1 + x); }, 1.0 / 65535, -32768, 2.0 / 65535);
  const Multiplier to_table = Multiplier::of(scale_of(call.type(0)) * op.beta / (10.0 / 65535));
  return map_rows(op, call, [&](std::vector<Index>& row) {
    Index sum = 0;
    for (Index& value : row) sum += value = exp(saturate(to_table(value) + 32767, 16));
    // The sum is 2^shift times a number from 1 to 2, which is taken to 16 bits.
    const int shift = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(sum))) - 1;
    const Index factor = reciprocal(saturate(rounding_shift(sum << 16, shift) - 65536 - 32768, 16));
    for (Index& value : row) value = rounding_shift(value * factor, shift);
  });
}

}  // namespace

Exponential::Exponential(double scale)
    : to_fixed_(Multiplier::of(std::min(std::ldexp(scale, 31 - kDifferenceBits), 0x1p31 - 1))),
      least_(-(((Index{1} << kDifferenceBits) - 1) << (31 - kDifferenceBits) >> to_fixed_.exponent)) {}

Index Exponential::operator()(Index difference) const {
  return difference < least_ ? 0 : kFixed32.exp(argument(difference), kDifferenceBits);
}

Index Exponential::sum(const std::vector<Index>& row) const {
  Index total = 0;
  for (const Index difference : row) total += rounding_shift((*this)(difference), kSumBits);
  return total;
}

Multiplier Exponential::from_fixed() const {
  return Multiplier::of(std::ldexp(1 / static_cast<double>(to_fixed_.mantissa), 31 - to_fixed_.exponent));
}

Index Exponential::least_after(Index subtracted) const {
  return std::max(least_, from_fixed()(subtracted - (Index{1} << 31)) + 1);
}

bool has_integer_kernel(const Softmax& op, const Element& x, const Element& y) {
  if (!is_activation(x) || !is_activation(y) || !(double{scale_of(x)} * op.beta > 0x1p-26)) return false;
  // The kernels have their output's scale built in.
  const auto is_output = [&](double steps_to_one, Index zero_point) {
    return std::abs(scale_of(y) * steps_to_one - 1) < 1e-3 && y.quant->zero_point() == zero_point;
  };
  if (x.dtype == DType::Int16) return !op.log && y.dtype == x.dtype && is_output(32768, 0);
  if (op.log) return y.dtype == x.dtype && is_output(16, highest_of(y.dtype));
  return is_output(y.dtype == DType::Int16 ? 65536 : 256, lowest_of(y.dtype));
}

bool softmax(const Softmax& op, const Call& call) {
  const TensorType& x = call.type(0);
  if (!has_integer_kernel(op, x, call.output())) return false;
  if (x.dtype == DType::Int16) return softmax_16(op, call);
  return (op.log ? log_softmax_8 : softmax_8)(op, call, Exponential(double{scale_of(x)} * op.beta));
}

}  // namespace ulna::reference::tflite
