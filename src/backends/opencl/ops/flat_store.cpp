#include "backends/opencl/ops/flat_store.hpp"

#include <numeric>

namespace ulna::opencl {

FlatStore::FlatStore(const Context& context, NodeId id)
    : is_raw_(!computes_as_float(context.type(context.node(id).outputs[0]))),
      store_(is_raw_ ? Store(context.rows(context.node(id).outputs[0]).raw()) : Store(context, id)),
      nodes_(is_raw_ ? std::vector{id} : store_.nodes()) {
  const TensorType& y = context.type(context.node(id).outputs[0]);
  size_ = y.size();
  columns_ = columns_of(y.shape);
}

FlatStore::FlatStore(DType dtype, Index offset, Index size)
    : is_raw_(!computes_as_float({dtype})),
      store_(as_moved(View::scratch(dtype, offset, size))),
      size_(narrow_count(size)),
      columns_(size) {}

int FlatStore::lanes(Index run, DType source) const { return lanes_to_move(std::gcd(run, columns_), source); }

void FlatStore::add_to(Launch& launch, int lanes) const {
  store_.add_to(launch, lanes);
  launch.number(size_ / lanes).divisor(columns_ / lanes).items(size_ / lanes);
}

int lanes_to_move(Index run, DType dtype) {
  const int most = static_cast<int>(kDeviceAlignment / width_of(dtype));
  return run % most == 0 ? most : most > 4 && run % 4 == 0 ? 4 : 1;
}

}  // namespace ulna::opencl
