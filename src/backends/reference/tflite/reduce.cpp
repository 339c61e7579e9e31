// Sums, means, products and average pooling.
#include "graph/ops/reduce.hpp"

#include <cmath>

#include "backends/reference/groups.hpp"
#include "backends/reference/tflite/kernels.hpp"
#include "backends/reference/tflite/steps.hpp"
#include "graph/ops/conv.hpp"

namespace ulna::reference::tflite {
namespace {

Index sum_of(const std::vector<Index>& x, const Group& group) {
  Index sum = 0;
  for (const Index offset : group.offsets) sum += x[group.first + offset];
  return sum;
}

/// Every step rescales, by its share of the whole factor, so that no partial product overflows.
Index product_of(const std::vector<Index>& x, const Group& group, Multiplier share) {
  Index product = x[group.first + group.offsets[0]];
  for (const Index offset : group.offsets.subspan(1)) product = share.wide(product * x[group.first + offset]);
  return share.wide(product);
}

}  // namespace

bool reduce(const Reduce& op, const Call& call) {
  using enum Reduce::Kind;
  if (!is_activation(call.type(0)) || !is_activation(call.output()) || call.type(0).size() == 0) return false;
  if (op.kind != Sum && op.kind != Mean && op.kind != Product) return false;
  const Index count = call.type(0).size() / call.output().size();
  const double y_scale = scale_of(call.output());
  const double share = op.kind == Product ? std::pow(y_scale, 1 / static_cast<double>(count)) : y_scale;
  const Multiplier factor = Multiplier::of(scale_of(call.type(0)) / share).divided(op.kind == Mean ? count : 1);
  const std::vector<Index> x = steps_of(call, 0);
  std::vector<Index> y(call.output().size());
  for_each_reduction(call.shape(0), *op.axes(call), [&](const Group& group) {
    y[group.output] = op.kind == Product ? product_of(x, group, factor) : factor(sum_of(x, group));
  });
  set_steps(call, y);
  return true;
}

/// Averages the stored numbers, so a tie goes away from a stored 0 and not from the zero point.
bool pool(const Pool& op, const Call& call) {
  if (op.kind != Pool::Kind::Average || op.count_padding || !is_activation(call.type(0)) ||
      call.type(0).element() != call.output().element()) {
    return false;
  }
  const std::vector<Index> x = call.all_ints(0);
  std::vector<Index> y(call.output().size());
  for_each_window(call.shape(0), op.geometry(call), [&](const Group& window) {
    const Index sum = sum_of(x, window);
    const Index count = std::max<Index>(1, window.count());
    y[window.output] = (sum + (sum > 0 ? count : -count) / 2) / count;
  });
  call.set_ints(y);
  return true;
}

}  // namespace ulna::reference::tflite
