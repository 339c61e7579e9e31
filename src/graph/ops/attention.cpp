#include "graph/ops/attention.hpp"

namespace ulna {

HeadsGeometry Attention::geometry(const Shape& shape, Layout layout) {
  const int head_axis = layout == Layout::HeadsFirst ? 1 : 2;
  const Ints strides = is_known(shape) ? strides_of(shape) : Ints::filled(4, 0);
  return {.batch = shape[0],
          .heads = shape[head_axis],
          .length = shape[3 - head_axis],
          .depth = shape[3],
          .batch_stride = strides[0],
          .head_stride = strides[head_axis],
          .position_stride = strides[3 - head_axis]};
}

Attention::Span Attention::visible(Index position, Index keys) const {
  if (!causal) return {0, keys};
  const Index last = std::clamp<Index>(position + 1, 0, keys);
  return {window == 0 ? 0 : std::clamp<Index>(position + 1 - window, 0, last), last};
}

void Attention::infer(Inference& io) const {
  io.require_rank(0, "the query", 4);
  io.require_rank(1, "the key", 4);
  io.require_rank(2, "the value", 4);
  require(is_float(io.dtype(0)), "it is not defined on {}", io.type(0));
  require(window >= 0 && window <= kMaxElements, "the window has {} keys", window);
  for (const int input : {1, 2, kBias, kSinks}) {
    if (io.has(input)) io.require_same_dtype(0, input);
  }
  const HeadsGeometry q = geometry(io.shape(0), query_layout);
  const HeadsGeometry k = geometry(io.shape(1), key_layout);
  require(may_equal(q.batch, k.batch) && may_equal(q.depth, k.depth) &&
              (!is_known(Ints{q.heads, k.heads}) || (k.heads > 0 && q.heads % k.heads == 0)) &&
              may_equal(io.shape(1).slice(0, 3), io.shape(2).slice(0, 3)),
          "the query {}, key {} and value {} do not fit together", io.shape(0), io.shape(1), io.shape(2));
  if (io.has(kBias)) {
    const Shape scores = {q.batch, q.heads, q.length, k.length};
    require(may_equal(broadcast(scores, io.shape(kBias)), scores), "the mask {} does not fit the scores {}",
            io.shape(kBias), scores);
  }
  if (io.has(kStart)) {
    const Index count = io.type(kStart).size();
    require(is_integer(io.dtype(kStart)) && (count == 1 || may_equal(count, q.batch)),
            "the queries' positions are {}, but must be one integer, or one for each sample", io.type(kStart));
  }
  require(!io.has(kSinks) || may_equal(io.shape(kSinks), {q.heads}), "there must be one sink for each head");
  Shape shape = io.shape(0);
  shape.back() = io.shape(2).back();
  io.set_shape(shape);
}

}  // namespace ulna
