// The methods of INetwork.
#include "armnn/QuantizedLstmParams.hpp"
#include "basics/text.hpp"
#include "network/drawing.hpp"
#include "network/layer_kinds.hpp"

namespace armnn {
namespace {

using namespace ulna::compat;
using GivenConstants = std::function<const ConstTensor*(std::string_view field)>;

/// It takes `descriptor` over.
LayerData layer_of(LayerType type, const BaseDescriptor* descriptor, const char* name) {
  return {.type = type,
          .descriptor = std::shared_ptr<const BaseDescriptor>(descriptor),
          .name = name != nullptr ? name : ""};
}

Layer* add(INetwork& network, LayerType type, const BaseDescriptor* descriptor, const char* name) {
  return &graph_of(network).add(layer_of(type, descriptor, name));
}

Layer* add(INetwork& network, LayerType type, const BaseDescriptor* descriptor, const char* name,
           const GivenConstants& given) {
  LayerData layer = layer_of(type, descriptor, name);
  if (type == LayerType::DepthwiseConvolution2d) layer.has_old_layout.reset();
  hold_constants(layer, [&](std::string_view field) -> std::shared_ptr<ConstTensorHandle> {
    const ConstTensor* tensor = given(field);
    if (tensor == nullptr || (tensor->GetMemoryArea() == nullptr && tensor->GetNumBytes() > 0)) return nullptr;
    return make_constant(tensor->GetInfo(), tensor->GetMemoryArea());
  });
  return &graph_of(network).add(std::move(layer));
}

/// For a layer whose constants are given in their order.
GivenConstants in_order(std::vector<const ConstTensor*> tensors) {
  return [tensors = std::move(tensors), next = 0](std::string_view) mutable { return tensors.at(next++); };
}

GivenConstants by_name(const detail::LstmWeights<ConstTensor>& weights) {
  return [weights](std::string_view field) { return weights_named(weights, field); };
}

Layer* add_bound(INetwork& network, LayerType type, LayerBindingId id, const char* name) {
  LayerData layer = layer_of(type, new NullDescriptor, name);
  layer.binding = id;
  return &graph_of(network).add(std::move(layer));
}

}  // namespace

INetwork* INetwork::CreateRaw(const NetworkOptions& options) {
  auto network = std::make_unique<Network>();
  network->options = options;
  return network.release();
}

INetworkPtr INetwork::Create(const NetworkOptions& options) { return {CreateRaw(options), Destroy}; }
void INetwork::Destroy(INetwork* network) { delete static_cast<Network*>(network); }
Status INetwork::PrintGraph() { return log_graph(graph_of(*this)); }
void INetwork::ExecuteStrategy(IStrategy& strategy) const { graph_of(*this).execute(strategy); }

#define BUILDER(Name)                                               \
  IConnectableLayer* INetwork::Add##Name##Layer(const char* name) { \
    return add(*this, LayerType::Name, new NullDescriptor, name);   \
  }
ULNA_ARMNN_PLAIN_LAYERS(BUILDER)
#undef BUILDER

#define BUILDER(Name)                                                                                   \
  IConnectableLayer* INetwork::Add##Name##Layer(const Name##Descriptor& descriptor, const char* name) { \
    return add(*this, LayerType::Name, new Name##Descriptor(descriptor), name);                         \
  }
ULNA_ARMNN_DESCRIBED_LAYERS(BUILDER)
#undef BUILDER

#define BUILDER(Name)                                                                                           \
  IConnectableLayer* INetwork::Add##Name##Layer(const Name##Descriptor& descriptor, const ConstTensor& weights, \
                                                const Optional<ConstTensor>& biases, const char* name) {        \
    return add(*this, LayerType::Name, new Name##Descriptor(descriptor), name,                                  \
               in_order({&weights, biases ? &biases.value() : nullptr}));                                       \
  }
ULNA_ARMNN_WEIGHTED_LAYERS(BUILDER)
#undef BUILDER

#define BUILDER(Name)                                                                                               \
  IConnectableLayer* INetwork::Add##Name##Layer(const Name##Descriptor& descriptor, const LstmInputParams& weights, \
                                                const char* name) {                                                 \
    return add(*this, LayerType::Name, new Name##Descriptor(descriptor), name, by_name(weights));                   \
  }
BUILDER(Lstm)
BUILDER(QLstm)
BUILDER(UnidirectionalSequenceLstm)
#undef BUILDER

IConnectableLayer* INetwork::AddQuantizedLstmLayer(const QuantizedLstmInputParams& weights, const char* name) {
  return add(*this, LayerType::QuantizedLstm, new NullDescriptor, name, by_name({weights}));
}

IConnectableLayer* INetwork::AddInputLayer(LayerBindingId id, const char* name) {
  return add_bound(*this, LayerType::Input, id, name);
}

IConnectableLayer* INetwork::AddOutputLayer(LayerBindingId id, const char* name) {
  return add_bound(*this, LayerType::Output, id, name);
}

IConnectableLayer* INetwork::AddConstantLayer(const ConstTensor& value, const char* name) {
  return add(*this, LayerType::Constant, new NullDescriptor, name, in_order({&value}));
}

IConnectableLayer* INetwork::AddFullyConnectedLayer(const FullyConnectedDescriptor& descriptor,
                                                    const Optional<ConstTensor>& weights,
                                                    const Optional<ConstTensor>& biases, const char* name) {
  return weights ? AddFullyConnectedLayer(descriptor, weights.value(), biases, name)
                 : AddFullyConnectedLayer(descriptor, name);
}

IConnectableLayer* INetwork::AddBatchNormalizationLayer(const BatchNormalizationDescriptor& descriptor,
                                                        const ConstTensor& mean, const ConstTensor& variance,
                                                        const ConstTensor& beta, const ConstTensor& gamma,
                                                        const char* name) {
  return add(*this, LayerType::BatchNormalization, new BatchNormalizationDescriptor(descriptor), name,
             in_order({&mean, &variance, &beta, &gamma}));
}

IConnectableLayer* INetwork::AddDetectionPostProcessLayer(const DetectionPostProcessDescriptor& descriptor,
                                                          const ConstTensor& anchors, const char* name) {
  return add(*this, LayerType::DetectionPostProcess, new DetectionPostProcessDescriptor(descriptor), name,
             in_order({&anchors}));
}

IConnectableLayer* INetwork::AddPrecompiledLayer(const PreCompiledDescriptor& descriptor, CompiledBlobPtr /*blob*/,
                                                 const Optional<BackendId>& backend, const char* name) {
  Layer* layer = add(*this, LayerType::PreCompiled, new PreCompiledDescriptor(descriptor), name);
  layer->BackendSelectionHint(backend);
  return layer;
}

IConnectableLayer* INetwork::AddResizeBilinearLayer(const ResizeBilinearDescriptor& descriptor, const char* name) {
  ResizeDescriptor resize;
  static_cast<ResizeBilinearDescriptor&>(resize) = descriptor;
  resize.m_Method = ResizeMethod::Bilinear;
  return AddResizeLayer(resize, name);
}

}  // namespace armnn
