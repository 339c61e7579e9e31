#pragma once

#include <array>
#include <initializer_list>
#include <utility>
#include <vector>

#include "armnn/Exceptions.hpp"
#include "armnn/Optional.hpp"
#include "armnn/TensorFwd.hpp"
#include "armnn/Types.hpp"

namespace armnn {

/// One to five sizes, any of which may be unknown, as may the rank. To ask for what is unknown throws
/// InvalidArgumentException. A scalar counts as [1].
class TensorShape {
 public:
  TensorShape() {}
  explicit TensorShape(unsigned int rank, bool areKnown = true);
  explicit TensorShape(Dimensionality dimensionality);
  TensorShape(unsigned int rank, const unsigned int* sizes);
  TensorShape(unsigned int rank, const unsigned int* sizes, const bool* areKnown);
  TensorShape(std::initializer_list<unsigned int> sizes);
  TensorShape(std::initializer_list<unsigned int> sizes, std::initializer_list<bool> areKnown);

  unsigned int operator[](unsigned int axis) const;
  unsigned int& operator[](unsigned int axis);
  bool operator==(const TensorShape& other) const;
  bool operator!=(const TensorShape& other) const { return !(*this == other); }

  Dimensionality GetDimensionality() const { return dimensionality_; }
  unsigned int GetNumDimensions() const;
  /// The product of the known sizes, or 0 if there is none. Throws if it does not fit.
  unsigned int GetNumElements() const;
  bool GetDimensionSpecificity(unsigned int axis) const;
  bool AreAllDimensionsSpecified() const;
  bool IsAtLeastOneDimensionSpecified() const;

  /// For a shape whose rank is unknown.
  void SetNumDimensions(unsigned int rank, bool areKnown = false);
  void SetDimensionSize(unsigned int axis, unsigned int size);

 private:
  std::array<unsigned int, MaxNumOfTensorDimensions> sizes_ = {};
  std::array<bool, MaxNumOfTensorDimensions> are_known_ = {};
  unsigned int rank_ = 0;
  Dimensionality dimensionality_ = Dimensionality::Specified;
};

/// A stored value q of a quantised type stands for scale * (q - offset).
class TensorInfo {
 public:
  TensorInfo() {}
  TensorInfo(const TensorShape& shape, DataType type, float scale = 1.0f, int32_t offset = 0, bool isConstant = false)
      : shape_(shape), type_(type), scales_{scale}, offset_(offset), is_constant_(isConstant) {}
  TensorInfo(const TensorShape& shape, DataType type, const std::vector<float>& scales, unsigned int axis,
             bool isConstant = false)
      : shape_(shape), type_(type), scales_(scales), axis_(axis), is_constant_(isConstant) {}
  TensorInfo(unsigned int rank, const unsigned int* sizes, DataType type, float scale = 1.0f, int32_t offset = 0,
             bool isConstant = false)
      : TensorInfo(TensorShape(rank, sizes), type, scale, offset, isConstant) {}
  TensorInfo(unsigned int rank, const unsigned int* sizes, DataType type, const std::vector<float>& scales,
             unsigned int axis, bool isConstant = false)
      : TensorInfo(TensorShape(rank, sizes), type, scales, axis, isConstant) {}

  bool operator==(const TensorInfo& other) const;
  bool operator!=(const TensorInfo& other) const { return !(*this == other); }

  const TensorShape& GetShape() const { return shape_; }
  TensorShape& GetShape() { return shape_; }
  void SetShape(const TensorShape& shape) { shape_ = shape; }
  unsigned int GetNumDimensions() const { return shape_.GetNumDimensions(); }
  unsigned int GetNumElements() const { return shape_.GetNumElements(); }
  unsigned int GetNumBytes() const;
  DataType GetDataType() const { return type_; }
  void SetDataType(DataType type) { type_ = type; }
  bool IsConstant() const { return is_constant_; }
  void SetConstant(bool isConstant = true) { is_constant_ = isConstant; }

  bool IsQuantized() const;
  bool HasMultipleQuantizationScales() const { return scales_.size() > 1; }
  bool HasPerAxisQuantization() const { return HasMultipleQuantizationScales() || axis_.has_value(); }
  float GetQuantizationScale() const { return scales_.empty() ? 1.0f : scales_[0]; }
  void SetQuantizationScale(float scale) { scales_.assign(1, scale); }
  std::vector<float> GetQuantizationScales() const { return scales_; }
  void SetQuantizationScales(const std::vector<float>& scales) { scales_ = scales; }
  int32_t GetQuantizationOffset() const { return offset_; }
  void SetQuantizationOffset(int32_t offset) { offset_ = offset; }
  Optional<unsigned int> GetQuantizationDim() const { return axis_; }
  void SetQuantizationDim(const Optional<unsigned int>& axis) { axis_ = axis; }

  /// Whether a stored value means the same in both.
  bool IsTypeSpaceMatch(const TensorInfo& other) const;

 private:
  TensorShape shape_;
  DataType type_ = DataType::Float32;
  std::vector<float> scales_;
  int32_t offset_ = 0;
  Optional<unsigned int> axis_;
  bool is_constant_ = false;
};

using BindingPointInfo = std::pair<LayerBindingId, TensorInfo>;

/// The caller's memory, dense and row-major, with its description.
template <class Pointer>
class BaseTensor {
 public:
  BaseTensor() = default;
  BaseTensor(const TensorInfo& info, Pointer memory) : info_(info), memory_(memory) {}

  const TensorInfo& GetInfo() const { return info_; }
  TensorInfo& GetInfo() { return info_; }
  const TensorShape& GetShape() const { return info_.GetShape(); }
  TensorShape& GetShape() { return info_.GetShape(); }
  DataType GetDataType() const { return info_.GetDataType(); }
  unsigned int GetNumDimensions() const { return info_.GetNumDimensions(); }
  unsigned int GetNumElements() const { return info_.GetNumElements(); }
  unsigned int GetNumBytes() const { return info_.GetNumBytes(); }
  Pointer GetMemoryArea() const { return memory_; }

 protected:
  ~BaseTensor() = default;

 private:
  TensorInfo info_;
  Pointer memory_ = nullptr;
};

class Tensor : public BaseTensor<void*> {
 public:
  Tensor() = default;
  Tensor(const TensorInfo& info, void* memory) : BaseTensor(info, memory) {}
};

/// The info need not be marked as constant.
class ConstTensor : public BaseTensor<const void*> {
 public:
  ConstTensor() = default;
  ConstTensor(const TensorInfo& info, const void* memory) : BaseTensor(info, memory) {}
  ConstTensor(const Tensor& tensor) : BaseTensor(tensor.GetInfo(), tensor.GetMemoryArea()) {}

  template <class Container, class = decltype(std::declval<const Container&>().data())>
  ConstTensor(const TensorInfo& info, const Container& elements) : BaseTensor(info, elements.data()) {
    const size_t bytes = elements.size() * sizeof(*elements.data());
    if (bytes == info.GetNumBytes()) return;
    throw InvalidArgumentException("the container holds " + std::to_string(bytes) +
                                   " bytes, but its TensorInfo needs " + std::to_string(info.GetNumBytes()));
  }
};

using InputTensors = std::vector<std::pair<LayerBindingId, ConstTensor>>;
using OutputTensors = std::vector<std::pair<LayerBindingId, Tensor>>;

}  // namespace armnn
