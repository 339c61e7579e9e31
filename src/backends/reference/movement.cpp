#include "graph/ops/movement.hpp"

#include "backends/reference/families.hpp"
#include "backends/reference/loops.hpp"

namespace ulna::reference {
namespace {

/// Fills the output, seen as `shape`, from input 0 read with `strides` from `start`.
void gather_strided(const Call& call, const Shape& shape, const Ints& strides, Index start = 0) {
  for_each_position(shape, [&](const Ints& at, Index to) { copy_element(call, 0, start + dot(at, strides), to); });
}

void transpose(const Transpose& op, const Call& call) {
  gather_strided(call, call.output().shape, permute(strides_of(call.shape(0)), op.permutation));
}

void concat(const Concat& op, const Call& call) {
  const int axis = normalize_axis(op.axis, call.output().rank());
  const Ints strides = strides_of(call.output().shape);
  Index start = 0;
  for (int i = 0; i < call.count(); ++i) {
    if (call.type(i).size() == 0) continue;
    for_each_position(call.shape(i),
                      [&](const Ints& at, Index from) { copy_element(call, i, from, start + dot(at, strides)); });
    start += call.shape(i)[axis] * strides[axis];
  }
}

void split(const Split& op, const Call& call) {
  const int axis = normalize_axis(op.axis, call.rank(0));
  const Ints strides = strides_of(call.shape(0));
  Index start = 0;
  for (int i = 0; i < call.output_count(); ++i) {
    const Shape& part = call.output(i).shape;
    for_each_position(part, [&](const Ints& at, Index to) { copy_element(call, 0, start + dot(at, strides), to, i); });
    start += part[axis] * strides[axis];
  }
}

void slice(const Slice& /*op*/, const Call& call) {
  const Slice::Ranges ranges = Slice::ranges(call);
  Ints strides = strides_of(call.shape(0));
  const Index start = dot(ranges.starts, strides);
  for (int axis = 0; axis < strides.size(); ++axis) strides[axis] *= ranges.steps[axis];
  gather_strided(call, ranges.shape, strides, start);
}

void pad(const Pad& op, const Call& call) {
  const Pad::Amounts amounts = Pad::amounts(call);
  const TensorType& y = call.output();
  const Ints strides = strides_of(call.shape(0));
  for_each_position(y.shape, [&](const Ints& at, Index to) {
    Ints source = at;
    for (int axis = 0; axis < at.size(); ++axis) source[axis] = op.source(amounts, call.shape(0), axis, at[axis]);
    if (!source.contains(-1)) {
      copy_element(call, 0, dot(source, strides), to);
    } else if (call.has(Pad::kValue)) {
      copy_element(call, Pad::kValue, 0, to);
    } else {
      store_int(y.dtype, call.output_data(), to, y.quant ? y.quant->zero_point() : 0);
    }
  });
}

void expand(const Expand& /*op*/, const Call& call) {
  gather_strided(call, call.output().shape, broadcast_strides(call.shape(0), call.output().shape));
}

void tile(const Tile& /*op*/, const Call& call) {
  const Shape& x = call.shape(0);
  for_each_position(call.output().shape, [&](const Ints& at, Index to) {
    Index from = 0;
    for (int axis = 0; axis < at.size(); ++axis) from = from * x[axis] + at[axis] % x[axis];
    copy_element(call, 0, from, to);
  });
}

void depth_to_space(const DepthToSpace& op, const Call& call) {
  const Shape& wide = op.inverse ? call.shape(0) : call.output().shape;
  const Ints deep_strides = strides_of(op.inverse ? call.output().shape : call.shape(0));
  for_each_position(wide, [&](const Ints& at, Index wide_offset) {
    const Index cell = at[1] % op.block * op.block + at[2] % op.block;
    const Index channel = op.channels_outermost ? at[3] * op.block * op.block + cell : cell * wide[3] + at[3];
    const Index deep_offset = dot({at[0], at[1] / op.block, at[2] / op.block, channel}, deep_strides);
    copy_element(call, 0, op.inverse ? wide_offset : deep_offset, op.inverse ? deep_offset : wide_offset);
  });
}

}  // namespace

std::vector<Kernel> movement_kernels() {
  return {kernel<Transpose, transpose>(),
          kernel<Concat, concat>(),
          kernel<Split, split>(),
          kernel<Slice, slice>(),
          kernel<Pad, pad>(),
          kernel<Expand, expand>(),
          kernel<Tile, tile>(),
          kernel<DepthToSpace, depth_to_space>()};
}

}  // namespace ulna::reference
