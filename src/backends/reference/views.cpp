#include "graph/ops/views.hpp"

#include "backends/reference/families.hpp"
#include "graph/ops/bitcast.hpp"

namespace ulna::reference {
namespace {

template <class T>
void copy(const T& /*op*/, const Call& call) {
  std::memcpy(call.output_data(), call.data(0), call.output().byte_size());
}

void shape_of(const ShapeOf& op, const Call& call) { call.set_ints(op.select(call.shape(0))); }

}  // namespace

std::vector<Kernel> view_kernels() {
  return {kernel<Identity, copy>(), kernel<Reshape, copy>(), kernel<Squeeze, copy>(),    kernel<Unsqueeze, copy>(),
          kernel<Flatten, copy>(),  kernel<Bitcast, copy>(), kernel<ShapeOf, shape_of>()};
}

}  // namespace ulna::reference
