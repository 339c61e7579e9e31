// What an INetwork is: a plain graph of layers.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "armnn/INetwork.hpp"
#include "armnn/backends/TensorHandle.hpp"

namespace ulna::compat {

struct Layer;
struct ModelFile;
struct OutputSlot;
using armnn::LayerType;

LayerGuid new_guid();

/// What a network's layers hold, so that none is connected to another network's.
using GraphId = std::uint64_t;

struct InputSlot final : armnn::IInputSlot {
  InputSlot(Layer& layer, unsigned position) : owner(layer), index(position) {}

  const armnn::IOutputSlot* GetConnection() const override;
  armnn::IOutputSlot* GetConnection() override;
  const armnn::IConnectableLayer& GetOwningIConnectableLayer() const override;
  armnn::IConnectableLayer& GetOwningIConnectableLayer() override;
  unsigned GetSlotIndex() const override { return index; }
  void SetTensorInfo(armnn::TensorInfo info) override { overridden = std::move(info); }
  const armnn::TensorInfo& GetTensorInfo() const override;
  bool IsTensorInfoSet() const override;
  bool IsTensorInfoOverridden() const override { return overridden.has_value(); }

  Layer& owner;
  unsigned index;
  OutputSlot* source = nullptr;
  std::optional<armnn::TensorInfo> overridden;
};

struct OutputSlot final : armnn::IOutputSlot {
  OutputSlot(Layer& layer, unsigned position) : owner(layer), index(position) {}

  int Connect(armnn::IInputSlot& reader) override;
  void Disconnect(armnn::IInputSlot& reader) override;
  unsigned GetNumConnections() const override { return static_cast<unsigned>(readers.size()); }
  const armnn::IInputSlot* GetConnection(unsigned position) const override;
  armnn::IInputSlot* GetConnection(unsigned position) override;
  void SetTensorInfo(const armnn::TensorInfo& declared) override { info = declared, is_set = true; }
  const armnn::TensorInfo& GetTensorInfo() const override { return info; }
  bool IsTensorInfoSet() const override { return is_set; }
  unsigned CalculateIndexOnOwner() const override { return index; }
  LayerGuid GetOwningLayerGuid() const override;
  const armnn::IConnectableLayer& GetOwningIConnectableLayer() const override;
  armnn::IConnectableLayer& GetOwningIConnectableLayer() override;

  Layer& owner;
  unsigned index;
  std::vector<InputSlot*> readers;
  armnn::TensorInfo info;
  bool is_set = false;
};

struct Constant {
  /// Its field in the layer's record of a .armnn file, such as "weights".
  std::string field;
  std::shared_ptr<armnn::ConstTensorHandle> tensor;
};

/// All of a layer but its place in a graph. Copies share the descriptor and the constants, which never change.
struct LayerData {
  LayerType type;
  std::shared_ptr<const armnn::BaseDescriptor> descriptor = std::make_shared<armnn::NullDescriptor>();
  std::string name = {};
  std::vector<Constant> constants = {};
  armnn::LayerBindingId binding = 0;
  LayerGuid guid = new_guid();
  /// Whether depthwise weights are [M, I, H, W]. Unset where only their shape can tell.
  std::optional<bool> has_old_layout = false;
  /// The backend that the caller wishes, and in an optimised network the one that it got.
  std::optional<armnn::BackendId> backend = {};
  /// For the PreCompiled layer of a parsed network.
  std::shared_ptr<const ModelFile> model = {};

  /// Null if there is none.
  const armnn::ConstTensorHandle* constant(std::string_view field) const;
};

struct Layer final : armnn::IConnectableLayer, LayerData {
  Layer(LayerData data, GraphId graph_id, unsigned position);
  Layer(const Layer&) = delete;

  const char* GetName() const override { return name.c_str(); }
  LayerType GetType() const override { return type; }
  LayerGuid GetGuid() const override { return guid; }
  const armnn::BaseDescriptor& GetParameters() const override { return *descriptor; }
  ConstantTensors GetConstantTensorsByRef() override;
  ImmutableConstantTensors GetConstantTensorsByRef() const override;
  unsigned GetNumInputSlots() const override { return static_cast<unsigned>(inputs.size()); }
  unsigned GetNumOutputSlots() const override { return static_cast<unsigned>(outputs.size()); }
  const armnn::IInputSlot& GetInputSlot(unsigned slot) const override;
  armnn::IInputSlot& GetInputSlot(unsigned slot) override;
  const armnn::IOutputSlot& GetOutputSlot(unsigned slot) const override;
  armnn::IOutputSlot& GetOutputSlot(unsigned slot) override;
  std::vector<armnn::TensorShape> InferOutputShapes(const std::vector<armnn::TensorShape>& shapes) const override;
  void ExecuteStrategy(armnn::IStrategy& strategy) const override;
  void BackendSelectionHint(armnn::Optional<armnn::BackendId> wish) override;
  void SetBackendId(const armnn::BackendId& wish) override { backend = wish; }

  /// As `layer "conv1" (Convolution2d)`.
  std::string describe() const;

  GraphId graph;
  /// In Graph::layers.
  unsigned index;
  std::vector<InputSlot> inputs;
  std::vector<OutputSlot> outputs;
};

struct Graph {
  Layer& add(LayerData data);

  /// In the order in which they were added.
  std::vector<Layer*> layers_of(LayerType type) const;
  /// Inputs, constants, each other layer after those that it reads, and outputs. A cycle throws.
  std::vector<const Layer*> sorted() const;
  /// A copy whose layers are in that order.
  Graph sorted_copy() const;
  /// Throws for an input slot without a source.
  void require_connected() const;
  void execute(armnn::IStrategy& strategy) const;

  GraphId id = new_guid();
  std::vector<std::unique_ptr<Layer>> layers;
};

struct Network final : armnn::INetwork {
  Graph graph;
  armnn::NetworkOptions options;
};

inline Graph& graph_of(armnn::INetwork& network) { return static_cast<Network&>(network).graph; }
inline const Graph& graph_of(const armnn::INetwork& network) { return static_cast<const Network&>(network).graph; }

}  // namespace ulna::compat
