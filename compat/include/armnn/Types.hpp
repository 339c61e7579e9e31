#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <memory>

#include "armnn/BackendId.hpp"
#include "armnn/Deprecated.hpp"
#include "armnn/Exceptions.hpp"

namespace arm {
namespace pipe {

/// A number that no other layer or network in the process has.
class ProfilingGuid {
 public:
  ProfilingGuid(uint64_t number = 0) : number_(number) {}
  operator uint64_t() const { return number_; }

 private:
  uint64_t number_;
};

}  // namespace pipe
}  // namespace arm

namespace std {
template <>
struct hash<arm::pipe::ProfilingGuid> : hash<uint64_t> {};
}  // namespace std

using LayerGuid = arm::pipe::ProfilingGuid;

namespace armnn {

// Where 20.08 has them.
using ::LayerGuid;
namespace profiling {
using arm::pipe::ProfilingGuid;
}

constexpr unsigned int MaxNumOfTensorDimensions = 5;
constexpr unsigned int LOWEST_CAPTURE_PERIOD = 10000;
constexpr unsigned int EXPIRE_RATE = 3;

enum class Status { Success, Failure };

enum class DataType {
  Float16,
  Float32,
  QAsymmU8,
  Signed32,
  Boolean,
  QSymmS16,
  QSymmS8,
  QAsymmS8,
  BFloat16,
  Signed64,
  // Older names.
  QuantisedAsymm8 = QAsymmU8,
  QuantisedSymm16 = QSymmS16,
};

enum class DataLayout { NCHW = 1, NHWC, NDHWC, NCDHW };
enum class Dimensionality { NotSpecified, Specified, Scalar };
enum class ShapeInferenceMethod { ValidateOnly, InferAndValidate };

enum class ActivationFunction {
  Sigmoid,
  TanH,
  Linear,
  ReLu,
  BoundedReLu,
  SoftReLu,
  LeakyReLu,
  Abs,
  Sqrt,
  Square,
  Elu,
  HardSwish,
  Gelu
};
enum class UnaryOperation { Abs, Exp, Sqrt, Rsqrt, Neg, LogicalNot, Log, Sin, Ceil, Floor };
enum class BinaryOperation { Add, Div, Maximum, Minimum, Mul, Sub, SqDiff, Power, FloorDiv };
enum class ComparisonOperation { Equal, Greater, GreaterOrEqual, Less, LessOrEqual, NotEqual };
enum class LogicalBinaryOperation { LogicalAnd, LogicalOr };
enum class ReduceOperation { Sum, Max, Mean, Min, Prod };
enum class ArgMinMaxFunction { Min, Max };
enum class ScatterNdFunction { Update, Add, Sub, Max, Min, Mul };
enum class PoolingAlgorithm { Max, Average, L2 };
/// An average counts padding as zeros with IgnoreValue, and not at all with Exclude.
enum class PaddingMethod { IgnoreValue, Exclude };
/// Symmetric repeats the element at the edge, and Reflect does not.
enum class PaddingMode { Constant, Reflect, Symmetric };
enum class OutputShapeRounding { Floor, Ceiling };
enum class ResizeMethod { Bilinear, NearestNeighbor };
enum class NormalizationAlgorithmChannel { Across, Within };
enum class NormalizationAlgorithmMethod { LocalBrightness, LocalContrast };
enum class FusedKernelType { AddMulAdd };

enum class MemorySource : uint32_t { Undefined = 0, Malloc = 1, DmaBuf = 2, DmaBufProtected = 4, Gralloc = 8 };
enum class ProfilingDetailsMethod { Undefined, DetailsWithEvents, DetailsOnly };
enum class QosExecPriority { Low, Medium, High };
enum class BackendCapability : uint32_t { NonConstWeights, AsyncExecution };

// clang-format off
#define ULNA_ARMNN_LAYER_TYPES(X)                                                                                     \
  X(Activation) X(Addition) X(ArgMinMax) X(BatchNormalization) X(BatchToSpaceNd) X(Comparison) X(Concat) X(Constant)  \
  X(ConvertFp16ToFp32) X(ConvertFp32ToFp16) X(Convolution2d) X(Debug) X(DepthToSpace) X(DepthwiseConvolution2d)       \
  X(Dequantize) X(DetectionPostProcess) X(Division) X(ElementwiseUnary) X(FakeQuantization) X(Fill) X(Floor)          \
  X(FullyConnected) X(Gather) X(Input) X(InstanceNormalization) X(L2Normalization) X(LogicalBinary) X(LogSoftmax)     \
  X(Lstm) X(QLstm) X(Map) X(Maximum) X(Mean) X(MemCopy) X(MemImport) X(Merge) X(Minimum) X(Multiplication)            \
  X(Normalization) X(Output) X(Pad) X(Permute) X(Pooling2d) X(PreCompiled) X(Prelu) X(Quantize) X(QuantizedLstm)      \
  X(Reshape) X(Rank) X(Resize) X(Reduce) X(Slice) X(Softmax) X(SpaceToBatchNd) X(SpaceToDepth) X(Splitter) X(Stack)   \
  X(StandIn) X(StridedSlice) X(Subtraction) X(Switch) X(Transpose) X(TransposeConvolution2d) X(Unmap) X(Cast)         \
  X(Shape) X(UnidirectionalSequenceLstm) X(ChannelShuffle) X(Convolution3d) X(Pooling3d) X(GatherNd) X(BatchMatMul)   \
  X(ElementwiseBinary) X(ReverseV2) X(Tile) X(Fused) X(BroadcastTo) X(ScatterNd)

#define ULNA_ARMNN_ENUMERATOR(Name) Name,
enum class LayerType { ULNA_ARMNN_LAYER_TYPES(ULNA_ARMNN_ENUMERATOR) FirstLayer = Activation, LastLayer = ScatterNd };
#undef ULNA_ARMNN_ENUMERATOR
// clang-format on

const char* GetLayerTypeAsCString(LayerType type);

using LayerBindingId = int;
using NetworkId = int;
using ImportedInputId = unsigned int;
using ImportedOutputId = unsigned int;

class IDeviceSpec {
 public:
  /// GpuAcc is among them if there is an OpenCL device.
  virtual const BackendIdSet& GetSupportedBackends() const = 0;

 protected:
  virtual ~IDeviceSpec() = default;
};

/// Each of the numbers from 0 to GetSize() - 1, once.
class PermutationVector {
 public:
  using ValueType = unsigned int;
  using SizeType = unsigned int;
  using ArrayType = std::array<ValueType, MaxNumOfTensorDimensions>;
  using ConstIterator = ArrayType::const_iterator;

  PermutationVector(const ValueType* axes, SizeType count);
  PermutationVector(std::initializer_list<ValueType> axes);

  ValueType operator[](SizeType index) const;
  SizeType GetSize() const { return count_; }
  ConstIterator begin() const { return axes_.begin(); }
  ConstIterator end() const { return axes_.begin() + count_; }
  bool IsEqual(const PermutationVector& other) const { return count_ == other.count_ && axes_ == other.axes_; }
  bool IsInverse(const PermutationVector& other) const;

 private:
  ArrayType axes_ = {};
  SizeType count_;
};

class ITensorHandle;
/// The handle lives until the callback returns.
using DebugCallbackFunction = std::function<void(LayerGuid guid, unsigned int slotIndex, ITensorHandle* tensorHandle)>;

using HighResolutionClock = std::chrono::high_resolution_clock::time_point;
using InferenceTimingPair = std::pair<HighResolutionClock, HighResolutionClock>;

}  // namespace armnn
