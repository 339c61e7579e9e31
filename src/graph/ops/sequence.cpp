#include "graph/ops/sequence.hpp"

namespace ulna {
namespace {

void check_operands(const Sequence& op, const Inference& io) {
  using enum Sequence::Kind;
  const int items = op.kind == Make ? io.count() : op.kind == Insert ? 2 : 1;
  for (int i = 0; i < std::max(items, io.count()); ++i) {
    if (i >= items && !io.has(i)) continue;
    const bool wants_sequence = i == 0 && op.kind != Make && op.kind != Split;
    require(io.type(i).sequence == wants_sequence && !io.type(i).optional, "input {} is {}, but must be a {}", i,
            io.type(i), wants_sequence ? "sequence" : "tensor");
    if (i < items) {
      io.require_same_dtype(0, i);
    } else {
      require(is_integer(io.dtype(i)), "input {} is {}, but must hold integers", i, io.dtype(i));
    }
  }
}

bool share_rank(const Inference& io, int count) {
  for (int i = 0; i < count; ++i) {
    if (!io.type(i).ranked || io.rank(i) != io.rank(0)) return false;
  }
  return count > 0;
}

}  // namespace

void Sequence::infer(Inference& io) const {
  check_operands(*this, io);
  if (kind == Kind::Length) return io.set_shape({});
  if (!share_rank(io, kind == Kind::Make ? io.count() : kind == Kind::Insert ? 2 : 1)) return;
  const int added = !stacked ? 0 : kind == Kind::Join ? 1 : -1;
  if (kind == Kind::Split || kind == Kind::Join) normalize_axis(axis, io.rank(0) + std::max(added, 0));
  io.set_shape(unknown_shape(io.rank(0) + added));
}

void Optional::infer(Inference& io) const {
  if (kind == Kind::Has) return io.set_shape({});
  if (io.has(0) && io.type(0).ranked) io.set_shape(unknown_shape(io.rank(0)));
}

}  // namespace ulna
