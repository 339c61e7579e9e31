#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "armnn/Tensor.hpp"
#include "armnn/TypesUtils.hpp"

namespace armnnUtils {

armnn::TensorShape GetTensorShape(unsigned int batches, unsigned int channels, unsigned int height, unsigned int width,
                                  armnn::DataLayout layout);
armnn::TensorInfo GetTensorInfo(unsigned int batches, unsigned int channels, unsigned int height, unsigned int width,
                                armnn::DataLayout layout, armnn::DataType type);
armnn::TensorInfo GetTensorInfo(unsigned int batches, unsigned int channels, unsigned int depth, unsigned int height,
                                unsigned int width, armnn::DataLayout layout, armnn::DataType type);

/// For a tensor of Float32.
std::pair<float, float> FindMinMax(armnn::ITensorHandle* tensor);

/// These add and remove axes of size 1: at `axis`, in front, all of them, and the first ones.
armnn::TensorShape ExpandDims(const armnn::TensorShape& shape, int axis);
armnn::TensorShape ExpandDimsToRank(const armnn::TensorShape& shape, unsigned int rank);
std::vector<unsigned int> SqueezeDims(const armnn::TensorShape& shape);
armnn::TensorShape ReduceDims(const armnn::TensorShape& shape, unsigned int rank);
armnn::TensorInfo ReduceDims(const armnn::TensorInfo& info, unsigned int rank);

unsigned int GetUnsignedAxis(unsigned int rank, int axis);
unsigned int GetNumElementsBetween(const armnn::TensorShape& shape, unsigned int firstAxis, unsigned int endAxis);
unsigned int GetNumElementsAfter(const armnn::TensorShape& shape, unsigned int axis);

/// How many elements in a row share a scale, and the scales.
std::pair<unsigned int, std::vector<float>> GetPerAxisParams(const armnn::TensorInfo& info);

/// The real values of a tensor's bytes.
std::unique_ptr<float[]> ToFloatArray(const std::vector<uint8_t>& bytes, const armnn::TensorInfo& info);

template <class T>
std::unique_ptr<float[]> ToFloatArray(const std::vector<T>& elements, const armnn::TensorInfo& info) {
  const auto* bytes = reinterpret_cast<const uint8_t*>(elements.data());
  return ToFloatArray(std::vector<uint8_t>(bytes, bytes + elements.size() * sizeof(T)), info);
}

}  // namespace armnnUtils
