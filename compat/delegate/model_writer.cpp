#include "model_writer.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "basics/text.hpp"
#include "builtin_options.hpp"

namespace ulna::delegate {
namespace {

using flatbuffers::Offset;
using litert::items;
using litert::Type;
using Operator = schema::BuiltinOperator;
using Stored = schema::TensorType;

constexpr std::uint32_t kSchemaVersion = 3;
constexpr std::size_t kAlignment = 16;
/// A FlatBuffer holds 2 GiB. This leaves room for what `room_for` does not count.
constexpr std::uint64_t kMostBytes = 2'000'000'000;

struct TypeRow {
  Type type;
  Stored stored;
  bool can_pass = true;
};

constexpr TypeRow kTypes[] = {
    {Type::Float32, Stored::FLOAT32},  {Type::Float16, Stored::FLOAT16},
    {Type::Float64, Stored::FLOAT64},  {Type::BFloat16, Stored::BFLOAT16},
    {Type::Int8, Stored::INT8},        {Type::UInt8, Stored::UINT8},
    {Type::Int16, Stored::INT16},      {Type::UInt16, Stored::UINT16},
    {Type::Int32, Stored::INT32},      {Type::UInt32, Stored::UINT32},
    {Type::Int64, Stored::INT64},      {Type::UInt64, Stored::UINT64},
    {Type::Bool, Stored::BOOL},        {Type::Complex64, Stored::COMPLEX64, false},
    {Type::Int4, Stored::INT4, false}, {Type::UInt4, Stored::UINT4, false},
    {Type::Int2, Stored::INT2, false},
};

const TypeRow* row_of(Type type) {
  const auto* found = std::ranges::find(kTypes, type, &TypeRow::type);
  return found != std::end(kTypes) ? found : nullptr;
}

bool is_constant(const litert::Tensor& tensor) { return tensor.allocation == litert::Allocation::Constant; }

const char* obstacle_of(const litert::Tensor& tensor) {
  // Only there can the application read and reset it.
  if (tensor.is_variable || tensor.type == Type::Resource) return "its state belongs to the interpreter";
  if (row_of(tensor.type) == nullptr) return "it has a tensor of a type that Ulna lacks";
  if (tensor.quantization > litert::Quantization::Affine)
    return "it has a tensor with scales for blocks or for several axes";
  if (is_constant(tensor) && tensor.data == nullptr && tensor.bytes > 0) return "its weights are not loaded";
  return nullptr;
}

std::set<int> tensors_of(std::span<const Node> nodes) {
  std::set<int> tensors;
  for (const Node& node : nodes) {
    for (const litert::Ints* side : {node.inputs, node.outputs}) tensors.insert(items(side).begin(), items(side).end());
  }
  tensors.erase(-1);
  return tensors;
}

/// About the size of the file, so that the weights are copied once.
std::size_t room_for(const litert::Context& context, const std::set<int>& tensors) {
  constexpr std::uint64_t kBytesPerTensor = 512, kBytesPerScale = 12;
  std::uint64_t bytes = kBytesPerTensor;
  for (const int index : tensors) {
    const litert::Tensor& tensor = context.tensors[index];
    bytes += kBytesPerTensor + (is_constant(tensor) ? tensor.bytes : 0);
    if (tensor.quantization == litert::Quantization::Affine && tensor.affine != nullptr)
      bytes += kBytesPerScale * items(tensor.affine->scales).size();
  }
  if (bytes > kMostBytes)
    compat::fail<Error>("the delegate takes at most 2 GB of weights. Load the file with Ulna itself");
  return bytes;
}

class Writer {
 public:
  /// The tensors in `open` get their shape signatures for shapes.
  Writer(const litert::Context& context, const std::set<int>& tensors, std::span<const int> open)
      : builder_(room_for(context, tensors), nullptr, false, kAlignment), buffers_{schema::CreateBuffer(builder_)} {
    for (const int index : tensors) {
      places_[index] = static_cast<int>(tensors_.size());
      const litert::Tensor& tensor = context.tensors[index];
      const bool is_open = !items(tensor.shape_signature).empty() && std::ranges::count(open, index) > 0;
      tensors_.push_back(write(tensor, index, is_open ? tensor.shape_signature : tensor.shape));
    }
  }

  Model finish(const Piece& piece) {
    std::vector<Offset<schema::Operator>> operators;
    for (const Node& node : piece.nodes) operators.push_back(write(node));
    const auto graph = schema::CreateSubGraph(builder_, builder_.CreateVector(tensors_), places_of(piece.inputs),
                                              places_of(piece.outputs), builder_.CreateVector(operators));
    schema::FinishModelBuffer(
        builder_, schema::CreateModel(builder_, kSchemaVersion, builder_.CreateVector(codes_),
                                      builder_.CreateVector(&graph, 1), 0, builder_.CreateVector(buffers_)));
    const auto file = std::make_shared<flatbuffers::DetachedBuffer>(builder_.Release());
    return load(std::as_bytes(std::span(file->data(), file->size())), file);
  }

 private:
  template <class T>
  Offset<flatbuffers::Vector<T>> list(const litert::Array<T>* array) {
    return builder_.CreateVector(std::vector(items(array).begin(), items(array).end()));
  }

  Offset<flatbuffers::Vector<int>> places_of(std::span<const int> tensors) {
    std::vector<int> places;
    for (const int index : tensors) places.push_back(places_.at(index));
    return builder_.CreateVector(places);
  }

  Offset<schema::QuantizationParameters> write(const litert::Affine& affine) {
    const std::vector<std::int64_t> zero_points(items(affine.zero_points).begin(), items(affine.zero_points).end());
    return schema::CreateQuantizationParameters(builder_, list(affine.scales), builder_.CreateVector(zero_points),
                                                schema::QuantizationDetails::NONE, 0, affine.axis);
  }

  Offset<schema::SparsityParameters> write(const litert::Sparsity& sparsity) {
    constexpr auto kInts = schema::SparseIndexVector::Int32Vector;
    const auto ints = [&](const litert::Ints* array) {
      return schema::CreateInt32Vector(builder_, list(array)).Union();
    };
    std::vector<Offset<schema::DimensionMetadata>> axes;
    for (const litert::SparseAxis& axis : std::span(sparsity.axes, sparsity.axis_count)) {
      const auto format = static_cast<schema::DimensionType>(axis.format);
      axes.push_back(format == schema::DimensionType::DENSE
                         ? schema::CreateDimensionMetadata(builder_, format, axis.dense_size)
                         : schema::CreateDimensionMetadata(builder_, format, 0, kInts, ints(axis.segments), kInts,
                                                           ints(axis.indices)));
    }
    return schema::CreateSparsityParameters(builder_, list(sparsity.traversal_order), list(sparsity.block_map),
                                            builder_.CreateVector(axes));
  }

  Offset<schema::Tensor> write(const litert::Tensor& tensor, int index, const litert::Ints* shape) {
    std::uint32_t buffer = 0;
    if (is_constant(tensor) && tensor.bytes > 0) {
      buffer = buffers_.size();
      builder_.ForceVectorAlignment(tensor.bytes, 1, kAlignment);
      const auto data = builder_.CreateVector(static_cast<const std::uint8_t*>(tensor.data), tensor.bytes);
      buffers_.push_back(schema::CreateBuffer(builder_, data));
    }
    std::string name = tensor.name != nullptr ? tensor.name : "";
    while (name.empty() || !names_.insert(name).second) name += compat::concat("#", index);
    const bool is_quantized = tensor.quantization == litert::Quantization::Affine && tensor.affine != nullptr;
    return schema::CreateTensor(builder_, list(shape), row_of(tensor.type)->stored, buffer, builder_.CreateString(name),
                                is_quantized ? write(*tensor.affine) : 0, false,
                                tensor.sparsity != nullptr ? write(*tensor.sparsity) : 0);
  }

  Offset<schema::Operator> write(const Node& node) {
    const auto code = static_cast<Operator>(node.code);
    const bool is_custom = code == Operator::CUSTOM;
    codes_.push_back(schema::CreateOperatorCode(builder_, 0, is_custom ? builder_.CreateString(operator_name(node)) : 0,
                                                node.version, code));
    const OptionsTable options = is_custom ? OptionsTable() : write_options(builder_, node);
    const bool has_custom_options = is_custom && node.custom_options != nullptr;
    return schema::CreateOperator(
        builder_, codes_.size() - 1, places_of(items(node.inputs)), places_of(items(node.outputs)), options.type,
        options.table, has_custom_options ? builder_.CreateVector(node.custom_options, node.custom_options_size) : 0);
  }

  flatbuffers::FlatBufferBuilder builder_;
  std::vector<Offset<schema::Buffer>> buffers_;
  std::vector<Offset<schema::Tensor>> tensors_;
  std::vector<Offset<schema::OperatorCode>> codes_;
  /// From LiteRT's index of a tensor to the file's.
  std::map<int, int> places_ = {{-1, -1}};
  std::set<std::string> names_;
};

}  // namespace

std::string operator_name(const Node& node) {
  const auto code = static_cast<Operator>(node.code);
  if (code == Operator::CUSTOM && node.custom_name != nullptr) return node.custom_name;
  const std::string name = schema::EnumNameBuiltinOperator(code);
  return name.empty() ? compat::concat("builtin ", node.code) : name;
}

bool may_unpack(const Node& node) {
  const auto code = static_cast<Operator>(node.code);
  return code == Operator::DEQUANTIZE || code == Operator::DENSIFY;
}

bool can_pass(const litert::Tensor& tensor) { return row_of(tensor.type) != nullptr && row_of(tensor.type)->can_pass; }

std::string obstacle_of(const litert::Context& context, const Node& node) try {
  for (const int index : tensors_of({&node, 1})) {
    if (const char* obstacle = obstacle_of(context.tensors[index])) return obstacle;
  }
  // LiteRT's scatters and windows look into their sub-graphs for these.
  if (operator_name(node).starts_with("STABLEHLO_")) return "the delegate does not take StableHLO's operators";
  // Old converters leave such an operand without data, which LiteRT allows only in a node of its own.
  if (const auto inputs = items(node.inputs); operator_name(node) == "RESHAPE" && inputs.size() > 1 && inputs[1] >= 0) {
    const litert::Tensor& shape = context.tensors[inputs[1]];
    if (!is_constant(shape) && items(shape.shape).size() != 1) return "its second operand is not a list of sizes";
  }
  flatbuffers::FlatBufferBuilder trial;
  if (static_cast<Operator>(node.code) != Operator::CUSTOM) write_options(trial, node);
  return "";
} catch (const Error& error) {
  return error.what();
}

Model model_of(const litert::Context& context, const Piece& piece, Options& options) {
  const Model model = Writer(context, tensors_of(piece.nodes), {}).finish(piece);
  for (std::size_t i = 0; const TensorInfo& input : model.inputs()) {
    const std::span shape = items(context.tensors[piece.inputs[i++]].shape);
    options.shapes[input.name].assign(shape.begin(), shape.end());
  }
  return model;
}

Model open_model_of(const litert::Context& context, const Piece& piece) {
  return Writer(context, tensors_of(piece.nodes), piece.inputs).finish(piece);
}

}  // namespace ulna::delegate
