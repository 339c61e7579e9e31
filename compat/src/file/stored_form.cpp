#include "file/stored_form.hpp"

#include <algorithm>

#include "armnnUtils/DataLayoutIndexed.hpp"
#include "armnnUtils/Transpose.hpp"
#include "basics/types.hpp"
#include "file/model_network.hpp"
#include "network/layer_kinds.hpp"

namespace ulna::compat {
namespace {

/// Whether weights that give `channels` from a window of `height` by `width` lead to the output that is declared.
bool fits_output(const Layer& layer, std::uint64_t channels, std::int64_t height, std::int64_t width) {
  const auto& d = static_cast<const armnn::DepthwiseConvolution2dDescriptor&>(*layer.descriptor);
  const armnn::TensorShape &in = layer.inputs[0].GetTensorInfo().GetShape(), &out = layer.outputs[0].info.GetShape();
  if (!is_known(out) || out.GetNumDimensions() != 4) return true;
  const armnnUtils::DataLayoutIndexed axes(d.m_DataLayout);
  const auto fits = [&](unsigned axis, double pads, double window, double dilation, double stride) {
    return out[axis] == std::floor((in[axis] + pads - (window - 1) * dilation - 1) / stride) + 1;
  };
  return out[axes.GetChannelsIndex()] == channels &&
         fits(axes.GetHeightIndex(), 1.0 * d.m_PadTop + d.m_PadBottom, height, d.m_DilationY, d.m_StrideY) &&
         fits(axes.GetWidthIndex(), 1.0 * d.m_PadLeft + d.m_PadRight, width, d.m_DilationX, d.m_StrideX);
}

/// From [M, I, H, W] to [1, H, W, I * M].
void renew_layout(Layer& layer) {
  std::shared_ptr<armnn::ConstTensorHandle>& weights = layer.constants[0].tensor;
  armnn::TensorInfo info = weights->GetTensorInfo();
  const armnn::TensorShape old = info.GetShape();
  std::vector<std::byte> moved(info.GetNumBytes());
  armnnUtils::Transpose(old, {2, 3, 1, 0}, weights->Map(), moved.data(), GetDataTypeSize(info.GetDataType()));
  info.SetShape({1, old[2], old[3], old[0] * old[1]});
  if (info.HasPerAxisQuantization()) info.SetQuantizationDim(3);
  weights = make_constant(info, moved.data());
  layer.has_old_layout = false;
}

/// The same inputs and outputs around another body, which takes `file` too if that is not null.
Graph with_body(const Graph& graph, const Layer& old_body, LayerData new_body, const Bytes& file) {
  Graph result;
  Layer& body = result.add(std::move(new_body));
  const std::vector<Layer*> inputs = graph.layers_of(LayerType::Input), outputs = graph.layers_of(LayerType::Output);
  if (inputs.size() + (file ? 1 : 0) != body.inputs.size() || outputs.size() != body.outputs.size()) {
    fail("the network's inputs and outputs are not those of the model that it holds");
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    OutputSlot& slot = result.add(*inputs[i]).outputs[0];
    slot.SetTensorInfo(inputs[i]->outputs[0].info);
    slot.Connect(body.inputs[i]);
  }
  if (file) {
    if (file->size() >= std::size_t{1} << 31) fail("the model is too large for a .armnn file, which holds 2 GiB");
    const armnn::TensorInfo info({static_cast<unsigned>(file->size())}, armnn::DataType::QAsymmU8, 1, 0, true);
    const auto tensor =
        std::make_shared<armnn::ConstTensorHandle>(info, std::shared_ptr<const void>(file, file->data()));
    OutputSlot& slot = result.add({.type = LayerType::Constant, .constants = {{"input", tensor}}}).outputs[0];
    slot.SetTensorInfo(info);
    slot.Connect(body.inputs.back());
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    body.outputs[i].SetTensorInfo(old_body.GetOutputSlot(i).GetTensorInfo());
    body.outputs[i].Connect(result.add(*outputs[i]).inputs[0]);
  }
  return result;
}

/// Whether the weights are [M, I, H, W], going by the shapes where that is not known.
bool has_old_layout(const Layer& depthwise) {
  if (depthwise.has_old_layout) return *depthwise.has_old_layout;
  const armnn::TensorShape& w = depthwise.constants[0].tensor->GetTensorInfo().GetShape();
  const armnn::TensorShape& in = depthwise.inputs[0].GetTensorInfo().GetShape();
  if (w.GetNumDimensions() != 4 || w[0] != 1 || !is_known(in) || in.GetNumDimensions() != 4) return true;
  const auto layout = static_cast<const armnn::DepthwiseConvolution2dDescriptor&>(*depthwise.descriptor).m_DataLayout;
  const unsigned channels = in[armnnUtils::DataLayoutIndexed(layout).GetChannelsIndex()];
  if (w[1] != channels) return false;
  return fits_output(depthwise, channels, w[2], w[3]) || !fits_output(depthwise, w[3], w[1], w[2]);
}

}  // namespace

Graph stored_form_of(const Graph& graph) {
  if (const Layer* body = model_layer_of(graph)) {
    const auto counts = std::make_shared<armnn::StandInDescriptor>(body->inputs.size() + 1, body->outputs.size());
    const LayerData wrapper{.type = LayerType::StandIn, .descriptor = counts, .name = std::string(kWrapperName)};
    return with_body(graph, *body, wrapper, body->model->bytes).sorted_copy();
  }
  Graph copy = graph.sorted_copy();
  const std::vector<Layer*> depthwise = copy.layers_of(LayerType::DepthwiseConvolution2d);
  for (Layer* layer : depthwise) layer->has_old_layout = has_old_layout(*layer);
  // A network that 20.08 could have built stays one that it can read.
  if (std::ranges::all_of(depthwise, [](const Layer* layer) { return *layer->has_old_layout; })) return copy;
  for (Layer* layer : depthwise) {
    if (*layer->has_old_layout) renew_layout(*layer);
  }
  return copy;
}

void unwrap_model(Graph& graph) {
  for (const Layer* wrapper : graph.layers_of(LayerType::StandIn)) {
    if (wrapper->name != kWrapperName || wrapper->inputs.empty()) continue;
    const Layer& holder = wrapper->inputs.back().source->owner;
    if (holder.type != LayerType::Constant) continue;
    const armnn::ConstTensorHandle& tensor = *holder.constants[0].tensor;
    const auto* first = tensor.GetConstTensor<std::uint8_t>();
    const auto file = std::make_shared<const ModelFile>(
        std::make_shared<std::vector<std::uint8_t>>(first, first + tensor.GetTensorInfo().GetNumBytes()));
    const auto counts =
        std::make_shared<armnn::PreCompiledDescriptor>(file->model.inputs().size(), file->model.outputs().size());
    graph = with_body(graph, *wrapper,
                      {.type = LayerType::PreCompiled, .descriptor = counts, .name = wrapper->name, .model = file},
                      nullptr);
    return;
  }
}

}  // namespace ulna::compat
