#include <algorithm>
#include <map>

#include "basics/types.hpp"
#include "file/armnn_file.hpp"
#include "file/schema.hpp"
#include "file/stored_form.hpp"
#include "network/layer_kinds.hpp"

namespace ulna::compat {
namespace {

using flatbuffers::Table;

template <class T>
const T& required(const T* part, const char* what) {
  if (part == nullptr) fail("the .armnn file is damaged: ", what, " is missing");
  return *part;
}

template <class T>
unsigned length_of(const flatbuffers::Vector<T>* list) {
  return list != nullptr ? list->size() : 0;
}

armnn::TensorShape read_shape(const schema::TensorInfo& stored) {
  if (stored.dimensionality() == 0) return armnn::TensorShape(armnn::Dimensionality::NotSpecified);
  const unsigned rank = length_of(stored.dimensions());
  if (stored.dimensionality() == 2 || rank == 0) return armnn::TensorShape(armnn::Dimensionality::Scalar);
  armnn::TensorShape shape(rank, false);
  for (unsigned axis = 0; axis < rank; ++axis) {
    const auto* are_known = stored.dimensionSpecificity();
    if (axis >= length_of(are_known) || are_known->Get(axis) != 0)
      shape.SetDimensionSize(axis, stored.dimensions()->Get(axis));
  }
  return shape;
}

/// A layer's record, or one of its tables, whose fields are found by name.
struct Record {
  const reflection::Object* type = nullptr;
  const Table* table = nullptr;

  /// It has no table if the field is absent.
  Record operator[](const char* name) const {
    const reflection::Field* field = table != nullptr ? type->fields()->LookupByKey(name) : nullptr;
    if (field == nullptr) return {};
    return {&table_of(*field->type()), table->GetPointer<const Table*>(field->offset())};
  }

  template <class T>
  const T* as() const {
    return reinterpret_cast<const T*>(table);
  }
};

/// Layers that Arm NN has retired, and those that stand for them.
LayerData layer_named(std::string_view name, std::shared_ptr<armnn::BaseDescriptor>& descriptor) {
  const auto successor = [&]<class D>(LayerType type, const D& preset) {
    descriptor = std::make_shared<D>(preset);
    return LayerData{.type = type, .descriptor = descriptor};
  };
  using Unary = armnn::ElementwiseUnaryDescriptor;
  using Comparison = armnn::ComparisonDescriptor;
  if (name == "Abs") return successor(LayerType::ElementwiseUnary, Unary(armnn::UnaryOperation::Abs));
  if (name == "Rsqrt") return successor(LayerType::ElementwiseUnary, Unary(armnn::UnaryOperation::Rsqrt));
  if (name == "Equal") return successor(LayerType::Comparison, Comparison(armnn::ComparisonOperation::Equal));
  if (name == "Greater") return successor(LayerType::Comparison, Comparison(armnn::ComparisonOperation::Greater));
  if (name == "Merger") name = "Concat";
  if (name == "ResizeBilinear") {
    armnn::ResizeDescriptor resize;
    resize.m_Method = armnn::ResizeMethod::Bilinear;
    return successor(LayerType::Resize, resize);
  }
  for (int number = 0; number <= static_cast<int>(LayerType::LastLayer); ++number) {
    const auto type = static_cast<LayerType>(number);
    if (name == GetLayerTypeAsCString(type)) return {.type = type, .descriptor = descriptor = new_descriptor(type)};
  }
  fail<armnn::UnimplementedException>("the API has no layer ", name);
}

class Reader {
 public:
  explicit Reader(const Bytes& bytes) : bytes_(bytes), budget_(kMostGrowth * bytes->size()) {}

  void read(Graph& graph) {
    const auto& root = *schema::GetSerializedGraph(bytes_->data());
    const auto* versions = root.featureVersions();
    if (versions != nullptr && std::max({versions->bindingIdsScheme(), versions->weightsLayoutScheme(),
                                         versions->constantTensorsAsInputs()}) > 1) {
      fail("the .armnn file has feature versions that are newer than Ulna. Parse the model that it was made from");
    }
    has_old_layout_ = versions == nullptr || versions->weightsLayoutScheme() == 0;
    std::vector<Stored> layers;
    for (const schema::AnyLayer* layer : required(root.layers(), "the list of layers")) layers.push_back(read(*layer));

    // The graph keeps its inputs and outputs in the order in which they are added.
    const bool lists_bindings = versions != nullptr && versions->bindingIdsScheme() != 0;
    std::map<std::pair<LayerType, int>, int> turns;
    for (const auto& [type, ids] :
         {std::pair(LayerType::Input, root.inputIds()), {LayerType::Output, root.outputIds()}}) {
      for (unsigned i = 0; i < length_of(ids); ++i) turns.emplace(std::pair(type, ids->Get(i)), i);
    }
    std::multimap<int, Stored*> ordered;
    for (int place = 0; Stored & layer : layers) {
      const auto turn = turns.find({layer.data.type, lists_bindings ? layer.data.binding : place});
      ordered.emplace(turn != turns.end() ? turn->second : std::numeric_limits<int>::max(), &layer);
      ++place;
    }

    std::map<unsigned, Layer*> by_index;
    for (const auto& [turn, stored] : ordered) {
      stored->layer = &graph.add(std::move(stored->data));
      spend(stored->layer->inputs.size() + stored->layer->outputs.size());
      if (!by_index.emplace(stored->base->index(), stored->layer).second)
        fail("two layers have the index ", stored->base->index());
    }
    for (const Stored& stored : layers) read_slots(*stored.base, *stored.layer, by_index);
    graph.require_connected();
    graph.sorted();
  }

 private:
  struct Stored {
    LayerData data;
    const schema::LayerBase* base;
    Layer* layer = nullptr;
  };

  /// Tables may share a list, so that a small file could ask for any amount of memory.
  static constexpr std::uint64_t kMostGrowth = 16;
  void spend(std::uint64_t elements) {
    if (elements > budget_) fail("the .armnn file is damaged: it describes far more than it holds");
    budget_ -= elements;
  }

  armnn::TensorInfo read(const schema::TensorInfo& stored) {
    const armnn::TensorShape shape = read_shape(stored);
    const armnn::DataType type = type_of(stored.dataType());
    const auto* scales = stored.quantizationScales();
    spend(length_of(scales));
    if (length_of(scales) == 0)
      return {shape, type, stored.quantizationScale(), stored.quantizationOffset(), stored.isConstant()};
    return {shape, type, std::vector<float>(scales->begin(), scales->end()), stored.quantizationDim(),
            stored.isConstant()};
  }

  std::shared_ptr<armnn::ConstTensorHandle> read(const schema::ConstTensor* stored) {
    if (stored == nullptr) return nullptr;
    armnn::TensorInfo info = read(required(stored->info(), "a constant's description"));
    info.SetConstant();
    // The union's four tables are alike, and in the order of their widths.
    int kind = static_cast<int>(stored->data_type());
    const auto* data = static_cast<const schema::ByteData*>(stored->data());
    // 20.08 does not name the table of a QAsymmS8 constant, so the file's verifier has passed over it.
    if (kind == 0 && info.GetDataType() == armnn::DataType::QAsymmS8) {
      kind = flatbuffers::Verifier(bytes_->data(), bytes_->size()).VerifyTable(data) ? 1 : 0;
    }
    if (kind < 1 || kind > 4) data = nullptr;
    const auto& elements = required(required(data, "a constant's data").data(), "a constant's data");
    if (!is_known(info.GetShape()) || std::uint64_t{elements.size()} << (kind - 1) != info.GetNumBytes()) {
      fail("the .armnn file is damaged: a constant of ", describe(info), " has another size");
    }
    return std::make_shared<armnn::ConstTensorHandle>(info, std::shared_ptr<const void>(bytes_, elements.data()));
  }

  std::vector<double> read(const Table& table, const reflection::Field& stored, const Field& field) {
    const reflection::Type& type = *stored.type();
    const auto scalar = [&]<class T>(T preset) {
      return static_cast<double>(table.GetField<T>(stored.offset(), preset));
    };
    const auto list = [&]<class T>(T) {
      const auto* numbers = table.GetPointer<const flatbuffers::Vector<T>*>(stored.offset());
      spend(length_of(numbers));
      return numbers != nullptr ? std::vector<double>(numbers->begin(), numbers->end()) : std::vector<double>();
    };
    switch (type.base_type()) {
      case reflection::Vector: return type.element() == reflection::Int ? list(0) : list(0U);
      case reflection::Float: return {scalar(static_cast<float>(stored.default_real()))};
      case reflection::Int: return {scalar(static_cast<std::int32_t>(stored.default_integer()))};
      case reflection::UInt: return {scalar(static_cast<std::uint32_t>(stored.default_integer()))};
      default: break;
    }
    const double number = scalar(static_cast<std::int8_t>(stored.default_integer()));
    if (type.base_type() == reflection::Bool) return {number};
    const reflection::EnumVal* value = enum_of(type).values()->LookupByKey(static_cast<std::int64_t>(number));
    for (int ours = 0; value != nullptr && ours <= std::numeric_limits<std::int8_t>::max(); ++ours) {
      if (value->name()->string_view() == std::get<Field::Enum>(field.member).name_of(ours)) return {1.0 * ours};
    }
    fail("m_", field.name, " has the unknown value ", number, ". The file may be from a later release of Arm NN");
  }

  /// Calls set(view, axis, value).
  void read_views(const flatbuffers::Vector<flatbuffers::Offset<schema::UintVector>>* views,
                  const armnn::OriginsDescriptor& origins, const auto& set) {
    if (length_of(views) != origins.GetNumViews()) fail("the .armnn file is damaged: a view is missing");
    for (unsigned view = 0; view < origins.GetNumViews(); ++view) {
      const auto* numbers = views->Get(view)->data();
      if (length_of(numbers) != origins.GetNumDimensions()) fail("the .armnn file is damaged: a view has another rank");
      for (unsigned axis = 0; axis < length_of(numbers); ++axis) set(view, axis, numbers->Get(axis));
    }
  }

  armnn::OriginsDescriptor read(const schema::OriginsDescriptor& stored) {
    spend(stored.numViews());
    armnn::OriginsDescriptor origins(stored.numViews(), stored.numDimensions());
    origins.SetConcatAxis(stored.concatAxis());
    read_views(stored.viewOrigins(), origins, [&](auto... where) { origins.SetViewOriginCoord(where...); });
    return origins;
  }

  armnn::ViewsDescriptor read(const schema::ViewsDescriptor& stored) {
    const auto& stored_origins = required(stored.origins(), "a list of views");
    const armnn::OriginsDescriptor origins = read(stored_origins);
    armnn::ViewsDescriptor views(origins.GetNumViews(), origins.GetNumDimensions());
    read_views(stored_origins.viewOrigins(), origins, [&](auto... where) { views.SetViewOriginCoord(where...); });
    read_views(stored.viewSizes(), origins, [&](auto... where) { views.SetViewSize(where...); });
    if (stored.hasAxis()) views.SetAxis(stored.axis());
    return views;
  }

  void read(const Record& record, armnn::BaseDescriptor& descriptor) {
    const Table& table = required(record.table, "a descriptor");
    if (auto* origins = dynamic_cast<armnn::OriginsDescriptor*>(&descriptor)) {
      *origins = read(*record.as<schema::OriginsDescriptor>());
    } else if (auto* views = dynamic_cast<armnn::ViewsDescriptor*>(&descriptor)) {
      *views = read(*record.as<schema::ViewsDescriptor>());
    } else {
      const std::vector<Field> fields = fields_of(descriptor);
      for (const reflection::Field* stored : *record.type->fields()) {
        const Field& field = field_for(*stored, fields);
        field.assign(read(table, *stored, field));
      }
    }
  }

  Stored read(const schema::AnyLayer& any) {
    const int number = static_cast<int>(any.layer_type());
    const reflection::EnumVal* kind = enum_named("Layer").values()->LookupByKey(number);
    if (kind == nullptr || number == 0)
      fail("a layer has the unknown type ", number, ". The file may be from a later release of Arm NN");
    const Record record{&table_of(*kind->union_type()), static_cast<const Table*>(any.layer())};
    const std::string_view table_name = kind->name()->string_view();
    std::shared_ptr<armnn::BaseDescriptor> descriptor;
    LayerData data = layer_named(table_name.substr(0, table_name.rfind("Layer")), descriptor);

    const bool is_bound = data.type == LayerType::Input || data.type == LayerType::Output;
    const auto& base =
        required((is_bound ? record["base"]["base"] : record["base"]).as<schema::LayerBase>(), "a layer");
    if (is_bound) data.binding = record["base"].as<schema::BindableLayerBase>()->layerBindingId();
    data.name = flatbuffers::GetString(base.layerName());
    spend(data.name.size());
    // A Gather of before 20.08 has none.
    const Record parameters = record["descriptor"];
    if (parameters.type != nullptr && (parameters.table != nullptr || data.type != LayerType::Gather))
      read(parameters, *descriptor);

    const Record holder = record["inputParams"].type != nullptr ? record["inputParams"] : record;
    const bool reads_weights = record["weights"].type != nullptr && record["weights"].table == nullptr &&
                               data.type != LayerType::TransposeConvolution2d;
    if (!reads_weights) {
      hold_constants(data, [&](std::string_view field) {
        return read(holder[std::string(field).c_str()].as<schema::ConstTensor>());
      });
      data.has_old_layout = has_old_layout_;
    }
    return {std::move(data), &base};
  }

  void read_slots(const schema::LayerBase& base, Layer& layer, const std::map<unsigned, Layer*>& by_index) {
    for (unsigned i = 0; i < length_of(base.outputSlots()); ++i) {
      const schema::OutputSlot& stored = *base.outputSlots()->Get(i);
      if (stored.tensorInfo() != nullptr) layer.GetOutputSlot(stored.index()).SetTensorInfo(read(*stored.tensorInfo()));
    }
    if (layer.type == LayerType::ArgMinMax && layer.outputs[0].is_set) {
      // The file has that field only as the output's type.
      auto descriptor = static_cast<const armnn::ArgMinMaxDescriptor&>(*layer.descriptor);
      descriptor.m_Output_Type = layer.outputs[0].info.GetDataType();
      layer.descriptor = std::make_shared<armnn::ArgMinMaxDescriptor>(descriptor);
    }
    for (unsigned i = 0; i < length_of(base.inputSlots()); ++i) {
      const schema::InputSlot& stored = *base.inputSlots()->Get(i);
      const schema::Connection& connection = required(stored.connection(), "a connection");
      const auto source = by_index.find(connection.sourceLayerIndex());
      if (source == by_index.end())
        fail(layer.describe(), " reads layer ", connection.sourceLayerIndex(), ", which is missing");
      armnn::IInputSlot& slot = layer.GetInputSlot(stored.index());
      source->second->GetOutputSlot(connection.outputSlotIndex()).Connect(slot);
      if (stored.isOverridden())
        slot.SetTensorInfo(read(required(stored.overriddenTensorInfo(), "an input's description")));
    }
  }

  const Bytes& bytes_;
  std::uint64_t budget_;
  bool has_old_layout_ = false;
};

bool is_sound(const std::vector<std::uint8_t>& bytes) {
  if (bytes.size() >= FLATBUFFERS_MAX_BUFFER_SIZE) return false;
  flatbuffers::Verifier verifier(bytes.data(), bytes.size());
  // Arm NN leaves the file's identifier out.
  return verifier.VerifyBuffer<schema::SerializedGraph>(nullptr);
}

}  // namespace

armnn::INetworkPtr read_network(const Bytes& bytes) try {
  if (!is_sound(*bytes)) fail("this is no .armnn file, or one that is cut short or damaged");
  armnn::INetworkPtr network = armnn::INetwork::Create();
  Reader(bytes).read(graph_of(*network));
  unwrap_model(graph_of(*network));
  return network;
} catch (const armnn::Exception& error) {
  throw armnn::ParseException(error.what());
}

}  // namespace ulna::compat
