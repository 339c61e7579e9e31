#include "network/layer_kinds.hpp"

#include <strings.h>

#include <cstring>

#include "basics/types.hpp"

const char* armnn::GetLayerTypeAsCString(LayerType type) {
#define NAME(Name) #Name,
  return detail::NameAt(type, {ULNA_ARMNN_LAYER_TYPES(NAME)});
#undef NAME
}

namespace ulna::compat {
namespace {

using enum LayerType;

constexpr unsigned kMostSlots = 1 << 16;

template <class Descriptor>
const Descriptor& as(const LayerData& layer) {
  return static_cast<const Descriptor&>(*layer.descriptor);
}

bool has_bias(const LayerData& layer) {
  if (layer.type == FullyConnected) return as<armnn::FullyConnectedDescriptor>(layer).m_BiasEnabled;
  if (layer.type == TransposeConvolution2d) return as<armnn::TransposeConvolution2dDescriptor>(layer).m_BiasEnabled;
  return as<armnn::detail::ConvolutionDescriptor>(layer).m_BiasEnabled;
}

std::pair<unsigned, unsigned> unchecked_slot_counts(const LayerData& layer) {
  // clang-format off
  switch (layer.type) {
    case Input: case LayerType::Constant: return {0, 1};
    case Output: return {1, 0};
    case Addition: case BatchMatMul: case Comparison: case Division: case ElementwiseBinary: case Gather: case GatherNd:
    case LogicalBinary: case Maximum: case Merge: case Minimum: case Multiplication: case Prelu: case ReverseV2:
    case Subtraction:
      return {2, 1};
    case Convolution2d: case Convolution3d: case DepthwiseConvolution2d: case FullyConnected:
      return {!layer.constants.empty() ? 1 : has_bias(layer) ? 3 : 2, 1};
    case ScatterNd: return {3, 1};
    case Switch: return {2, 2};
    case DetectionPostProcess: return {2, 4};
    case Lstm: return {3, 4};
    case QLstm: case UnidirectionalSequenceLstm: return {3, 3};
    case QuantizedLstm: return {3, 2};
    case Concat: return {as<armnn::OriginsDescriptor>(layer).GetNumViews(), 1};
    case Splitter: return {1, as<armnn::ViewsDescriptor>(layer).GetNumViews()};
    case Stack: return {as<armnn::StackDescriptor>(layer).m_NumInputs, 1};
    case StandIn: return {as<armnn::StandInDescriptor>(layer).m_NumInputs, as<armnn::StandInDescriptor>(layer).m_NumOutputs};
    case Fused:
      return {as<armnn::FusedDescriptor>(layer).m_NumInputSlots, as<armnn::FusedDescriptor>(layer).m_NumOutputSlots};
    case PreCompiled:
      return {as<armnn::PreCompiledDescriptor>(layer).m_NumInputSlots,
              as<armnn::PreCompiledDescriptor>(layer).m_NumOutputSlots};
    default: return {1, 1};
  }
  // clang-format on
}

std::vector<ConstantField> lstm_fields(const armnn::detail::RecurrentDescriptor& lstm) {
  std::vector<ConstantField> fields;
  const auto add = [&](bool is_used, std::initializer_list<ConstantField> more) {
    if (is_used) fields.insert(fields.end(), more);
  };
  const bool has_input_gate = !lstm.m_CifgEnabled;
  add(true, {{"inputToForgetWeights"}, {"inputToCellWeights"}, {"inputToOutputWeights"}});
  add(true, {{"recurrentToForgetWeights"}, {"recurrentToCellWeights"}, {"recurrentToOutputWeights"}});
  add(true, {{"forgetGateBias"}, {"cellBias"}, {"outputGateBias"}});
  add(has_input_gate, {{"inputToInputWeights"}, {"recurrentToInputWeights"}, {"inputGateBias"}});
  add(lstm.m_PeepholeEnabled && has_input_gate, {{"cellToInputWeights"}});
  add(lstm.m_PeepholeEnabled, {{"cellToForgetWeights"}, {"cellToOutputWeights"}});
  add(lstm.m_ProjectionEnabled, {{"projectionWeights"}, {"projectionBias", false}});
  add(lstm.m_LayerNormEnabled && has_input_gate, {{"inputLayerNormWeights"}});
  add(lstm.m_LayerNormEnabled, {{"forgetLayerNormWeights"}, {"cellLayerNormWeights"}, {"outputLayerNormWeights"}});
  return fields;
}

}  // namespace

std::pair<unsigned, unsigned> slot_counts_of(const LayerData& layer) {
  const auto counts = unchecked_slot_counts(layer);
  if (std::max(counts.first, counts.second) > kMostSlots) {
    fail("a ", GetLayerTypeAsCString(layer.type), " layer cannot have more than ", kMostSlots, " inputs or outputs");
  }
  return counts;
}

std::shared_ptr<armnn::BaseDescriptor> new_descriptor(LayerType type) {
  using Pointer = std::shared_ptr<armnn::BaseDescriptor>;
#define CASE(Name) \
  case Name: descriptor = new armnn::Name##Descriptor; break;
  armnn::BaseDescriptor* descriptor = nullptr;
  // clang-format off
  switch (type) {
    ULNA_ARMNN_DESCRIBED_LAYERS(CASE) CASE(BatchNormalization) CASE(DetectionPostProcess) CASE(Lstm) CASE(QLstm)
    CASE(TransposeConvolution2d) CASE(UnidirectionalSequenceLstm)
    default: descriptor = new armnn::NullDescriptor;
  }
  // clang-format on
#undef CASE
  return Pointer(descriptor);
}

std::vector<ConstantField> constant_fields_of(const LayerData& layer) {
  // clang-format off
  switch (layer.type) {
    case LayerType::Constant: return {{"input"}};
    case BatchNormalization: return {{"mean"}, {"variance"}, {"beta"}, {"gamma"}};
    case DetectionPostProcess: return {{"anchors"}};
    case Convolution2d: case DepthwiseConvolution2d: case FullyConnected: case TransposeConvolution2d:
      if (has_bias(layer)) return {{"weights"}, {"biases"}};
      return {{"weights"}};
    case Lstm: case QLstm: case UnidirectionalSequenceLstm: return lstm_fields(as<armnn::detail::RecurrentDescriptor>(layer));
    case QuantizedLstm:
      return {{"inputToInputWeights"}, {"inputToForgetWeights"}, {"inputToCellWeights"}, {"inputToOutputWeights"},
              {"recurrentToInputWeights"}, {"recurrentToForgetWeights"}, {"recurrentToCellWeights"},
              {"recurrentToOutputWeights"}, {"inputGateBias"}, {"forgetGateBias"}, {"cellBias"}, {"outputGateBias"}};
    default: return {};
  }
  // clang-format on
}

void hold_constants(LayerData& layer, const FindConstant& find) {
  for (const auto& [name, is_required] : constant_fields_of(layer)) {
    if (auto tensor = find(name)) {
      layer.constants.push_back({name, std::move(tensor)});
    } else if (is_required) {
      fail("layer ", quote(layer.name), " (", GetLayerTypeAsCString(layer.type), ") needs its ", name,
           ", but has none. Pass them, or change its descriptor");
    }
  }
}

template <class T>
const T* weights_named(const armnn::detail::LstmWeights<T>& weights, std::string_view field) {
#define W(Name) {#Name, weights.m_##Name}
#define GATE(Name) W(InputTo##Name##Weights), W(RecurrentTo##Name##Weights), W(Name##LayerNormWeights)
  const std::pair<const char*, const T*> members[] = {GATE(Input),
                                                      GATE(Forget),
                                                      GATE(Cell),
                                                      GATE(Output),
                                                      W(InputGateBias),
                                                      W(ForgetGateBias),
                                                      W(CellBias),
                                                      W(OutputGateBias),
                                                      W(CellToInputWeights),
                                                      W(CellToForgetWeights),
                                                      W(CellToOutputWeights),
                                                      W(ProjectionWeights),
                                                      W(ProjectionBias)};
#undef GATE
#undef W
  for (const auto& [name, member] : members) {
    if (strcasecmp(name, std::string(field).c_str()) == 0) return member;
  }
  return nullptr;
}
template const armnn::ConstTensor* weights_named(const armnn::detail::LstmWeights<armnn::ConstTensor>&,
                                                 std::string_view);
template const armnn::TensorInfo* weights_named(const armnn::detail::LstmWeights<armnn::TensorInfo>&, std::string_view);

std::shared_ptr<armnn::ConstTensorHandle> make_constant(armnn::TensorInfo info, const void* elements) {
  if (!is_known(info.GetShape())) fail("a constant's shape must be known, but is ", info.GetShape());
  info.SetConstant();
  const std::size_t bytes = info.GetNumBytes();
  const std::shared_ptr<void> copy(std::calloc(std::max<std::size_t>(bytes, 1), 1), std::free);
  if (!copy) throw std::bad_alloc();
  if (elements != nullptr) std::memcpy(copy.get(), elements, bytes);
  return std::make_shared<armnn::ConstTensorHandle>(info, copy);
}

}  // namespace ulna::compat
