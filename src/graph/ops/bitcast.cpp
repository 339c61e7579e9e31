#include "graph/ops/bitcast.hpp"

namespace ulna {

void Bitcast::infer(Inference& io) const {
  const Index from_width = width_of(io.dtype(0));
  Shape shape = io.shape(0);
  if (from_width > width_of(to)) {
    shape.push_back(from_width / width_of(to));
  } else {
    require(!shape.empty() && may_equal(shape.back(), width_of(to) / from_width), "{} cannot be read as {}", io.type(0),
            to);
    shape.pop_back();
  }
  io.set_shape(shape);
}

}  // namespace ulna
