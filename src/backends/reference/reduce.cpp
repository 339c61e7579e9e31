#include "graph/ops/reduce.hpp"

#include <cmath>

#include "backends/reference/families.hpp"
#include "backends/reference/groups.hpp"
#include "graph/ops/elementwise.hpp"

namespace ulna::reference {
namespace {

using Kind = Reduce::Kind;

/// The group's largest element, or 0 where that is not finite: what to subtract so that no `exp` overflows.
double exp_offset(const std::vector<double>& x, const Group& group) {
  double largest = -HUGE_VAL;
  for (const Index offset : group.offsets) largest = std::max(largest, x[group.first + offset]);
  return std::isfinite(largest) ? largest : 0;
}

double sum_of_exps(const std::vector<double>& x, const Group& group, double subtracted) {
  double sum = 0;
  for (const Index offset : group.offsets) sum += std::exp(x[group.first + offset] - subtracted);
  return sum;
}

double reduce_reals(Kind kind, const std::vector<double>& x, const Group& group) {
  if (kind == Kind::LogSumExp) {
    const double subtracted = exp_offset(x, group);
    return subtracted + std::log(sum_of_exps(x, group, subtracted));
  }
  double result = kind == Kind::Max ? -HUGE_VAL : kind == Kind::Min ? HUGE_VAL : kind == Kind::Product ? 1 : 0;
  for (const Index offset : group.offsets) {
    const double value = x[group.first + offset];
    switch (kind) {
      case Kind::Max: result = std::isnan(value) || value > result ? value : result; break;
      case Kind::Min: result = std::isnan(value) || value < result ? value : result; break;
      case Kind::Product: result *= value; break;
      default: result += value;
    }
  }
  return kind == Kind::Mean ? result / static_cast<double>(group.count()) : result;
}

/// Orders integers of any dtype. A uint64 is held as its bits.
Index rank_of(DType dtype, Index value) { return dtype == DType::UInt64 ? value ^ INT64_MIN : value; }

/// Truncates. The sum could overflow, so each value adds its quotient and its remainder.
template <class Integer>
Index mean_of_ints(const std::vector<Index>& x, const Group& group) {
  const Index count = std::max<Index>(1, group.count());
  std::uint64_t quotients = 0;  // It may wrap on the way, but the mean is in range.
  Index remainder = 0;
  for (const Index offset : group.offsets) {
    const auto value = static_cast<Integer>(x[group.first + offset]);
    remainder += static_cast<Index>(value % static_cast<Integer>(count));
    quotients += static_cast<std::uint64_t>(value / static_cast<Integer>(count)) + remainder / count;
    remainder %= count;
  }
  const auto mean = static_cast<Index>(quotients);
  if (std::is_unsigned_v<Integer>) return mean;
  return mean + (mean < 0 && remainder > 0 ? 1 : 0) - (mean > 0 && remainder < 0 ? 1 : 0);
}

/// Sums and products wrap; a mean does not.
Index reduce_ints(Kind kind, DType dtype, const std::vector<Index>& x, const Group& group) {
  const bool is_uint64 = dtype == DType::UInt64;
  if (kind == Kind::Mean) return is_uint64 ? mean_of_ints<std::uint64_t>(x, group) : mean_of_ints<Index>(x, group);
  const auto is_less = [&](Index a, Index b) { return rank_of(dtype, a) < rank_of(dtype, b); };
  const Index highest = is_uint64 ? -1 : highest_of(dtype);
  Index result = kind == Kind::Max ? lowest_of(dtype) : kind == Kind::Min ? highest : kind == Kind::Product ? 1 : 0;
  for (const Index offset : group.offsets) {
    const Index value = x[group.first + offset];
    const auto bits = static_cast<std::uint64_t>(value);
    switch (kind) {
      case Kind::Max: result = std::max(result, value, is_less); break;
      case Kind::Min: result = std::min(result, value, is_less); break;
      case Kind::Product: result = static_cast<Index>(result * bits); break;
      default: result = static_cast<Index>(result + bits);
    }
  }
  return result;
}

void reduce(const Reduce& op, const Call& call) {
  const Ints axes = *op.axes(call);
  if (is_real(call.type(0)) || op.kind == Kind::LogSumExp) {
    const std::vector<double> x = call.reals(0);
    std::vector<double> y(call.output().size());
    for_each_reduction(call.shape(0), axes, [&](const Group& g) { y[g.output] = reduce_reals(op.kind, x, g); });
    return call.set_reals(y);
  }
  const std::vector<Index> x = call.all_ints(0);
  std::vector<Index> y(call.output().size());
  for_each_reduction(call.shape(0), axes,
                     [&](const Group& g) { y[g.output] = reduce_ints(op.kind, call.dtype(0), x, g); });
  call.set_ints(y);
}

/// A NaN wins only from the first place, as in both formats' runtimes.
void arg_reduce(const ArgReduce& op, const Call& call) {
  const DType dtype = call.dtype(0);
  const void* x = call.data(0);
  const auto wins = [&](auto value, auto best) {
    return (op.largest ? value > best : value < best) || (op.last && value == best);
  };
  for_each_reduction(call.shape(0), {normalize_axis(op.axis, call.rank(0))}, [&](const Group& group) {
    Index best = 0;
    for (Index i = 1; i < group.count(); ++i) {
      const Index a = group.first + group.offsets[i];
      const Index b = group.first + group.offsets[best];
      if (is_float(dtype) ? wins(load_real(dtype, x, a), load_real(dtype, x, b))
                          : wins(rank_of(dtype, load_int(dtype, x, a)), rank_of(dtype, load_int(dtype, x, b)))) {
        best = i;
      }
    }
    store_int(call.output().dtype, call.output_data(), group.output, best);
  });
}

void softmax(const Softmax& op, const Call& call) {
  std::vector<double> values = call.reals(0);
  for (double& value : values) value *= op.beta;
  for_each_reduction(call.shape(0), {normalize_axis(op.axis, call.rank(0))}, [&](const Group& group) {
    const double subtracted = exp_offset(values, group);
    const double sum = sum_of_exps(values, group, subtracted);
    for (const Index offset : group.offsets) {
      double& value = values[group.first + offset];
      value = op.log ? value - subtracted - std::log(sum) : std::exp(value - subtracted) / sum;
    }
  });
  call.set_reals(values);
}

}  // namespace

std::vector<Kernel> reduce_kernels() {
  return {kernel<Reduce, reduce>(), kernel<ArgReduce, arg_reduce>(), kernel<Softmax, softmax>()};
}

}  // namespace ulna::reference
