// The messages of onnx.proto, as far as inference needs them. Text and tensor data point into the file.
#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "core/arithmetic.hpp"

namespace ulna::onnx {

/// TensorProto.DataType. A file may hold any other number.
enum class DataType : std::int32_t {
  Undefined,
  Float,
  UInt8,
  Int8,
  UInt16,
  Int16,
  Int32,
  Int64,
  String,
  Bool,
  Float16,
  Double,
  UInt32,
  UInt64,
  Complex64,
  Complex128,
  BFloat16,
  Float8E4M3Fn,
  Float8E4M3Fnuz,
  Float8E5M2,
  Float8E5M2Fnuz,
  UInt4,
  Int4,
  Float4E2M1,
  Float8E8M0,
  UInt2,
  Int2,
};

using Names = std::vector<std::string_view>;
using Properties = std::vector<std::pair<std::string_view, std::string_view>>;
/// Each domain's version, of which the first counts. The default domain is "".
using Opsets = std::vector<std::pair<std::string_view, Index>>;

struct TensorProto {
  std::string_view name;
  DataType type = DataType::Undefined;
  std::vector<Index> dims;
  /// raw_data, or one packed run of float_data or double_data, which has the same bytes.
  std::optional<std::string_view> raw;
  /// The whole message, in parts, from which `typed_numbers` reads when there is no `raw`.
  std::vector<std::string_view> message;
  bool is_external = false;
  Properties external_data;
  /// Set for a sparse tensor: where in `dims` the elements lie that `sparse_values` holds. With no values, the indices
  /// may be null.
  std::shared_ptr<const TensorProto> sparse_indices;
  std::shared_ptr<const TensorProto> sparse_values;
};

/// The entries of the field for a tensor's type. A float or a double gives its bits.
std::vector<Index> typed_numbers(const TensorProto& tensor);

struct TypeProto {
  struct Dim {
    /// Negative if unknown.
    Index size = -1;
    std::string_view name;
  };
  /// Undefined also for what Ulna has no value for: maps, sparse tensors and sequences of sequences.
  DataType element = DataType::Undefined;
  bool sequence = false;
  bool optional = false;
  std::optional<std::vector<Dim>> shape;
};

struct ValueInfo {
  std::string_view name;
  TypeProto type;
};

struct GraphProto;

struct Attribute {
  enum class Kind : std::int32_t {
    Undefined = 0,
    Float = 1,
    Int = 2,
    String = 3,
    Tensor = 4,
    Graph = 5,
    Floats = 6,
    Ints = 7,
    Strings = 8,
    SparseTensor = 11,
    Type = 13,
  };
  std::string_view name = {};
  /// Inside a function: the attribute of the call that gives the value.
  std::string_view reference = {};
  Kind kind = Kind::Undefined;
  /// A single number or string is a list of one.
  std::vector<float> floats = {};
  std::vector<Index> ints = {};
  Names strings = {};
  std::shared_ptr<const TensorProto> tensor = {};
  std::shared_ptr<const GraphProto> graph = {};
  std::shared_ptr<const TypeProto> type = {};
};

struct NodeProto {
  /// Its place in the file's list.
  Index index = 0;
  std::string_view name;
  std::string_view op;
  std::string_view domain;
  std::string_view overload;
  /// An empty name is an operand that is left out.
  Names inputs;
  Names outputs;
  std::vector<Attribute> attributes;
};

struct GraphProto {
  std::string_view name;
  std::string_view doc_string;
  /// Each stands after the nodes that it reads, whatever the file's order.
  std::vector<NodeProto> nodes;
  std::vector<TensorProto> initializers;
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  std::vector<ValueInfo> value_info;
  /// The names that it or its sub-graphs read, and that it does not define.
  Names captures;
};

struct FunctionProto {
  std::string_view domain;
  std::string_view overload;
  GraphProto body;
  std::vector<Attribute> defaults;
  Opsets opsets;
};

struct ModelProto {
  Index ir_version = 0;
  GraphProto graph;
  Opsets opsets;
  std::vector<FunctionProto> functions;
  std::string_view producer_name;
  std::string_view producer_version;
  std::string_view domain;
  std::optional<Index> model_version;
  std::string_view doc_string;
  Properties metadata;
};

/// Throws if the bytes are cut or damaged, or a graph has a cycle.
ModelProto parse_model(std::string_view bytes);

/// Sorts a graph's nodes, and finds its captures. Its sub-graphs must have been through this already.
void resolve_names(GraphProto& graph);

}  // namespace ulna::onnx
