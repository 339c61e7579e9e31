#include "backends/opencl/ops/sort.hpp"

#include <bit>

namespace ulna::opencl {
namespace {

/// Wide merges save launches, which is what counts while the keys are few, and narrow ones save work.
Index ways_for(Index keys, Index run) {
  const Index probes = keys <= 32768 ? 64 : 16;
  return std::max<Index>(4, probes / std::bit_width(static_cast<std::uint64_t>(run)));
}

}  // namespace

Sort::Sort(DType key, Index lines, Index length)
    : key_(key),
      lines_(lines),
      length_(length),
      key_bytes_(round_up(lines * length * width_of(key), kDeviceAlignment)),
      order_bytes_(round_up(lines * length * width_of(DType::Int32), kDeviceAlignment)) {}

void Sort::add_passes(const Context& context, Index kept, std::vector<Choice>& choices) {
  Index count = length_;
  Index run = 1;
  for (bool is_first = true; is_first || run < count; is_first = false) {
    const Index items = lines_ * count;
    const Index ways = ways_for(items, run);
    const Index new_run = std::min(run * ways, kept);
    const Index new_count = count / (run * ways) * new_run + std::min(count % (run * ways), kept);
    Launch launch("merge");
    launch.input("keys", keys()).input("order", order());
    side_ = 1 - side_;
    launch.output("new_keys", keys()).output("new_order", order()).number(items).items(items);
    launch.divisor(count).divisor(run).divisor(ways).number(new_run, new_count).number(is_first ? 1 : 0);
    choices.push_back(context.only(launch));
    run = new_run;
    count = new_count;
  }
}

}  // namespace ulna::opencl
