#include <algorithm>
#include <cstring>

#include "basics/types.hpp"
#include "file/armnn_file.hpp"
#include "file/schema.hpp"
#include "file/stored_form.hpp"

namespace ulna::compat {
namespace {

using flatbuffers::Offset;

constexpr std::uint64_t kMostConstantBytes = FLATBUFFERS_MAX_BUFFER_SIZE - (64 << 20);
/// So that kernels can read constants where they lie.
constexpr std::size_t kConstantAlignment = 16;

class Writer {
 public:
  /// Every field is written, since some defaults have changed between Arm NN's releases.
  explicit Writer(std::size_t bytes) : builder_(bytes) { builder_.ForceDefaults(true); }

  WrittenFile write(const Graph& graph) {
    std::vector<Offset<schema::AnyLayer>> layers;
    std::vector<int> input_ids, output_ids;
    bool has_new_layout = false, reads_weights = false;
    for (const auto& layer : graph.layers) {
      try {
        layers.push_back(write(*layer));
      } catch (const armnn::InvalidArgumentException& error) {
        fail(layer->describe(), ": ", error.what());
      }
      const LayerType type = layer->type;
      if (type == LayerType::Input) input_ids.push_back(layer->binding);
      if (type == LayerType::Output) output_ids.push_back(layer->binding);
      const bool is_depthwise = type == LayerType::DepthwiseConvolution2d;
      has_new_layout |= is_depthwise && !*layer->has_old_layout;
      reads_weights |= (is_depthwise || type == LayerType::Convolution2d || type == LayerType::FullyConnected) &&
                       layer->constants.empty();
    }
    const auto versions = schema::CreateFeatureCompatibilityVersions(builder_, 1, has_new_layout, reads_weights);
    schema::FinishSerializedGraphBuffer(
        builder_, schema::CreateSerializedGraphDirect(builder_, &layers, &input_ids, &output_ids, versions));
    const auto buffer = std::make_shared<flatbuffers::DetachedBuffer>(builder_.Release());
    return {std::as_bytes(std::span(buffer->data(), buffer->size())), buffer};
  }

 private:
  /// A field of a table: the offset of what it points to, or else a scalar.
  struct Entry {
    const reflection::Field* field;
    Offset<void> offset = 0;
    double number = 0;
  };

  Offset<void> write(const std::vector<Entry>& entries) {
    const flatbuffers::uoffset_t start = builder_.StartTable();
    for (const auto& [field, offset, number] : entries) {
      const flatbuffers::voffset_t at = field->offset();
      switch (field->type()->base_type()) {
        case reflection::Bool:
        case reflection::Byte: builder_.AddElement(at, static_cast<std::int8_t>(number)); break;
        case reflection::Int: builder_.AddElement(at, static_cast<std::int32_t>(number)); break;
        case reflection::UInt: builder_.AddElement(at, static_cast<std::uint32_t>(number)); break;
        case reflection::Float: builder_.AddElement(at, static_cast<float>(number)); break;
        default: builder_.AddOffset(at, offset);
      }
    }
    return builder_.EndTable(start);
  }

  Offset<schema::TensorInfo> write(const armnn::TensorInfo& info) {
    const armnn::TensorShape& shape = info.GetShape();
    const bool has_rank =
        shape.GetDimensionality() != armnn::Dimensionality::NotSpecified && shape.GetNumDimensions() > 0;
    std::vector<std::uint32_t> sizes;
    std::vector<std::uint8_t> are_known;
    for (const std::int64_t size : has_rank ? sizes_of(shape) : std::vector<std::int64_t>()) {
      sizes.push_back(static_cast<std::uint32_t>(std::max<std::int64_t>(size, 0)));
      are_known.push_back(size >= 0);
    }
    const std::vector<float> scales = info.GetQuantizationScales();
    const bool is_per_axis = info.HasPerAxisQuantization();
    return schema::CreateTensorInfoDirect(
        builder_, &sizes, stored_type_of(info.GetDataType()), info.GetQuantizationScale(), info.GetQuantizationOffset(),
        is_per_axis ? &scales : nullptr,
        is_per_axis && info.GetQuantizationDim() ? info.GetQuantizationDim().value() : 0,
        has_rank ? static_cast<std::uint32_t>(shape.GetDimensionality()) : 0, &are_known, info.IsConstant());
  }

  Offset<void> write(const armnn::ConstTensorHandle* tensor) {
    if (tensor == nullptr) return 0;
    const armnn::TensorInfo& info = tensor->GetTensorInfo();
    const Offset<schema::TensorInfo> stored_info = write(info);
    const std::size_t width = GetDataTypeSize(info.GetDataType());
    std::uint8_t* room = nullptr;
    builder_.ForceVectorAlignment(info.GetNumElements(), width, kConstantAlignment);
    const flatbuffers::uoffset_t elements = builder_.CreateUninitializedVector(info.GetNumElements(), width, &room);
    tensor->CopyOutTo(room);
    // The union's four tables are alike, and in the order of their widths.
    const auto data = schema::CreateByteData(builder_, elements);
    const auto kind = static_cast<schema::ConstTensorData>(std::bit_width(width));
    return schema::CreateConstTensor(builder_, stored_info, kind, data.Union()).Union();
  }

  std::vector<Offset<schema::UintVector>> write_views(const armnn::OriginsDescriptor& origins, const auto& of_view) {
    std::vector<Offset<schema::UintVector>> views;
    for (std::uint32_t view = 0; view < origins.GetNumViews(); ++view) {
      views.push_back(
          schema::CreateUintVector(builder_, builder_.CreateVector(of_view(view), origins.GetNumDimensions())));
    }
    return views;
  }

  Offset<schema::OriginsDescriptor> write(const armnn::OriginsDescriptor& origins) {
    const auto views = write_views(origins, [&](std::uint32_t view) { return origins.GetViewOrigin(view); });
    return schema::CreateOriginsDescriptorDirect(builder_, origins.GetConcatAxis(), origins.GetNumViews(),
                                                 origins.GetNumDimensions(), &views);
  }

  Entry write(const reflection::Field& stored, const Field& field) {
    const std::vector<double> numbers = field.numbers();
    const reflection::Type& type = *stored.type();
    if (type.base_type() == reflection::Vector) {
      // A signed number has the same bits.
      std::vector<std::uint32_t> words;
      for (const double number : numbers)
        words.push_back(static_cast<std::uint32_t>(static_cast<std::int64_t>(number)));
      return {&stored, builder_.CreateVector(words).Union()};
    }
    if (type.index() < 0) return {&stored, 0, numbers[0]};
    const reflection::EnumVal* value = value_named(enum_of(type), field.text());
    if (value == nullptr) fail("m_", field.name, " is ", numbers[0], ", which is none of its enum's values");
    return {&stored, 0, static_cast<double>(value->value())};
  }

  Offset<void> write(const reflection::Object& table, const armnn::BaseDescriptor& descriptor) {
    if (const auto* origins = dynamic_cast<const armnn::OriginsDescriptor*>(&descriptor))
      return write(*origins).Union();
    if (const auto* views = dynamic_cast<const armnn::ViewsDescriptor*>(&descriptor)) {
      const auto sizes =
          write_views(views->GetOrigins(), [&](std::uint32_t view) { return views->GetViewSizes(view); });
      return schema::CreateViewsDescriptorDirect(builder_, write(views->GetOrigins()), &sizes, views->HasAxis(),
                                                 views->GetAxis())
          .Union();
    }
    const std::vector<Field> fields = fields_of(descriptor);
    std::vector<Entry> entries;
    for (const reflection::Field* stored : *table.fields())
      entries.push_back(write(*stored, field_for(*stored, fields)));
    return write(entries);
  }

  Offset<void> write_base(const Layer& layer) {
    std::vector<Offset<schema::InputSlot>> inputs;
    for (const InputSlot& slot : layer.inputs) {
      const schema::Connection source(slot.source->owner.index, slot.source->index);
      inputs.push_back(schema::CreateInputSlot(builder_, slot.index, &source, slot.overridden.has_value(),
                                               slot.overridden ? write(*slot.overridden) : 0));
    }
    std::vector<Offset<schema::OutputSlot>> outputs;
    for (const OutputSlot& slot : layer.outputs) {
      outputs.push_back(schema::CreateOutputSlot(builder_, slot.index, slot.is_set ? write(slot.info) : 0));
    }
    const auto type = value_named(enum_named("LayerType"), GetLayerTypeAsCString(layer.type))->value();
    const auto base = schema::CreateLayerBaseDirect(builder_, layer.index, layer.name.c_str(),
                                                    static_cast<schema::LayerType>(type), &inputs, &outputs);
    const bool is_bound = layer.type == LayerType::Input || layer.type == LayerType::Output;
    return is_bound ? schema::CreateBindableLayerBase(builder_, base, layer.binding).Union() : base.Union();
  }

  /// A layer's record, or the table of weights in it.
  Offset<void> write(const reflection::Object& table, const Layer& layer) {
    std::vector<Entry> entries;
    for (const reflection::Field* field : *table.fields()) {
      const std::string_view name = field->name()->string_view();
      entries.push_back({field, name == "base"          ? write_base(layer)
                                : name == "descriptor"  ? write(table_of(*field->type()), *layer.descriptor)
                                : name == "inputParams" ? write(table_of(*field->type()), layer)
                                                        : write(layer.constant(name))});
    }
    return write(entries);
  }

  Offset<schema::AnyLayer> write(const Layer& layer) {
    const auto* kind = value_named(enum_named("Layer"), concat(GetLayerTypeAsCString(layer.type), "Layer"));
    if (kind == nullptr)
      fail("it is one of another backend's own, which Ulna cannot run or store. Use the layers that it stands for");
    const Offset<void> record = write(table_of(*kind->union_type()), layer);
    return schema::CreateAnyLayer(builder_, static_cast<schema::Layer>(kind->value()), record);
  }

  flatbuffers::FlatBufferBuilder builder_;
};

}  // namespace

WrittenFile write_graph(const Graph& graph) {
  graph.require_connected();
  const Graph stored = stored_form_of(graph);
  std::uint64_t bytes = 0;
  for (const auto& layer : stored.layers) {
    bytes += 512 + layer->name.size();
    for (const Constant& constant : layer->constants) bytes += constant.tensor->GetTensorInfo().GetNumBytes();
  }
  if (bytes > kMostConstantBytes) fail("the network has ", bytes, " bytes, but a .armnn file holds only 2 GiB");
  return Writer(flatbuffers::PaddingBytes(bytes, kConstantAlignment) + bytes + 1024).write(stored);
}

}  // namespace ulna::compat
