#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "armnn/BackendId.hpp"
#include "armnn/BackendOptions.hpp"
#include "armnn/Descriptors.hpp"
#include "armnn/LstmParams.hpp"
#include "armnn/Optional.hpp"
#include "armnn/QuantizedLstmParams.hpp"

// The queries that differ in their names only, by their arguments. X takes the name, and the descriptor's if it has
// one.
// clang-format off
#define ULNA_ARMNN_UNARY_QUERIES(X) X(Cast) X(Dequantize) X(Floor) X(Quantize) X(Rank) X(Shape)
#define ULNA_ARMNN_BINARY_QUERIES(X)                                                                                  \
  X(Addition) X(Division) X(GatherNd) X(Maximum) X(Merge) X(Minimum) X(Multiplication) X(Prelu) X(ReverseV2)          \
  X(Subtraction)
#define ULNA_ARMNN_DESCRIBED_UNARY_QUERIES(X)                                                                         \
  X(Activation) X(ArgMinMax) X(BatchToSpaceNd) X(BroadcastTo) X(ChannelShuffle) X(DepthToSpace) X(ElementwiseUnary)   \
  X(Fill) X(InstanceNormalization) X(L2Normalization) X(LogSoftmax) X(Mean) X(Normalization) X(Pad) X(Permute)        \
  X(Pooling2d) X(Pooling3d) X(Reduce) X(Reshape) X(Resize) X(Slice) X(Softmax) X(SpaceToBatchNd) X(SpaceToDepth)      \
  X(StridedSlice) X(Tile) X(Transpose)
#define ULNA_ARMNN_DESCRIBED_BINARY_QUERIES(X) X(BatchMatMul) X(Comparison) X(ElementwiseBinary) X(Gather) X(LogicalBinary)
#define ULNA_ARMNN_CONVOLUTION_QUERIES(X)                                                                             \
  X(Convolution2d, Convolution2d) X(Convolution3d, Convolution3d) X(DepthwiseConvolution, DepthwiseConvolution2d)     \
  X(DilatedDepthwiseConvolution, DepthwiseConvolution2d) X(TransposeConvolution2d, TransposeConvolution2d)
// clang-format on

namespace armnn {

/// Tells whether a backend runs a layer, by compiling that layer alone. If not, `reason` says why.
class LayerSupportHandle {
  using Info = const TensorInfo&;
  using Infos = const std::vector<const TensorInfo*>&;
  using Reason = Optional<std::string&>;

 public:
  explicit LayerSupportHandle(const BackendId& backend) : backend_(backend) {}

  bool IsBackendRegistered() const;
  /// In 20.08 the handle is a pointer.
  LayerSupportHandle* operator->() { return this; }
  explicit operator bool() const { return IsBackendRegistered(); }

#define ULNA_ARMNN_QUERY(Name) bool Is##Name##Supported(Info input, Info output, Reason reason = {});
  ULNA_ARMNN_UNARY_QUERIES(ULNA_ARMNN_QUERY)
#undef ULNA_ARMNN_QUERY
#define ULNA_ARMNN_QUERY(Name) bool Is##Name##Supported(Info input0, Info input1, Info output, Reason reason = {});
  ULNA_ARMNN_BINARY_QUERIES(ULNA_ARMNN_QUERY)
#undef ULNA_ARMNN_QUERY
#define ULNA_ARMNN_QUERY(Name) \
  bool Is##Name##Supported(Info input, Info output, const Name##Descriptor& descriptor, Reason reason = {});
  ULNA_ARMNN_DESCRIBED_UNARY_QUERIES(ULNA_ARMNN_QUERY)
#undef ULNA_ARMNN_QUERY
#define ULNA_ARMNN_QUERY(Name)                                                                        \
  bool Is##Name##Supported(Info input0, Info input1, Info output, const Name##Descriptor& descriptor, \
                           Reason reason = {});
  ULNA_ARMNN_DESCRIBED_BINARY_QUERIES(ULNA_ARMNN_QUERY)
#undef ULNA_ARMNN_QUERY
#define ULNA_ARMNN_QUERY(Name, Layer)                                                                  \
  bool Is##Name##Supported(Info input, Info output, const Layer##Descriptor& descriptor, Info weights, \
                           const Optional<TensorInfo>& biases, Reason reason = {});
  ULNA_ARMNN_CONVOLUTION_QUERIES(ULNA_ARMNN_QUERY)
#undef ULNA_ARMNN_QUERY

  bool IsInputSupported(Info input, Reason reason = {});
  bool IsOutputSupported(Info output, Reason reason = {}) { return IsInputSupported(output, reason); }
  bool IsConstantSupported(Info output, Reason reason = {}) { return IsInputSupported(output, reason); }
  bool IsLogicalUnarySupported(Info input, Info output, const ElementwiseUnaryDescriptor& descriptor,
                               Reason reason = {}) {
    return IsElementwiseUnarySupported(input, output, descriptor, reason);
  }
  bool IsBatchNormalizationSupported(Info input, Info output, Info mean, Info variance, Info beta, Info gamma,
                                     const BatchNormalizationDescriptor& descriptor, Reason reason = {});
  bool IsConcatSupported(Infos inputs, Info output, const OriginsDescriptor& descriptor, Reason reason = {});
  bool IsDetectionPostProcessSupported(Info boxEncodings, Info scores, Info anchors, Info detectionBoxes,
                                       Info detectionClasses, Info detectionScores, Info numDetections,
                                       const DetectionPostProcessDescriptor& descriptor, Reason reason = {});
  bool IsFullyConnectedSupported(Info input, Info output, Info weights, Info biases,
                                 const FullyConnectedDescriptor& descriptor, Reason reason = {});
  bool IsLstmSupported(Info input, Info outputStateIn, Info cellStateIn, Info scratchBuffer, Info outputStateOut,
                       Info cellStateOut, Info output, const LstmDescriptor& descriptor,
                       const LstmInputParamsInfo& weights, Reason reason = {});
  bool IsQLstmSupported(Info input, Info outputStateIn, Info cellStateIn, Info outputStateOut, Info cellStateOut,
                        Info output, const QLstmDescriptor& descriptor, const LstmInputParamsInfo& weights,
                        Reason reason = {});
  bool IsQuantizedLstmSupported(Info input, Info cellStateIn, Info outputIn, Info cellStateOut, Info output,
                                const QuantizedLstmInputParamsInfo& weights, Reason reason = {});
  bool IsUnidirectionalSequenceLstmSupported(Info input, Info outputStateIn, Info cellStateIn, Info outputStateOut,
                                             Info cellStateOut, Info output, const LstmDescriptor& descriptor,
                                             const LstmInputParamsInfo& weights, Reason reason = {});
  bool IsScatterNdSupported(Info input, Info indices, Info updates, Info output, const ScatterNdDescriptor& descriptor,
                            Reason reason = {});
  bool IsSplitterSupported(Info input, const std::vector<std::reference_wrapper<TensorInfo>>& outputs,
                           const ViewsDescriptor& descriptor, Reason reason = {});
  bool IsStackSupported(Infos inputs, Info output, const StackDescriptor& descriptor, Reason reason = {});
  bool IsStandInSupported(Infos inputs, Infos outputs, const StandInDescriptor& descriptor, Reason reason = {});
  bool IsSwitchSupported(Info input0, Info input1, Info output0, Info output1, Reason reason = {});

 private:
  BackendId backend_;
};

LayerSupportHandle GetILayerSupportByBackendId(const BackendId& backend);

/// Empty if the name is not listed. What is listed may still be false.
Optional<const BackendOptions::BackendOption> GetCapability(const std::string& name, const BackendCapabilities& listed);
Optional<const BackendOptions::BackendOption> GetCapability(const std::string& name, const BackendId& backend);

/// `Source` is BackendCapabilities, or names a backend.
template <class Source>
bool HasCapability(const std::string& name, const Source& source) {
  return GetCapability(name, source).has_value();
}

template <class Source>
bool HasMatchingCapability(const BackendOptions::BackendOption& wanted, const Source& source) {
  const auto found = GetCapability(wanted.GetName(), source);
  return found.has_value() && found.value().GetValue() == wanted.GetValue();
}

template <class Source>
bool HasCapability(const BackendOptions::BackendOption& wanted, const Source& source) {
  return HasMatchingCapability(wanted, source);
}

bool IsCapabilitySupported(const BackendId& backend, BackendCapability capability);

/// The number of descriptors that a backend takes for its cache: none, since Ulna's cache is a folder.
inline unsigned int GetNumberOfCacheFiles(const BackendId&) { return 0; }

}  // namespace armnn
