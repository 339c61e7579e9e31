// The layers' parameters.
#pragma once

#include <cstdint>
#include <iterator>
#include <utility>
#include <vector>

#include "armnn/Deprecated.hpp"
#include "armnn/Tensor.hpp"
#include "armnn/Types.hpp"

namespace armnn {

struct BaseDescriptor {
  virtual ~BaseDescriptor() = default;
  virtual bool IsNull() const { return false; }
};

/// Descriptors are equal if their types and all their fields are.
bool operator==(const BaseDescriptor& a, const BaseDescriptor& b);
inline bool operator!=(const BaseDescriptor& a, const BaseDescriptor& b) { return !(a == b); }

/// What a layer without parameters has.
struct NullDescriptor : BaseDescriptor {
  bool IsNull() const override { return true; }
};

// Element by element.

/// Linear is A * x + B, TanH is A * tanh(B * x), and BoundedReLu clamps to [B, A]. A is LeakyReLu's and Elu's factor.
struct ActivationDescriptor : BaseDescriptor {
  ActivationDescriptor(ActivationFunction function = ActivationFunction::Sigmoid, float a = 0, float b = 0)
      : m_Function(function), m_A(a), m_B(b) {}
  ActivationFunction m_Function;
  float m_A, m_B;
};

#define ULNA_ARMNN_OPERATION(Name, Operation, Default)                         \
  struct Name : BaseDescriptor {                                               \
    Name(Operation operation = Operation::Default) : m_Operation(operation) {} \
    Operation m_Operation;                                                     \
  }
ULNA_ARMNN_OPERATION(ComparisonDescriptor, ComparisonOperation, Equal);
ULNA_ARMNN_OPERATION(ElementwiseBinaryDescriptor, BinaryOperation, Add);
ULNA_ARMNN_OPERATION(ElementwiseUnaryDescriptor, UnaryOperation, Abs);
ULNA_ARMNN_OPERATION(LogicalBinaryDescriptor, LogicalBinaryOperation, LogicalAnd);
#undef ULNA_ARMNN_OPERATION

// Layers with weights.

namespace detail {

struct PaddedDescriptor : BaseDescriptor {
  uint32_t m_PadLeft = 0, m_PadRight = 0, m_PadTop = 0, m_PadBottom = 0;
};

struct ConvolutionDescriptor : PaddedDescriptor {
  uint32_t GetNumInputs() const { return m_BiasEnabled ? 3 : 2; }
  uint32_t m_StrideX = 1, m_StrideY = 1, m_DilationX = 1, m_DilationY = 1;
  bool m_BiasEnabled = false;
};

struct PoolingDescriptor : PaddedDescriptor {
  PoolingAlgorithm m_PoolType = PoolingAlgorithm::Max;
  uint32_t m_PoolWidth = 0, m_PoolHeight = 0;
  /// Strides of 0 pool all of the input.
  uint32_t m_StrideX = 0, m_StrideY = 0;
  OutputShapeRounding m_OutputShapeRounding = OutputShapeRounding::Floor;
  PaddingMethod m_PaddingMethod = PaddingMethod::Exclude;
};

struct RecurrentDescriptor : BaseDescriptor {
  /// With CIFG the input gate is one minus the forget gate, and has no weights.
  bool m_CifgEnabled = true;
  bool m_PeepholeEnabled = false, m_ProjectionEnabled = false, m_LayerNormEnabled = false;
  float m_InputIntermediateScale = 0, m_ForgetIntermediateScale = 0, m_CellIntermediateScale = 0,
        m_OutputIntermediateScale = 0;
  int32_t m_HiddenStateZeroPoint = 0;
  float m_HiddenStateScale = 0;
};

/// What goes before and after each axis.
using Margins = std::vector<std::pair<unsigned int, unsigned int>>;

}  // namespace detail

/// The weights are [O, H, W, I] for NHWC, and [O, I, H, W] for NCHW.
struct Convolution2dDescriptor : detail::ConvolutionDescriptor {
  DataLayout m_DataLayout = DataLayout::NCHW;
};

/// The weights are [1, H, W, I * M].
struct DepthwiseConvolution2dDescriptor : detail::ConvolutionDescriptor {
  DataLayout m_DataLayout = DataLayout::NCHW;
};

/// The weights are [D, H, W, I, O].
struct Convolution3dDescriptor : detail::ConvolutionDescriptor {
  uint32_t m_PadFront = 0, m_PadBack = 0, m_StrideZ = 1, m_DilationZ = 1;
  DataLayout m_DataLayout = DataLayout::NDHWC;
};

struct TransposeConvolution2dDescriptor : detail::PaddedDescriptor {
  uint32_t m_StrideX = 0, m_StrideY = 0;
  bool m_BiasEnabled = false;
  DataLayout m_DataLayout = DataLayout::NCHW;
  bool m_OutputShapeEnabled = false;
  std::vector<unsigned int> m_OutputShape;
};

struct FullyConnectedDescriptor : BaseDescriptor {
  uint32_t GetNumInputs() const { return m_BiasEnabled ? 3 : 2; }
  bool m_BiasEnabled = false;
  /// The weights are [in, out], or with this [out, in].
  bool m_TransposeWeightMatrix = false;
  bool m_ConstantWeights = true;
};

struct BatchMatMulDescriptor : BaseDescriptor {
  BatchMatMulDescriptor(bool transposeX = false, bool transposeY = false, bool adjointX = false, bool adjointY = false,
                        DataLayout layoutX = DataLayout::NCHW, DataLayout layoutY = DataLayout::NCHW)
      : m_TransposeX(transposeX),
        m_TransposeY(transposeY),
        m_AdjointX(adjointX),
        m_AdjointY(adjointY),
        m_DataLayoutX(layoutX),
        m_DataLayoutY(layoutY) {}
  /// The axes of the matrices' rows and columns, and the permutation that swaps them.
  static std::pair<unsigned int, unsigned int> GetAxesToMul(DataLayout layout, const TensorShape& shape);
  static PermutationVector GetPermuteVec(DataLayout layout, const TensorShape& shape);
  bool m_TransposeX, m_TransposeY, m_AdjointX, m_AdjointY;
  DataLayout m_DataLayoutX, m_DataLayoutY;
};

// Pooling and resizing.

struct Pooling2dDescriptor : detail::PoolingDescriptor {
  DataLayout m_DataLayout = DataLayout::NCHW;
};

struct Pooling3dDescriptor : detail::PoolingDescriptor {
  uint32_t m_PadFront = 0, m_PadBack = 0, m_PoolDepth = 0, m_StrideZ = 0;
  DataLayout m_DataLayout = DataLayout::NCDHW;
};

struct ResizeBilinearDescriptor : BaseDescriptor {
  uint32_t m_TargetWidth = 0, m_TargetHeight = 0;
  DataLayout m_DataLayout = DataLayout::NCHW;
  bool m_AlignCorners = false, m_HalfPixelCenters = false;
};

struct ResizeDescriptor : ResizeBilinearDescriptor {
  ResizeMethod m_Method = ResizeMethod::NearestNeighbor;
};

// Normalising and reducing.

struct BatchNormalizationDescriptor : BaseDescriptor {
  float m_Eps = 1e-4f;
  DataLayout m_DataLayout = DataLayout::NCHW;
};

struct InstanceNormalizationDescriptor : BaseDescriptor {
  float m_Gamma = 1, m_Beta = 0, m_Eps = 1e-12f;
  DataLayout m_DataLayout = DataLayout::NCHW;
};

struct L2NormalizationDescriptor : BaseDescriptor {
  float m_Eps = 1e-12f;
  DataLayout m_DataLayout = DataLayout::NCHW;
};

struct NormalizationDescriptor : BaseDescriptor {
  NormalizationAlgorithmChannel m_NormChannelType = NormalizationAlgorithmChannel::Across;
  NormalizationAlgorithmMethod m_NormMethodType = NormalizationAlgorithmMethod::LocalBrightness;
  /// The whole window, not its radius.
  uint32_t m_NormSize = 0;
  float m_Alpha = 0, m_Beta = 0, m_K = 0;
  DataLayout m_DataLayout = DataLayout::NCHW;
};

struct SoftmaxDescriptor : BaseDescriptor {
  float m_Beta = 1;
  int m_Axis = -1;
};
using LogSoftmaxDescriptor = SoftmaxDescriptor;

/// Here and in ReduceDescriptor, no axes mean all.
struct MeanDescriptor : BaseDescriptor {
  MeanDescriptor() = default;
  MeanDescriptor(const std::vector<unsigned int>& axes, bool keepDims) : m_Axis(axes), m_KeepDims(keepDims) {}
  std::vector<unsigned int> m_Axis;
  bool m_KeepDims = false;
};

struct ReduceDescriptor : BaseDescriptor {
  bool m_KeepDims = false;
  std::vector<uint32_t> m_vAxis;
  ReduceOperation m_ReduceOperation = ReduceOperation::Sum;
};

struct ArgMinMaxDescriptor : BaseDescriptor {
  ArgMinMaxFunction m_Function = ArgMinMaxFunction::Min;
  int m_Axis = -1;
  DataType m_Output_Type = DataType::Signed32;
};

// Moving elements.

struct ReshapeDescriptor : BaseDescriptor {
  ReshapeDescriptor(const TensorShape& shape = TensorShape()) : m_TargetShape(shape) {}
  TensorShape m_TargetShape;
};

struct BroadcastToDescriptor : BaseDescriptor {
  BroadcastToDescriptor(const TensorShape& shape = TensorShape()) : m_BroadcastToShape(shape) {}
  TensorShape m_BroadcastToShape;
};

/// The input's axis i becomes the output's axis m_DimMappings[i].
struct PermuteDescriptor : BaseDescriptor {
  PermuteDescriptor(const PermutationVector& mappings = {nullptr, 0}) : m_DimMappings(mappings) {}
  PermutationVector m_DimMappings;
};

/// The output's axis i is the input's axis m_DimMappings[i].
struct TransposeDescriptor : BaseDescriptor {
  TransposeDescriptor(const PermutationVector& mappings = {nullptr, 0}) : m_DimMappings(mappings) {}
  PermutationVector m_DimMappings;
};

struct ChannelShuffleDescriptor : BaseDescriptor {
  ChannelShuffleDescriptor() = default;
  ChannelShuffleDescriptor(uint32_t groups, uint32_t axis) : m_NumGroups(groups), m_Axis(axis) {}
  uint32_t m_NumGroups = 0, m_Axis = 0;
};

struct SpaceToDepthDescriptor : BaseDescriptor {
  SpaceToDepthDescriptor() = default;
  SpaceToDepthDescriptor(unsigned int blockSize, DataLayout layout) : m_BlockSize(blockSize), m_DataLayout(layout) {}
  unsigned int m_BlockSize = 1;
  DataLayout m_DataLayout = DataLayout::NHWC;
};
using DepthToSpaceDescriptor = SpaceToDepthDescriptor;

struct SpaceToBatchNdDescriptor : BaseDescriptor {
  SpaceToBatchNdDescriptor() = default;
  SpaceToBatchNdDescriptor(const std::vector<unsigned int>& block, const detail::Margins& pads)
      : m_BlockShape(block), m_PadList(pads) {}
  std::vector<unsigned int> m_BlockShape = {1, 1};
  detail::Margins m_PadList = detail::Margins(2);
  DataLayout m_DataLayout = DataLayout::NCHW;
};

struct BatchToSpaceNdDescriptor : BaseDescriptor {
  BatchToSpaceNdDescriptor() = default;
  BatchToSpaceNdDescriptor(const std::vector<unsigned int>& block, const detail::Margins& crops)
      : m_BlockShape(block), m_Crops(crops) {}
  std::vector<unsigned int> m_BlockShape = {1, 1};
  detail::Margins m_Crops = detail::Margins(2);
  DataLayout m_DataLayout = DataLayout::NCHW;
};

struct PadDescriptor : BaseDescriptor {
  PadDescriptor(const detail::Margins& pads = {}, float value = 0, PaddingMode mode = PaddingMode::Constant)
      : m_PadList(pads), m_PadValue(value), m_PaddingMode(mode) {}
  detail::Margins m_PadList;
  float m_PadValue;
  PaddingMode m_PaddingMode;
};

struct SliceDescriptor : BaseDescriptor {
  SliceDescriptor() = default;
  SliceDescriptor(const std::vector<unsigned int>& begin, const std::vector<unsigned int>& size)
      : m_Begin(begin), m_Size(size) {}
  std::vector<unsigned int> m_Begin, m_Size;
};

struct StridedSliceDescriptor : BaseDescriptor {
  StridedSliceDescriptor() = default;
  StridedSliceDescriptor(const std::vector<int>& begin, const std::vector<int>& end, const std::vector<int>& stride)
      : m_Begin(begin), m_End(end), m_Stride(stride) {}
  /// The bounds once masks and negative positions are resolved.
  int GetStartForAxis(const TensorShape& inputShape, unsigned int axis) const;
  int GetStopForAxis(const TensorShape& inputShape, unsigned int axis, int start) const;
  std::vector<int> m_Begin, m_End, m_Stride;
  int32_t m_BeginMask = 0, m_EndMask = 0, m_ShrinkAxisMask = 0, m_EllipsisMask = 0, m_NewAxisMask = 0;
  DataLayout m_DataLayout = DataLayout::NCHW;
};

struct StackDescriptor : BaseDescriptor {
  StackDescriptor() = default;
  StackDescriptor(uint32_t axis, uint32_t inputs, const TensorShape& inputShape)
      : m_Axis(axis), m_NumInputs(inputs), m_InputShape(inputShape) {}
  uint32_t m_Axis = 0, m_NumInputs = 0;
  TensorShape m_InputShape;
};

struct TileDescriptor : BaseDescriptor {
  TileDescriptor(const std::vector<uint32_t>& multiples = {}) : m_Multiples(multiples) {}
  std::vector<uint32_t> m_Multiples;
};

struct FillDescriptor : BaseDescriptor {
  FillDescriptor(float value = 0) : m_Value(value) {}
  float m_Value;
};

struct GatherDescriptor : BaseDescriptor {
  GatherDescriptor(int32_t axis = 0) : m_Axis(axis) {}
  int32_t m_Axis;
};

struct ScatterNdDescriptor : BaseDescriptor {
  ScatterNdDescriptor() = default;
  ScatterNdDescriptor(ScatterNdFunction function, bool inputEnabled)
      : m_Function(function), m_InputEnabled(inputEnabled) {}
  ScatterNdDescriptor(ScatterNdFunction function, bool inputEnabled, int32_t axis)
      : m_Function(function), m_InputEnabled(inputEnabled), m_Axis(axis), m_AxisEnabled(true) {}
  ScatterNdFunction m_Function = ScatterNdFunction::Update;
  /// False makes the first input the shape of a tensor of zeros.
  bool m_InputEnabled = true;
  int32_t m_Axis = 0;
  bool m_AxisEnabled = false;
};

/// Where each input of a Concat starts in its output. A view or an axis out of range gives Failure and a logged error.
struct OriginsDescriptor : BaseDescriptor {
  OriginsDescriptor() = default;
  OriginsDescriptor(uint32_t views, uint32_t rank = 4);
  Status SetViewOriginCoord(uint32_t view, uint32_t axis, uint32_t value);
  const uint32_t* GetViewOrigin(uint32_t view) const;
  uint32_t GetNumViews() const { return static_cast<uint32_t>(origins_.size()); }
  uint32_t GetNumDimensions() const { return rank_; }
  void SetConcatAxis(unsigned int axis) { axis_ = axis; }
  unsigned int GetConcatAxis() const { return axis_; }
  /// View i takes the origin that view order[i] had.
  void ReorderOrigins(unsigned int* order, unsigned int count);

 private:
  std::vector<std::vector<uint32_t>> origins_;
  uint32_t rank_ = 0;
  unsigned int axis_ = 1;
};
using ConcatDescriptor = OriginsDescriptor;
using MergerDescriptor = OriginsDescriptor;

/// The part of a Splitter's input that each of its outputs is.
struct ViewsDescriptor : BaseDescriptor {
  ViewsDescriptor() = default;
  ViewsDescriptor(uint32_t views, uint32_t rank = 4) : origins_(views, rank), sizes_(views, rank) {}
  Status SetViewOriginCoord(uint32_t view, uint32_t axis, uint32_t value) {
    return origins_.SetViewOriginCoord(view, axis, value);
  }
  Status SetViewSize(uint32_t view, uint32_t axis, uint32_t size) {
    return sizes_.SetViewOriginCoord(view, axis, size);
  }
  const uint32_t* GetViewOrigin(uint32_t view) const { return origins_.GetViewOrigin(view); }
  const uint32_t* GetViewSizes(uint32_t view) const { return sizes_.GetViewOrigin(view); }
  const OriginsDescriptor& GetOrigins() const { return origins_; }
  uint32_t GetNumViews() const { return origins_.GetNumViews(); }
  uint32_t GetNumDimensions() const { return origins_.GetNumDimensions(); }
  void SetAxis(int32_t axis) { axis_ = axis; }
  int32_t GetAxis() const { return HasAxis() ? axis_.value() : 0; }
  bool HasAxis() const { return axis_.has_value(); }

 private:
  OriginsDescriptor origins_, sizes_;
  Optional<int32_t> axis_;
};
using SplitterDescriptor = ViewsDescriptor;

namespace detail {
OriginsDescriptor Concatenation(const std::vector<TensorShape>& shapes, unsigned int axis);
}

/// Lays two or more shapes end to end along `axis`.
template <class Iterator>
OriginsDescriptor CreateDescriptorForConcatenation(Iterator first, Iterator last, unsigned int axis) {
  return detail::Concatenation(std::vector<TensorShape>(first, last), axis);
}

template <class Iterator>
OriginsDescriptor CreateMergerDescriptorForConcatenation(Iterator first, Iterator last, unsigned int axis) {
  return CreateDescriptorForConcatenation(first, last, axis);
}

// Recurrent layers. A clip of 0 is none.

struct LstmDescriptor : detail::RecurrentDescriptor {
  /// 0: none; 1: ReLU; 3: ReLU6; 4: tanh; 6: sigmoid.
  uint32_t m_ActivationFunc = 1;
  float m_ClippingThresCell = 0, m_ClippingThresProj = 0;
  bool m_TimeMajor = false;
};
using UnidirectionalSequenceLstmDescriptor = LstmDescriptor;

struct QLstmDescriptor : detail::RecurrentDescriptor {
  float m_CellClip = 0, m_ProjectionClip = 0;
};

// Others.

struct DetectionPostProcessDescriptor : BaseDescriptor {
  uint32_t m_MaxDetections = 0, m_MaxClassesPerDetection = 1, m_DetectionsPerClass = 1;
  float m_NmsScoreThreshold = 0, m_NmsIouThreshold = 0;
  uint32_t m_NumClasses = 0;
  bool m_UseRegularNms = false;
  float m_ScaleX = 0, m_ScaleY = 0, m_ScaleW = 0, m_ScaleH = 0;
};

struct StandInDescriptor : BaseDescriptor {
  StandInDescriptor() = default;
  StandInDescriptor(uint32_t inputs, uint32_t outputs) : m_NumInputs(inputs), m_NumOutputs(outputs) {}
  uint32_t m_NumInputs = 0, m_NumOutputs = 0;
};

struct PreCompiledDescriptor : BaseDescriptor {
  PreCompiledDescriptor(unsigned int inputs = 1, unsigned int outputs = 1)
      : m_NumInputSlots(inputs), m_NumOutputSlots(outputs) {}
  unsigned int m_NumInputSlots, m_NumOutputSlots;
};

struct FusedDescriptor : BaseDescriptor {
  FusedDescriptor(unsigned int inputs = 4, unsigned int outputs = 2, FusedKernelType type = FusedKernelType::AddMulAdd)
      : m_NumInputSlots(inputs), m_NumOutputSlots(outputs), m_FusedKernelType(type) {}
  unsigned int m_NumInputSlots, m_NumOutputSlots;
  FusedKernelType m_FusedKernelType;
};

struct FakeQuantizationDescriptor : BaseDescriptor {
  float m_Min = -6, m_Max = 6;
};

}  // namespace armnn
