// The functions of armnnUtils/ that deal in shapes and the order of elements.
#include <algorithm>
#include <cstring>

#include "armnn/backends/ITensorHandle.hpp"
#include "armnnUtils/DataLayoutIndexed.hpp"
#include "armnnUtils/Permute.hpp"
#include "armnnUtils/TensorUtils.hpp"
#include "armnnUtils/Transpose.hpp"
#include "basics/types.hpp"

namespace armnnUtils {
namespace {

using armnn::DataLayout;
using armnn::PermutationVector;
using armnn::TensorInfo;
using armnn::TensorShape;
using ulna::compat::fail;
using ulna::compat::shape_of;
using ulna::compat::sizes_of;
using Sizes = std::vector<std::int64_t>;

PermutationVector inverse_of(const PermutationVector& mappings) {
  PermutationVector::ArrayType axes = {};
  for (unsigned int axis = 0; axis < mappings.GetSize(); ++axis) axes[mappings[axis]] = axis;
  return {axes.data(), mappings.GetSize()};
}

TensorShape shape_in(DataLayout layout, unsigned int batches, unsigned int channels, Sizes sizes) {
  const DataLayoutIndexed indexed(layout);
  const bool is_volume = layout == DataLayout::NDHWC || layout == DataLayout::NCDHW;
  if (is_volume != (sizes.size() == 3)) fail("the layout ", GetDataLayoutName(layout), " has another number of axes");
  sizes.insert(sizes.begin(), batches);
  sizes.insert(sizes.begin() + indexed.GetChannelsIndex(), channels);
  return shape_of(sizes);
}

}  // namespace

DataLayoutIndexed::DataLayoutIndexed(DataLayout layout) : layout_(layout), channels_(1), height_(2) {
  switch (layout) {
    case DataLayout::NCHW: return;
    case DataLayout::NCDHW: height_ = 3; return;
    case DataLayout::NHWC: channels_ = 3, height_ = 1; return;
    case DataLayout::NDHWC: channels_ = 4; return;
  }
  fail(static_cast<int>(layout), " is no DataLayout");
}

TensorShape TransposeTensorShape(const TensorShape& shape, const PermutationVector& mappings) {
  if (shape.GetNumDimensions() != mappings.GetSize()) {
    fail("a permutation of ", mappings.GetSize(), " axes does not fit the shape ", shape);
  }
  Sizes sizes;
  for (const unsigned int axis : mappings) sizes.push_back(sizes_of(shape)[axis]);
  return shape_of(sizes);
}

TensorShape Permuted(const TensorShape& shape, const PermutationVector& mappings) {
  return TransposeTensorShape(shape, inverse_of(mappings));
}

TensorInfo Permuted(const TensorInfo& info, const PermutationVector& mappings, bool movesQuantizedAxis) {
  TensorInfo result = info;
  result.SetShape(Permuted(info.GetShape(), mappings));
  if (const auto axis = info.GetQuantizationDim(); axis && movesQuantizedAxis) {
    result.SetQuantizationDim(mappings[axis.value()]);
  }
  return result;
}

TensorInfo TransposeTensorShape(const TensorInfo& info, const PermutationVector& mappings) {
  return Permuted(info, inverse_of(mappings));
}

void Transpose(const TensorShape& sourceShape, const PermutationVector& mappings, const void* from, void* to,
               size_t elementBytes) {
  const Sizes sizes = sizes_of(TransposeTensorShape(sourceShape, mappings));
  std::vector<size_t> steps;
  for (const unsigned int axis : mappings) steps.push_back(GetNumElementsAfter(sourceShape, axis) * elementBytes);
  const size_t count = sourceShape.GetNumElements();
  if (count > 0 && (from == nullptr || to == nullptr)) fail("the elements to permute are at a null pointer");

  Sizes position(sizes.size());
  size_t offset = 0;
  for (size_t i = 0; i < count; ++i) {
    std::memcpy(static_cast<char*>(to) + i * elementBytes, static_cast<const char*>(from) + offset, elementBytes);
    for (size_t axis = sizes.size(); axis-- > 0;) {
      offset += steps[axis];
      if (++position[axis] < sizes[axis]) break;
      offset -= steps[axis] * std::exchange(position[axis], 0);
    }
  }
}

void Permute(const TensorShape& resultShape, const PermutationVector& mappings, const void* from, void* to,
             size_t elementBytes) {
  Transpose(TransposeTensorShape(resultShape, mappings), inverse_of(mappings), from, to, elementBytes);
}

TensorShape GetTensorShape(unsigned int batches, unsigned int channels, unsigned int height, unsigned int width,
                           DataLayout layout) {
  return shape_in(layout, batches, channels, {height, width});
}

TensorInfo GetTensorInfo(unsigned int batches, unsigned int channels, unsigned int height, unsigned int width,
                         DataLayout layout, armnn::DataType type) {
  return {shape_in(layout, batches, channels, {height, width}), type};
}

TensorInfo GetTensorInfo(unsigned int batches, unsigned int channels, unsigned int depth, unsigned int height,
                         unsigned int width, DataLayout layout, armnn::DataType type) {
  return {shape_in(layout, batches, channels, {depth, height, width}), type};
}

std::pair<float, float> FindMinMax(armnn::ITensorHandle* tensor) {
  const unsigned int count = tensor->GetShape().GetNumElements();
  if (count == 0) fail("an empty tensor has no least or greatest element");
  const auto* values = static_cast<const float*>(tensor->Map());
  const auto [least, greatest] = std::minmax_element(values, values + count);
  const std::pair result(*least, *greatest);
  tensor->Unmap();
  return result;
}

TensorShape ExpandDims(const TensorShape& shape, int axis) {
  Sizes sizes = sizes_of(shape);
  sizes.insert(sizes.begin() + GetUnsignedAxis(shape.GetNumDimensions() + 1, axis), 1);
  return shape_of(sizes);
}

TensorShape ExpandDimsToRank(const TensorShape& shape, unsigned int rank) {
  return shape.GetNumDimensions() < rank ? ExpandDimsToRank(ExpandDims(shape, 0), rank) : shape;
}

std::vector<unsigned int> SqueezeDims(const TensorShape& shape) {
  std::vector<unsigned int> sizes;
  for (unsigned int axis = 0; axis < shape.GetNumDimensions(); ++axis) {
    if (shape[axis] != 1) sizes.push_back(shape[axis]);
  }
  return sizes;
}

TensorShape ReduceDims(const TensorShape& shape, unsigned int rank) {
  Sizes sizes = sizes_of(shape);
  while (sizes.size() > std::max(rank, 1U) && sizes[0] == 1) sizes.erase(sizes.begin());
  return shape_of(sizes);
}

TensorInfo ReduceDims(const TensorInfo& info, unsigned int rank) {
  TensorInfo result = info;
  result.SetShape(ReduceDims(info.GetShape(), rank));
  return result;
}

unsigned int GetUnsignedAxis(unsigned int rank, int axis) {
  const std::int64_t position = axis < 0 ? std::int64_t{rank} + axis : axis;
  if (position < 0 || position >= rank) fail("a tensor of ", rank, " dimensions has no axis ", axis);
  return static_cast<unsigned int>(position);
}

unsigned int GetNumElementsBetween(const TensorShape& shape, unsigned int firstAxis, unsigned int endAxis) {
  if (firstAxis > endAxis) fail("axis ", firstAxis, " comes after axis ", endAxis);
  Sizes sizes;
  for (unsigned int axis = firstAxis; axis < endAxis; ++axis) sizes.push_back(shape[axis]);
  return shape_of(sizes).GetNumElements();
}

unsigned int GetNumElementsAfter(const TensorShape& shape, unsigned int axis) {
  return GetNumElementsBetween(shape, axis + 1, shape.GetNumDimensions());
}

std::pair<unsigned int, std::vector<float>> GetPerAxisParams(const TensorInfo& info) {
  if (!info.GetQuantizationDim()) fail("the tensor is not quantised along an axis");
  return {GetNumElementsAfter(info.GetShape(), info.GetQuantizationDim().value()), info.GetQuantizationScales()};
}

}  // namespace armnnUtils
