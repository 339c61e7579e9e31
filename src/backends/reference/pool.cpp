#include <cmath>

#include "backends/reference/families.hpp"
#include "backends/reference/groups.hpp"
#include "graph/ops/conv.hpp"

namespace ulna::reference {
namespace {

/// The first of equal cells wins. NaN is passed over, as both formats' runtimes do.
void max_pool(const Pool& op, const Call& call) {
  const std::vector<double> x = call.reals(0);
  std::vector<double> y(call.output().size(), -HUGE_VAL);
  std::vector<Index> positions(y.size(), -1);
  const Index channels = call.shape(0).back();
  for_each_window(call.shape(0), op.geometry(call), [&](const Group& window) {
    double& best = y[window.output];
    Index best_offset = window.offsets.empty() ? -channels : window.offsets[0];
    for (const Index offset : window.offsets) {
      if (x[window.first + offset] > best) {
        best = x[window.first + offset];
        best_offset = offset;
      }
    }
    positions[window.output] = best_offset / channels;
  });
  call.set_reals(y);
  if (call.output_count() > 1) call.set_ints(positions, 1);
}

void pool(const Pool& op, const Call& call) {
  if (op.kind == Pool::Kind::Max) return max_pool(op, call);
  const bool averages = op.kind == Pool::Kind::Average;
  std::vector<double> x = call.reals(0);
  if (!averages) {
    for (double& value : x) value = std::pow(std::abs(value), op.p);
  }
  std::vector<double> y(call.output().size());
  for_each_window(call.shape(0), op.geometry(call), [&](const Group& window) {
    double sum = 0;
    for (const Index offset : window.offsets) sum += x[window.first + offset];
    const Index count = std::max<Index>(1, op.count_padding ? window.padded_count : window.count());
    y[window.output] = averages ? sum / static_cast<double>(count) : std::pow(sum, 1.0 / op.p);
  });
  call.set_reals(y);
}

}  // namespace

std::vector<Kernel> pool_kernels() { return {kernel<Pool, pool>()}; }

}  // namespace ulna::reference
