#include "armnn/Descriptors.hpp"

#include <algorithm>
#include <numeric>

#include "armnn/Logging.hpp"
#include "basics/text.hpp"

namespace armnn {
namespace {

using ulna::compat::fail;

/// A slice's bound, given in the caller's way, as a position. `open` stands for one that is masked.
int bound_of(const StridedSliceDescriptor& slice, const TensorShape& shape, unsigned int axis, int bound,
             bool is_masked, bool is_start) {
  const int size = static_cast<int>(shape[axis]);
  const bool goes_up = slice.m_Stride.at(axis) > 0;
  if (is_masked) bound = goes_up == is_start ? -size - 1 : size;
  if (bound < 0) bound += size;
  const int lowest = is_start || goes_up ? 0 : -1;
  return std::max(lowest, std::min(bound, !is_start && goes_up ? size : size - 1));
}

bool has_bit(int32_t mask, unsigned int axis) { return axis < 32 && (mask >> axis & 1) != 0; }

}  // namespace

int StridedSliceDescriptor::GetStartForAxis(const TensorShape& inputShape, unsigned int axis) const {
  return bound_of(*this, inputShape, axis, m_Begin.at(axis), has_bit(m_BeginMask, axis), true);
}

int StridedSliceDescriptor::GetStopForAxis(const TensorShape& inputShape, unsigned int axis, int start) const {
  if (has_bit(m_ShrinkAxisMask, axis)) return start + 1;
  return bound_of(*this, inputShape, axis, m_End.at(axis), has_bit(m_EndMask, axis), false);
}

std::pair<unsigned int, unsigned int> BatchMatMulDescriptor::GetAxesToMul(DataLayout layout, const TensorShape& shape) {
  const unsigned int after = layout == DataLayout::NHWC || layout == DataLayout::NDHWC ? 1 : 0;
  if (shape.GetNumDimensions() < after + 2) fail("a tensor of shape ", shape, " holds no matrices in that layout");
  return {shape.GetNumDimensions() - after - 2, shape.GetNumDimensions() - after - 1};
}

PermutationVector BatchMatMulDescriptor::GetPermuteVec(DataLayout layout, const TensorShape& shape) {
  PermutationVector::ArrayType axes;
  std::iota(axes.begin(), axes.end(), 0);
  const auto [rows, columns] = GetAxesToMul(layout, shape);
  std::swap(axes[rows], axes[columns]);
  return {axes.data(), shape.GetNumDimensions()};
}

OriginsDescriptor::OriginsDescriptor(uint32_t views, uint32_t rank) : rank_(rank) {
  if (rank > MaxNumOfTensorDimensions) fail("a view has at most ", MaxNumOfTensorDimensions, " axes, not ", rank);
  origins_.assign(views, std::vector<uint32_t>(rank));
}

Status OriginsDescriptor::SetViewOriginCoord(uint32_t view, uint32_t axis, uint32_t value) {
  if (view >= GetNumViews() || axis >= rank_) {
    ARMNN_LOG(error) << "among " << GetNumViews() << " views of " << rank_ << " axes there is no axis " << axis
                     << " of view " << view;
    return Status::Failure;
  }
  origins_[view][axis] = value;
  return Status::Success;
}

const uint32_t* OriginsDescriptor::GetViewOrigin(uint32_t view) const {
  return view < GetNumViews() ? origins_[view].data() : nullptr;
}

void OriginsDescriptor::ReorderOrigins(unsigned int* order, unsigned int count) {
  if (count != GetNumViews()) fail("the new order has ", count, " entries, but there are ", GetNumViews(), " views");
  std::vector<std::vector<uint32_t>> reordered;
  for (unsigned int i = 0; i < count; ++i) {
    if (order[i] >= count) fail("the new order names view ", order[i], ", but there are ", count);
    reordered.push_back(origins_[order[i]]);
  }
  origins_ = std::move(reordered);
}

OriginsDescriptor detail::Concatenation(const std::vector<TensorShape>& shapes, unsigned int axis) {
  if (shapes.size() < 2) fail("a concatenation needs two or more shapes, but got ", shapes.size());
  OriginsDescriptor origins(static_cast<uint32_t>(shapes.size()), shapes[0].GetNumDimensions());
  origins.SetConcatAxis(axis);
  uint32_t start = 0;
  for (uint32_t view = 0; view < shapes.size(); ++view) {
    TensorShape fitting = shapes[0];
    fitting[axis] = shapes[view][axis];
    if (shapes[view] != fitting)
      fail("the shapes ", shapes[0], " and ", shapes[view], " do not join along axis ", axis);
    origins.SetViewOriginCoord(view, axis, start);
    if (__builtin_add_overflow(start, fitting[axis], &start))
      fail("the concatenation is too long for sizes of 32 bits");
  }
  return origins;
}

}  // namespace armnn
