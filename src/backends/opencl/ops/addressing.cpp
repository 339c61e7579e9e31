#include "backends/opencl/ops/addressing.hpp"

#include "graph/ops/indexing.hpp"

namespace ulna::opencl {

Addressing::Addressing(const Context& context, NodeId id)
    : node_(context.node(id)),
      indices_(context.dense(node_.inputs[1])),
      x_(context.type(node_.inputs[0]).shape),
      indices_shape_(context.type(node_.inputs[1]).shape) {
  indices_.element.quant = {};
  const Op& op = node_.op;
  if (const auto* gather = op.as<Gather>()) {
    by_positions(gather->batch_dims, normalize_axis(gather->axis, x_.size()), 1);
  } else if (op.is<GatherElements>() || op.is<ScatterElements>()) {
    by_elements(op.is<GatherElements>() ? op.as<GatherElements>()->axis : op.as<ScatterElements>()->axis);
  } else {
    const Index batch_dims = op.is<GatherND>() ? op.as<GatherND>()->batch_dims : 0;
    by_positions(batch_dims, batch_dims, indices_shape_.back());
  }
}

void Addressing::by_elements(Index axis) {
  along_ = normalize_axis(axis, x_.size());
  sizes_ = {x_[*along_]};
  rows_ = element_count(indices_shape_);
}

void Addressing::by_positions(Index batch_dims, Index first, Index depth) {
  sizes_ = x_.slice(first, first + depth);
  count_ = element_count(indices_shape_, batch_dims, indices_shape_.size()) / depth;
  sharing_ = element_count(x_, batch_dims, first);
  rows_ = element_count(x_, 0, first) * count_;
  block_size_ = element_count(x_, first + depth, x_.size());
}

void Addressing::add_to(Launch& launch) const {
  launch.define("BY_ELEMENTS", along_.has_value()).input("indices", indices_);
  if (along_) {
    const Ints strides = strides_of(x_);
    launch.define_axes(x_.size()).number(x_[*along_], strides[*along_]);
    for (int axis = x_.size() - 1; axis >= 0; --axis)
      launch.divisor(indices_shape_[axis], axis == *along_ ? 0 : strides[axis]);
  } else {
    launch.define_axes(sizes_.size()).divisor(count_).divisor(sharing_);
    for (const Index size : sizes_) launch.number(size);
  }
  launch.watch(node_, sizes_.size() == 1 ? fmt::format("an index is out of range for an axis of size {}", sizes_[0])
                                         : fmt::format("an index is out of range for axes of sizes {}", sizes_));
}

}  // namespace ulna::opencl
