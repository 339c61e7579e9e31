#include "basics/types.hpp"

#include <algorithm>
#include <limits>

namespace ulna::compat {
namespace {

using armnn::DataType;

struct TypePair {
  DataType theirs;
  DType ours;
};

constexpr TypePair kTypes[] = {
    {DataType::Float32, DType::Float32}, {DataType::Float16, DType::Float16}, {DataType::BFloat16, DType::BFloat16},
    {DataType::QAsymmU8, DType::UInt8},  {DataType::QSymmS8, DType::Int8},    {DataType::QAsymmS8, DType::Int8},
    {DataType::QSymmS16, DType::Int16},  {DataType::Signed32, DType::Int32},  {DataType::Signed64, DType::Int64},
    {DataType::Boolean, DType::Bool},
};

}  // namespace

bool is_known(const armnn::TensorShape& shape) {
  return shape.GetDimensionality() != armnn::Dimensionality::NotSpecified && shape.GetNumDimensions() > 0 &&
         shape.AreAllDimensionsSpecified();
}

std::vector<std::int64_t> sizes_of(const armnn::TensorShape& shape) {
  std::vector<std::int64_t> sizes(shape.GetNumDimensions(), -1);
  for (unsigned axis = 0; axis < sizes.size(); ++axis) {
    if (shape.GetDimensionSpecificity(axis)) sizes[axis] = shape[axis];
  }
  return sizes;
}

std::vector<std::int64_t> sizes_of(const TensorInfo& info) {
  std::vector<std::int64_t> sizes;
  for (const Dimension& dimension : info.shape.value_or(std::vector<Dimension>(1))) sizes.push_back(dimension.size);
  return sizes;
}

armnn::TensorShape shape_of(std::span<const std::int64_t> sizes) {
  if (sizes.empty()) return {1};
  armnn::TensorShape shape(static_cast<unsigned>(sizes.size()), false);
  for (unsigned axis = 0; axis < sizes.size(); ++axis) {
    if (sizes[axis] > std::numeric_limits<unsigned>::max()) fail("the size ", sizes[axis], " does not fit in 32 bits");
    if (sizes[axis] >= 0) shape.SetDimensionSize(axis, static_cast<unsigned>(sizes[axis]));
  }
  return shape;
}

DType dtype_of(DataType type) {
  const auto* found = std::ranges::find(kTypes, type, &TypePair::theirs);
  if (found == std::end(kTypes)) fail(static_cast<int>(type), " is no DataType");
  return found->ours;
}

bool is_expressible(const TensorInfo& info) {
  return std::ranges::count(kTypes, info.dtype, &TypePair::ours) > 0 &&
         sizes_of(info).size() <= armnn::MaxNumOfTensorDimensions;
}

armnn::TensorInfo info_of(const TensorInfo& info) {
  if (!is_expressible(info)) {
    fail("the tensor ", quote(info.name), " is ", name_of(info.dtype), " with ", sizes_of(info).size(),
         " dimensions, which Arm NN's API cannot describe. Use Ulna's own API for this model");
  }
  DataType type = std::ranges::find(kTypes, info.dtype, &TypePair::ours)->theirs;
  if (type == DataType::QSymmS8 && info.scales.size() == 1) type = DataType::QAsymmS8;
  const armnn::TensorShape shape =
      info.shape ? shape_of(sizes_of(info)) : armnn::TensorShape(armnn::Dimensionality::NotSpecified);
  if (info.scales.size() > 1) return {shape, type, info.scales, static_cast<unsigned>(info.quantized_axis)};
  return {shape, type, info.scales.empty() ? 1.0f : info.scales[0], info.zero_points.empty() ? 0 : info.zero_points[0]};
}

std::string describe(const armnn::TensorInfo& info) {
  return concat(armnn::GetDataTypeName(info.GetDataType()), " ", info.GetShape());
}

}  // namespace ulna::compat
