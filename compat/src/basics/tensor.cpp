#include "armnn/Tensor.hpp"

#include <algorithm>
#include <cstring>
#include <limits>

#include "armnn/TypesUtils.hpp"
#include "armnn/backends/TensorHandle.hpp"
#include "basics/text.hpp"

namespace armnn {
namespace {

using ulna::compat::fail;

unsigned int checked_rank(size_t rank) {
  if (rank == 0 || rank > MaxNumOfTensorDimensions) {
    fail("a tensor has 1 to ", MaxNumOfTensorDimensions, " dimensions, not ", rank);
  }
  return static_cast<unsigned int>(rank);
}

unsigned int checked_axis(const TensorShape& shape, unsigned int axis) {
  if (axis >= shape.GetNumDimensions()) fail("the shape ", shape, " has no axis ", axis);
  return axis;
}

unsigned int checked_product(unsigned int a, unsigned int b, const TensorShape& shape) {
  unsigned int product = 0;
  if (__builtin_mul_overflow(a, b, &product)) fail("a tensor of shape ", shape, " is too large for sizes of 32 bits");
  return product;
}

}  // namespace

TensorShape::TensorShape(unsigned int rank, bool areKnown) : rank_(checked_rank(rank)) {
  std::fill_n(are_known_.begin(), rank_, areKnown);
}

TensorShape::TensorShape(Dimensionality dimensionality) : dimensionality_(dimensionality) {
  if (dimensionality == Dimensionality::Specified) fail("a specified shape needs its sizes. Use another constructor");
  if (dimensionality != Dimensionality::Scalar) return;
  rank_ = sizes_[0] = 1;
  are_known_[0] = true;
}

TensorShape::TensorShape(unsigned int rank, const unsigned int* sizes) : TensorShape(rank) {
  if (sizes == nullptr) fail("a shape's sizes are a null pointer");
  std::copy_n(sizes, rank_, sizes_.begin());
}

TensorShape::TensorShape(unsigned int rank, const unsigned int* sizes, const bool* areKnown)
    : TensorShape(rank, sizes) {
  if (areKnown == nullptr) fail("a shape needs one flag for each of its sizes");
  for (unsigned int axis = 0; axis < rank_; ++axis) {
    are_known_[axis] = areKnown[axis];
    if (!areKnown[axis]) sizes_[axis] = 0;
  }
}

TensorShape::TensorShape(std::initializer_list<unsigned int> sizes)
    : TensorShape(checked_rank(sizes.size()), sizes.begin()) {}

TensorShape::TensorShape(std::initializer_list<unsigned int> sizes, std::initializer_list<bool> areKnown)
    : TensorShape(checked_rank(sizes.size()), sizes.begin(),
                  areKnown.size() == sizes.size() ? areKnown.begin() : nullptr) {}

unsigned int TensorShape::operator[](unsigned int axis) const {
  if (!GetDimensionSpecificity(axis)) fail("axis ", axis, " of the shape ", *this, " is not known yet");
  return sizes_[axis];
}

unsigned int& TensorShape::operator[](unsigned int axis) {
  if (dimensionality_ == Dimensionality::Scalar) fail("a scalar's shape cannot be changed");
  std::as_const(*this)[axis];
  return sizes_[axis];
}

bool TensorShape::operator==(const TensorShape& other) const {
  return dimensionality_ == other.dimensionality_ && rank_ == other.rank_ && sizes_ == other.sizes_ &&
         are_known_ == other.are_known_;
}

unsigned int TensorShape::GetNumDimensions() const {
  if (dimensionality_ == Dimensionality::NotSpecified) fail("the shape's number of dimensions is not known yet");
  return rank_;
}

unsigned int TensorShape::GetNumElements() const {
  unsigned int count = GetNumDimensions() > 0 && IsAtLeastOneDimensionSpecified() ? 1 : 0;
  for (unsigned int axis = 0; axis < rank_; ++axis) {
    if (are_known_[axis]) count = checked_product(count, sizes_[axis], *this);
  }
  return count;
}

bool TensorShape::GetDimensionSpecificity(unsigned int axis) const { return are_known_[checked_axis(*this, axis)]; }

bool TensorShape::AreAllDimensionsSpecified() const {
  return std::ranges::count(are_known_, true) == static_cast<int>(GetNumDimensions());
}

bool TensorShape::IsAtLeastOneDimensionSpecified() const {
  return GetNumDimensions() > 0 && std::ranges::count(are_known_, true) > 0;
}

void TensorShape::SetNumDimensions(unsigned int rank, bool areKnown) {
  if (dimensionality_ != Dimensionality::NotSpecified)
    fail("the shape ", *this, " has its number of dimensions already");
  *this = TensorShape(rank, areKnown);
}

void TensorShape::SetDimensionSize(unsigned int axis, unsigned int size) {
  are_known_[checked_axis(*this, axis)] = true;
  (*this)[axis] = size;
}

std::ostream& operator<<(std::ostream& out, const TensorShape& shape) {
  if (shape.GetDimensionality() == Dimensionality::NotSpecified) return out << "[Dimensionality Not Specified]";
  std::string text = "[";
  for (unsigned int axis = 0; axis < shape.GetNumDimensions(); ++axis) {
    if (axis > 0) text += ',';
    text += shape.GetDimensionSpecificity(axis) ? std::to_string(shape[axis]) : "?";
  }
  return out << text + ']';
}

bool TensorInfo::operator==(const TensorInfo& other) const {
  return shape_ == other.shape_ && type_ == other.type_ && scales_ == other.scales_ && offset_ == other.offset_ &&
         axis_ == other.axis_ && is_constant_ == other.is_constant_;
}

unsigned int TensorInfo::GetNumBytes() const {
  return checked_product(GetNumElements(), GetDataTypeSize(type_), shape_);
}

bool TensorInfo::IsQuantized() const { return IsQuantizedType(type_); }

bool TensorInfo::IsTypeSpaceMatch(const TensorInfo& other) const {
  if (type_ != other.type_) return false;
  if (!IsQuantized() || HasMultipleQuantizationScales()) return true;
  return GetQuantizationScale() == other.GetQuantizationScale() && offset_ == other.offset_;
}

void VerifyTensorInfoDataType(const TensorInfo& info, DataType type) {
  if (info.GetDataType() == type) return;
  fail("the tensor ", info.GetShape(), " is ", GetDataTypeName(info.GetDataType()), ", not ", GetDataTypeName(type));
}

template <class T>
T Quantize(float value, float scale, int32_t offset) {
  if (scale == 0 || std::isnan(value / scale)) fail("the value ", value, " cannot be quantised with the scale ", scale);
  const double stored = static_cast<double>(std::round(value / scale)) + offset;
  return static_cast<T>(std::clamp<double>(stored, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
}
template int8_t Quantize(float, float, int32_t);
template uint8_t Quantize(float, float, int32_t);
template int16_t Quantize(float, float, int32_t);
template int32_t Quantize(float, float, int32_t);

PermutationVector::PermutationVector(const ValueType* axes, SizeType count) : count_(count) {
  if (count == 0) return;
  if (axes == nullptr) fail("a permutation's axes are a null pointer");
  std::copy_n(axes, checked_rank(count), axes_.begin());
  for (ValueType axis = 0; axis < count; ++axis) {
    if (std::find(begin(), end(), axis) == end()) fail("a permutation of ", count, " axes lacks the axis ", axis);
  }
}

PermutationVector::PermutationVector(std::initializer_list<ValueType> axes)
    : PermutationVector(axes.begin(), static_cast<SizeType>(axes.size())) {}

PermutationVector::ValueType PermutationVector::operator[](SizeType index) const {
  if (index >= count_) fail("a permutation of ", count_, " axes has no entry ", index);
  return axes_[index];
}

bool PermutationVector::IsInverse(const PermutationVector& other) const {
  SizeType axis = 0;
  return count_ == other.count_ && std::ranges::all_of(other, [&](ValueType moved) { return axes_[moved] == axis++; });
}

TensorShape ConstTensorHandle::GetStrides() const {
  TensorShape strides(info_.GetNumDimensions());
  unsigned int bytes = GetDataTypeSize(info_.GetDataType());
  for (unsigned int axis = info_.GetNumDimensions(); axis-- > 0; bytes *= info_.GetShape()[axis]) strides[axis] = bytes;
  return strides;
}

void ConstTensorHandle::CopyOutTo(void* memory) const { std::memcpy(memory, Map(), info_.GetNumBytes()); }

}  // namespace armnn
