#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "armnn/BackendOptions.hpp"
#include "armnn/Deprecated.hpp"
#include "armnn/Descriptors.hpp"
#include "armnn/IProfiler.hpp"
#include "armnn/IStrategy.hpp"
#include "armnn/Logging.hpp"
#include "armnn/NetworkFwd.hpp"
#include "armnn/OptimizerOptions.hpp"
#include "armnn/Optional.hpp"
#include "armnn/Tensor.hpp"
#include "armnn/Types.hpp"

// Layers whose builder is AddNameLayer(name = nullptr), and AddNameLayer(const NameDescriptor&, name = nullptr).
// clang-format off
#define ULNA_ARMNN_PLAIN_LAYERS(X)                                                                                    \
  X(Addition) X(Cast) X(Dequantize) X(Division) X(Floor) X(GatherNd) X(Maximum) X(Merge) X(Minimum)                   \
  X(Multiplication) X(Prelu) X(Quantize) X(Rank) X(ReverseV2) X(Shape) X(Subtraction) X(Switch)
#define ULNA_ARMNN_DESCRIBED_LAYERS(X)                                                                                \
  X(Activation) X(ArgMinMax) X(BatchMatMul) X(BatchToSpaceNd) X(BroadcastTo) X(ChannelShuffle) X(Comparison)          \
  X(Concat) X(Convolution2d) X(Convolution3d) X(DepthToSpace) X(DepthwiseConvolution2d) X(ElementwiseBinary)          \
  X(ElementwiseUnary) X(Fill) X(FullyConnected) X(Fused) X(Gather) X(InstanceNormalization) X(L2Normalization)        \
  X(LogicalBinary) X(LogSoftmax) X(Mean) X(Normalization) X(Pad) X(Permute) X(Pooling2d) X(Pooling3d) X(Reduce)       \
  X(Reshape) X(Resize) X(ScatterNd) X(Slice) X(Softmax) X(SpaceToBatchNd) X(SpaceToDepth) X(Splitter) X(Stack)        \
  X(StandIn) X(StridedSlice) X(Tile) X(Transpose)
// Layers that can hold their weights and biases. Without them they read those from their inputs 1 and 2.
#define ULNA_ARMNN_WEIGHTED_LAYERS(X) X(Convolution2d) X(DepthwiseConvolution2d) X(FullyConnected) X(TransposeConvolution2d)
// clang-format on

namespace armnn {

class ConstTensorHandle;

class IInputSlot {
 public:
  /// Null if there is none.
  virtual const IOutputSlot* GetConnection() const = 0;
  virtual IOutputSlot* GetConnection() = 0;
  virtual const IConnectableLayer& GetOwningIConnectableLayer() const = 0;
  virtual IConnectableLayer& GetOwningIConnectableLayer() = 0;
  virtual unsigned int GetSlotIndex() const = 0;

  /// Makes this layer alone see the tensor under another description.
  virtual void SetTensorInfo(TensorInfo info) = 0;
  virtual const TensorInfo& GetTensorInfo() const = 0;
  virtual bool IsTensorInfoSet() const = 0;
  virtual bool IsTensorInfoOverridden() const = 0;

 protected:
  virtual ~IInputSlot() = default;
};

class IOutputSlot {
 public:
  /// Returns the connection's index.
  virtual int Connect(IInputSlot& reader) = 0;
  virtual void Disconnect(IInputSlot& reader) = 0;
  virtual unsigned int GetNumConnections() const = 0;
  virtual const IInputSlot* GetConnection(unsigned int index) const = 0;
  virtual IInputSlot* GetConnection(unsigned int index) = 0;

  virtual void SetTensorInfo(const TensorInfo& info) = 0;
  virtual const TensorInfo& GetTensorInfo() const = 0;
  virtual bool IsTensorInfoSet() const = 0;

  virtual unsigned int CalculateIndexOnOwner() const = 0;
  virtual LayerGuid GetOwningLayerGuid() const = 0;
  virtual const IConnectableLayer& GetOwningIConnectableLayer() const = 0;
  virtual IConnectableLayer& GetOwningIConnectableLayer() = 0;

 protected:
  virtual ~IOutputSlot() = default;
};

/// It belongs to its network.
class IConnectableLayer {
 public:
  using ConstantTensors = std::vector<std::reference_wrapper<std::shared_ptr<ConstTensorHandle>>>;
  using ImmutableConstantTensors = std::vector<std::reference_wrapper<const std::shared_ptr<ConstTensorHandle>>>;

  virtual const char* GetName() const = 0;
  virtual LayerType GetType() const = 0;
  virtual LayerGuid GetGuid() const = 0;
  virtual const BaseDescriptor& GetParameters() const = 0;
  virtual ConstantTensors GetConstantTensorsByRef() = 0;
  virtual ImmutableConstantTensors GetConstantTensorsByRef() const = 0;

  virtual unsigned int GetNumInputSlots() const = 0;
  virtual unsigned int GetNumOutputSlots() const = 0;
  virtual const IInputSlot& GetInputSlot(unsigned int index) const = 0;
  virtual IInputSlot& GetInputSlot(unsigned int index) = 0;
  virtual const IOutputSlot& GetOutputSlot(unsigned int index) const = 0;
  virtual IOutputSlot& GetOutputSlot(unsigned int index) = 0;

  virtual std::vector<TensorShape> InferOutputShapes(const std::vector<TensorShape>& inputShapes) const = 0;
  virtual void ExecuteStrategy(IStrategy& strategy) const = 0;

  /// Ulna places layers by the list of backends alone. Optimize warns of a layer that ran elsewhere than wished.
  virtual void BackendSelectionHint(Optional<BackendId> backend) = 0;
  virtual void SetBackendId(const BackendId& backend) = 0;

 protected:
  virtual ~IConnectableLayer() = default;
};

using INetworkPtr = std::unique_ptr<INetwork, void (*)(INetwork*)>;
using IOptimizedNetworkPtr = std::unique_ptr<IOptimizedNetwork, void (*)(IOptimizedNetwork*)>;
using CompiledBlobDeleter = std::function<void(const void*)>;
using CompiledBlobPtr = std::unique_ptr<void, CompiledBlobDeleter>;

/// A graph of layers. The builders copy all that they are given.
class INetwork {
 public:
  static INetwork* CreateRaw(const NetworkOptions& options = {});
  static INetworkPtr Create(const NetworkOptions& options = {});
  static void Destroy(INetwork* network);

  /// To the log, at the level Info.
  Status PrintGraph();
  void ExecuteStrategy(IStrategy& strategy) const;

  IConnectableLayer* AddInputLayer(LayerBindingId id, const char* name = nullptr);
  IConnectableLayer* AddOutputLayer(LayerBindingId id, const char* name = nullptr);
  IConnectableLayer* AddConstantLayer(const ConstTensor& value, const char* name = nullptr);

#define ULNA_ARMNN_BUILDER(Name) IConnectableLayer* Add##Name##Layer(const char* name = nullptr);
  ULNA_ARMNN_PLAIN_LAYERS(ULNA_ARMNN_BUILDER)
#undef ULNA_ARMNN_BUILDER
#define ULNA_ARMNN_BUILDER(Name) \
  IConnectableLayer* Add##Name##Layer(const Name##Descriptor& descriptor, const char* name = nullptr);
  ULNA_ARMNN_DESCRIBED_LAYERS(ULNA_ARMNN_BUILDER)
#undef ULNA_ARMNN_BUILDER

  // Depthwise weights that are given here may be 20.08's [M, I, H, W], and are taken so where both layouts fit.
#define ULNA_ARMNN_BUILDER(Name)                                                                        \
  IConnectableLayer* Add##Name##Layer(const Name##Descriptor& descriptor, const ConstTensor& weights,   \
                                      const Optional<ConstTensor>& biases, const char* name = nullptr); \
  IConnectableLayer* Add##Name##Layer(const Name##Descriptor& descriptor, const ConstTensor& weights,   \
                                      const char* name = nullptr) {                                     \
    return Add##Name##Layer(descriptor, weights, EmptyOptional(), name);                                \
  }
  ULNA_ARMNN_WEIGHTED_LAYERS(ULNA_ARMNN_BUILDER)
#undef ULNA_ARMNN_BUILDER
  IConnectableLayer* AddFullyConnectedLayer(const FullyConnectedDescriptor& descriptor,
                                            const Optional<ConstTensor>& weights, const Optional<ConstTensor>& biases,
                                            const char* name = nullptr);

  IConnectableLayer* AddBatchNormalizationLayer(const BatchNormalizationDescriptor& descriptor, const ConstTensor& mean,
                                                const ConstTensor& variance, const ConstTensor& beta,
                                                const ConstTensor& gamma, const char* name = nullptr);
  IConnectableLayer* AddDetectionPostProcessLayer(const DetectionPostProcessDescriptor& descriptor,
                                                  const ConstTensor& anchors, const char* name = nullptr);
  IConnectableLayer* AddLstmLayer(const LstmDescriptor& descriptor, const LstmInputParams& weights,
                                  const char* name = nullptr);
  IConnectableLayer* AddQLstmLayer(const QLstmDescriptor& descriptor, const LstmInputParams& weights,
                                   const char* name = nullptr);
  IConnectableLayer* AddQuantizedLstmLayer(const QuantizedLstmInputParams& weights, const char* name = nullptr);
  IConnectableLayer* AddUnidirectionalSequenceLstmLayer(const UnidirectionalSequenceLstmDescriptor& descriptor,
                                                        const LstmInputParams& weights, const char* name = nullptr);
  /// Optimize refuses the layer, since the blob is another backend's.
  IConnectableLayer* AddPrecompiledLayer(const PreCompiledDescriptor& descriptor, CompiledBlobPtr blob,
                                         const Optional<BackendId>& backend, const char* name = nullptr);

  // 20.08's builders, which add the layers that succeeded theirs.
  IConnectableLayer* AddAbsLayer(const char* name = nullptr) {
    return AddElementwiseUnaryLayer(UnaryOperation::Abs, name);
  }
  IConnectableLayer* AddRsqrtLayer(const char* name = nullptr) {
    return AddElementwiseUnaryLayer(UnaryOperation::Rsqrt, name);
  }
  IConnectableLayer* AddEqualLayer(const char* name = nullptr) {
    return AddComparisonLayer(ComparisonOperation::Equal, name);
  }
  IConnectableLayer* AddGreaterLayer(const char* name = nullptr) {
    return AddComparisonLayer(ComparisonOperation::Greater, name);
  }
  IConnectableLayer* AddGatherLayer(const char* name = nullptr) { return AddGatherLayer(GatherDescriptor(), name); }
  IConnectableLayer* AddMergerLayer(const MergerDescriptor& descriptor, const char* name = nullptr) {
    return AddConcatLayer(descriptor, name);
  }
  IConnectableLayer* AddResizeBilinearLayer(const ResizeBilinearDescriptor& descriptor, const char* name = nullptr);

 protected:
  INetwork() = default;
  INetwork(const INetwork&) = delete;
  ~INetwork() = default;
};

/// A network, compiled. It does not need the INetwork that it was made from.
class IOptimizedNetwork {
 public:
  static void Destroy(IOptimizedNetwork* network);

  Status PrintGraph();
  Status SerializeToDot(std::ostream& out) const;
  void ExecuteStrategy(IStrategy& strategy) const;
  arm::pipe::ProfilingGuid GetGuid() const;
  size_t GetNumInputs() const;
  size_t GetNumOutputs() const;
  const std::shared_ptr<IProfiler>& GetProfiler() const;

 protected:
  IOptimizedNetwork() = default;
  IOptimizedNetwork(const IOptimizedNetwork&) = delete;
  ~IOptimizedNetwork() = default;
};

/// Throws LayerValidationException for an open input or a wrong shape, and InvalidArgumentException for what cannot
/// run. Warnings and errors go to the log, and to `messages`.
IOptimizedNetworkPtr Optimize(const INetwork& network, const std::vector<BackendId>& backendPreferences,
                              const IDeviceSpec& deviceSpec,
                              const OptimizerOptionsOpaque& options = OptimizerOptionsOpaque(),
                              Optional<std::vector<std::string>&> messages = EmptyOptional());

}  // namespace armnn
