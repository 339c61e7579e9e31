#include "graph/ops/norm.hpp"

namespace ulna {

void Norm::infer(Inference& io) const {
  const Shape& x = io.shape(0);
  require(is_float(io.dtype(0)), "it is not defined on {}", io.type(0));
  normalize_axis(axis, x.size());
  for (const int input : {1, 2}) {
    if (!io.has(input)) continue;
    io.require_same_dtype(0, input);
    require(may_equal(broadcast(x, io.shape(input)), x), "the scale or bias {} is larger than the input {}",
            io.shape(input), x);
  }
  io.set_shape(x);
}

void GroupNorm::infer(Inference& io) const {
  const Shape& x = io.shape(0);
  require(is_float(io.dtype(0)) && x.size() >= 2, "it is not defined on {}", io.type(0));
  require(groups == 0 || (groups > 0 && (!is_known(x.back()) || x.back() % groups == 0)),
          "the channels of {} cannot be cut into {} groups", x, groups);
  for (const int input : {1, 2}) {
    if (!io.has(input)) continue;
    io.require_same_dtype(0, input);
    require(may_equal(io.shape(input), {x.back()}), "the scale or bias has the shape {}, but must be {}",
            io.shape(input), Shape{x.back()});
  }
  io.set_shape(x);
}

}  // namespace ulna
