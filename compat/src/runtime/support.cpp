// The methods of LayerSupportHandle.
#include "armnn/BackendHelper.hpp"
#include "basics/types.hpp"
#include "network/layer_kinds.hpp"
#include "runtime/backends.hpp"
#include "runtime/lowering.hpp"

namespace armnn {
namespace {

using namespace ulna::compat;
using InfoList = std::vector<const TensorInfo*>;

/// A layer, with the descriptions of its constants in their order, or by the names of a recurrent layer's.
struct Query {
  LayerType type;
  const BaseDescriptor& descriptor;
  InfoList inputs;
  InfoList outputs;
  InfoList constants = {};
  detail::LstmWeights<TensorInfo> weights = {};
};

std::vector<TensorInfo> values_of(const InfoList& infos) {
  std::vector<TensorInfo> values;
  for (const TensorInfo* info : infos) {
    if (info == nullptr) fail("a TensorInfo is missing");
    values.push_back(*info);
  }
  return values;
}

Graph graph_of(const Query& query) {
  // The graph does not outlive the caller's descriptor.
  LayerData layer{.type = query.type, .descriptor = {std::shared_ptr<void>(), &query.descriptor}};
  if (query.type == LayerType::DepthwiseConvolution2d) layer.has_old_layout.reset();
  hold_constants(layer, [&, next = 0](std::string_view field) mutable {
    const TensorInfo* info = query.constants.empty() ? weights_named(query.weights, field) : query.constants.at(next++);
    return info != nullptr ? make_constant(*info, nullptr) : nullptr;
  });
  return graph_around(layer, values_of(query.inputs), values_of(query.outputs));
}

/// Optimize takes for CpuAcc all that "ref" runs. GpuAcc supports only what stays on the device.
std::string refusal_of(const BackendId& backend, const Query& query) try {
  if (std::string obstacle = obstacle_of(backend); !obstacle.empty()) return obstacle;
  const ulna::Model model = model_of(graph_of(query));
  if (backend == Compute::GpuAcc) {
    ulna::compile(model, {.backends = {"opencl"}, .fallback = false, .threads = 1});
  } else {
    check(model);
  }
  return "";
} catch (const ulna::Error& error) {
  return error.what();
} catch (const Exception& error) {
  return error.what();
}

bool ask(const BackendId& backend, const Query& query, Optional<std::string&> reason) {
  const std::string refusal = refusal_of(backend, query);
  if (reason && !refusal.empty()) reason.value() = refusal;
  return refusal.empty();
}

/// Convolution3d reads its weights from slots, and the others can hold them.
Query weighted(LayerType type, const BaseDescriptor& descriptor, const TensorInfo& input, const TensorInfo& output,
               const TensorInfo& weights, const TensorInfo* biases) {
  if (type != LayerType::Convolution3d) return {type, descriptor, {&input}, {&output}, {&weights, biases}};
  InfoList inputs = {&input, &weights, biases};
  inputs.resize(static_cast<const Convolution3dDescriptor&>(descriptor).GetNumInputs());
  return {type, descriptor, inputs, {&output}};
}

}  // namespace

LayerSupportHandle GetILayerSupportByBackendId(const BackendId& backend) { return LayerSupportHandle(backend); }

bool LayerSupportHandle::IsBackendRegistered() const { return obstacle_of(backend_).empty(); }

// clang-format off
#define QUERY(Name, parameters, ...) \
  bool LayerSupportHandle::Is##Name##Supported parameters { return ask(backend_, __VA_ARGS__, reason); }

#define UNARY(Name) QUERY(Name, (Info x, Info y, Reason reason), {LayerType::Name, NullDescriptor(), {&x}, {&y}})
ULNA_ARMNN_UNARY_QUERIES(UNARY)

#define BINARY(Name) \
  QUERY(Name, (Info a, Info b, Info y, Reason reason), {LayerType::Name, NullDescriptor(), {&a, &b}, {&y}})
ULNA_ARMNN_BINARY_QUERIES(BINARY)

#define DESCRIBED_UNARY(Name) \
  QUERY(Name, (Info x, Info y, const Name##Descriptor& d, Reason reason), {LayerType::Name, d, {&x}, {&y}})
ULNA_ARMNN_DESCRIBED_UNARY_QUERIES(DESCRIBED_UNARY)

#define DESCRIBED_BINARY(Name) \
  QUERY(Name, (Info a, Info b, Info y, const Name##Descriptor& d, Reason reason), {LayerType::Name, d, {&a, &b}, {&y}})
ULNA_ARMNN_DESCRIBED_BINARY_QUERIES(DESCRIBED_BINARY)

#define CONVOLUTION(Name, Layer)                                                                                \
  QUERY(Name, (Info x, Info y, const Layer##Descriptor& d, Info w, const Optional<TensorInfo>& b, Reason reason), \
        weighted(LayerType::Layer, d, x, y, w, b ? &b.value() : nullptr))
ULNA_ARMNN_CONVOLUTION_QUERIES(CONVOLUTION)

#define RECURRENT(Name)                                                                                    \
  QUERY(Name, (Info x, Info h, Info c, Info next_h, Info next_c, Info y, const Name##Descriptor& d,        \
               const LstmInputParamsInfo& w, Reason reason),                                               \
        {LayerType::Name, d, {&x, &h, &c}, {&next_h, &next_c, &y}, {}, w})
RECURRENT(QLstm)
RECURRENT(UnidirectionalSequenceLstm)

QUERY(Lstm, (Info x, Info h, Info c, Info scratch, Info next_h, Info next_c, Info y, const LstmDescriptor& d,
             const LstmInputParamsInfo& w, Reason reason),
      {LayerType::Lstm, d, {&x, &h, &c}, {&scratch, &next_h, &next_c, &y}, {}, w})
QUERY(QuantizedLstm, (Info x, Info c, Info h, Info next_c, Info y, const QuantizedLstmInputParamsInfo& w, Reason reason),
      {LayerType::QuantizedLstm, NullDescriptor(), {&x, &c, &h}, {&next_c, &y}, {}, {w}})
QUERY(BatchNormalization, (Info x, Info y, Info mean, Info variance, Info beta, Info gamma,
                           const BatchNormalizationDescriptor& d, Reason reason),
      {LayerType::BatchNormalization, d, {&x}, {&y}, {&mean, &variance, &beta, &gamma}})
QUERY(Concat, (Infos xs, Info y, const OriginsDescriptor& d, Reason reason), {LayerType::Concat, d, xs, {&y}})
QUERY(DetectionPostProcess, (Info encodings, Info scores, Info anchors, Info boxes, Info classes, Info best, Info count,
                             const DetectionPostProcessDescriptor& d, Reason reason),
      {LayerType::DetectionPostProcess, d, {&encodings, &scores}, {&boxes, &classes, &best, &count}, {&anchors}})
QUERY(FullyConnected, (Info x, Info y, Info w, Info b, const FullyConnectedDescriptor& d, Reason reason),
      weighted(LayerType::FullyConnected, d, x, y, w, &b))
QUERY(Input, (Info x, Reason reason), {LayerType::Reshape, ReshapeDescriptor(x.GetShape()), {&x}, {&x}})
QUERY(ScatterNd, (Info x, Info indices, Info updates, Info y, const ScatterNdDescriptor& d, Reason reason),
      {LayerType::ScatterNd, d, {&x, &indices, &updates}, {&y}})
QUERY(Stack, (Infos xs, Info y, const StackDescriptor& d, Reason reason), {LayerType::Stack, d, xs, {&y}})
QUERY(StandIn, (Infos xs, Infos ys, const StandInDescriptor& d, Reason reason), {LayerType::StandIn, d, xs, ys})
QUERY(Switch, (Info a, Info b, Info y, Info z, Reason reason), {LayerType::Switch, NullDescriptor(), {&a, &b}, {&y, &z}})
// clang-format on

bool LayerSupportHandle::IsSplitterSupported(Info input, const std::vector<std::reference_wrapper<TensorInfo>>& outputs,
                                             const ViewsDescriptor& descriptor, Reason reason) {
  InfoList infos;
  for (const TensorInfo& output : outputs) infos.push_back(&output);
  return ask(backend_, {LayerType::Splitter, descriptor, {&input}, infos}, reason);
}

}  // namespace armnn
