#pragma once

#include <cmath>
#include <ostream>
#include <set>
#include <type_traits>

#include "armnn/Tensor.hpp"
#include "armnn/Types.hpp"

namespace armnn {
namespace detail {

template <class Enum>
constexpr const char* NameAt(Enum value, std::initializer_list<const char*> names) {
  return static_cast<size_t>(value) < names.size() ? names.begin()[static_cast<size_t>(value)] : "Unknown";
}

constexpr bool AreSameText(const char* a, const char* b) { return *a == *b && (*a == 0 || AreSameText(a + 1, b + 1)); }

}  // namespace detail

#define ULNA_ARMNN_NAMES(Function, Enum, ...) \
  constexpr const char* Function(Enum value) { return detail::NameAt(value, {__VA_ARGS__}); }
ULNA_ARMNN_NAMES(GetStatusAsCString, Status, "Status::Success", "Status::Failure")
ULNA_ARMNN_NAMES(GetDataTypeName, DataType, "Float16", "Float32", "QAsymmU8", "Signed32", "Boolean", "QSymm16",
                 "QSymmS8", "QAsymmS8", "BFloat16", "Signed64")
ULNA_ARMNN_NAMES(GetDataLayoutName, DataLayout, "Unknown", "NCHW", "NHWC", "NDHWC", "NCDHW")
ULNA_ARMNN_NAMES(GetActivationFunctionAsCString, ActivationFunction, "Sigmoid", "TanH", "Linear", "ReLu", "BoundedReLu",
                 "SoftReLu", "LeakyReLu", "Abs", "Sqrt", "Square", "Elu", "HardSwish", "Gelu")
ULNA_ARMNN_NAMES(GetUnaryOperationAsCString, UnaryOperation, "Abs", "Exp", "Sqrt", "Rsqrt", "Neg", "LogicalNot", "Log",
                 "Sin", "Ceil", "Floor")
ULNA_ARMNN_NAMES(GetBinaryOperationAsCString, BinaryOperation, "Add", "Div", "Maximum", "Minimum", "Mul", "Sub",
                 "SqDiff", "Power", "FloorDiv")
ULNA_ARMNN_NAMES(GetComparisonOperationAsCString, ComparisonOperation, "Equal", "Greater", "GreaterOrEqual", "Less",
                 "LessOrEqual", "NotEqual")
ULNA_ARMNN_NAMES(GetLogicalBinaryOperationAsCString, LogicalBinaryOperation, "LogicalAnd", "LogicalOr")
ULNA_ARMNN_NAMES(GetReduceOperationAsCString, ReduceOperation, "Sum", "Max", "Mean", "Min", "Prod")
ULNA_ARMNN_NAMES(GetArgMinMaxFunctionAsCString, ArgMinMaxFunction, "Min", "Max")
ULNA_ARMNN_NAMES(GetScatterNdFunctionAsCString, ScatterNdFunction, "Update", "Add", "Sub", "Max", "Min", "Mul")
ULNA_ARMNN_NAMES(GetPoolingAlgorithmAsCString, PoolingAlgorithm, "Max", "Average", "L2")
ULNA_ARMNN_NAMES(GetPaddingMethodAsCString, PaddingMethod, "IgnoreValue", "Exclude")
ULNA_ARMNN_NAMES(GetPaddingModeAsCString, PaddingMode, "Constant", "Reflect", "Symmetric")
ULNA_ARMNN_NAMES(GetOutputShapeRoundingAsCString, OutputShapeRounding, "Floor", "Ceiling")
ULNA_ARMNN_NAMES(GetResizeMethodAsCString, ResizeMethod, "Bilinear", "NearestNeighbour")
ULNA_ARMNN_NAMES(GetNormalizationAlgorithmChannelAsCString, NormalizationAlgorithmChannel, "Across", "Within")
ULNA_ARMNN_NAMES(GetNormalizationAlgorithmMethodAsCString, NormalizationAlgorithmMethod, "LocalBrightness",
                 "LocalContrast")
ULNA_ARMNN_NAMES(GetFusedTypeAsCString, FusedKernelType, "AddMulAdd")
#undef ULNA_ARMNN_NAMES

constexpr Compute ParseComputeDevice(const char* name) {
  for (const Compute compute : {Compute::CpuRef, Compute::CpuAcc, Compute::GpuAcc}) {
    if (detail::AreSameText(name, GetComputeDeviceAsCString(compute))) return compute;
  }
  return Compute::Undefined;
}

constexpr bool IsQuantized8BitType(DataType type) {
  return type == DataType::QAsymmU8 || type == DataType::QAsymmS8 || type == DataType::QSymmS8;
}

constexpr bool IsQuantizedType(DataType type) { return IsQuantized8BitType(type) || type == DataType::QSymmS16; }

template <class T>
constexpr bool IsQuantizedType() {
  return std::is_integral<T>::value;
}

constexpr unsigned int GetDataTypeSize(DataType type) {
  if (type == DataType::Signed64) return 8;
  if (type == DataType::Float32 || type == DataType::Signed32) return 4;
  if (type == DataType::Float16 || type == DataType::BFloat16 || type == DataType::QSymmS16) return 2;
  return type == DataType::Boolean || IsQuantized8BitType(type) ? 1 : 0;
}

inline std::ostream& operator<<(std::ostream& out, Status status) { return out << GetStatusAsCString(status); }

/// As "[1,?,3]".
std::ostream& operator<<(std::ostream& out, const TensorShape& shape);

/// Rounds halves away from zero, and saturates. T is int8_t, uint8_t, int16_t or int32_t.
template <class T>
T Quantize(float value, float scale, int32_t offset);

template <class T>
float Dequantize(T value, float scale, int32_t offset) {
  return static_cast<float>(static_cast<int64_t>(value) - offset) * scale;
}

void VerifyTensorInfoDataType(const TensorInfo& info, DataType type);

}  // namespace armnn
