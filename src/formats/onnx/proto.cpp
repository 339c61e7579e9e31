#include "formats/onnx/proto.hpp"

#include <algorithm>

#include "core/budget.hpp"
#include "core/shape.hpp"
#include "formats/onnx/wire.hpp"

namespace ulna::onnx {
namespace {

int deeper(int depth) {
  check_nesting(depth + 1, "sub-graphs or types");
  return depth + 1;
}

std::string_view plain_domain(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

DataType data_type(const Field& f) { return static_cast<DataType>(std::clamp<Index>(f.integer(), -1, 1 << 16)); }

void add_property(Properties& properties, std::string_view message) {
  auto& entry = properties.emplace_back();
  for_each_field(message, [&](const Field& f) {
    if (f.number == 1) entry.first = f.bytes();
    if (f.number == 2) entry.second = f.bytes();
  });
}

void add_opset(Opsets& opsets, std::string_view message) {
  auto& entry = opsets.emplace_back();
  for_each_field(message, [&](const Field& f) {
    if (f.number == 1) entry.first = plain_domain(f.bytes());
    if (f.number == 2) entry.second = f.integer();
  });
}

/// Where a domain is listed twice, its highest version counts.
void put_highest_first(Opsets& opsets) {
  std::ranges::stable_sort(opsets, std::greater(), &Opsets::value_type::second);
}

/// The field of TensorProto that holds elements of a type, unless they are raw.
std::pair<std::uint32_t, Wire> typed_field(DataType type) {
  switch (type) {
    case DataType::Float: return {4, Wire::Fixed32};
    case DataType::Double: return {10, Wire::Fixed64};
    case DataType::Int64: return {7, Wire::Varint};
    case DataType::UInt32:
    case DataType::UInt64: return {11, Wire::Varint};
    default: return {5, Wire::Varint};
  }
}

TensorProto parse_tensor(const Parts& message) {
  TensorProto tensor;
  tensor.message = message;
  Field last_reals;
  int real_fields = 0;
  for_each_field(message, [&](const Field& f) {
    switch (f.number) {
      case 1: return f.append_to(tensor.dims);
      case 2: tensor.type = data_type(f); return;
      case 4:
      case 10:
        ++real_fields;
        last_reals = f;
        return;
      case 8: tensor.name = f.bytes(); return;
      case 9: tensor.raw = f.bytes(); return;
      case 13: return add_property(tensor.external_data, f.bytes());
      case 14: tensor.is_external = f.integer() == 1; return;
      default: return;
    }
  });
  const bool is_one_run = real_fields == 1 && last_reals.wire == Wire::Length;
  if (!tensor.raw && is_one_run && last_reals.number == typed_field(tensor.type).first) tensor.raw = last_reals.payload;
  return tensor;
}

TensorProto parse_sparse_tensor(const Parts& message) {
  TensorProto tensor;
  Parts values;
  Parts indices;
  for_each_field(message, [&](const Field& f) {
    if (f.number == 1) values.push_back(f.bytes());
    if (f.number == 2) indices.push_back(f.bytes());
    if (f.number == 3) f.append_to(tensor.dims);
  });
  if (values.empty()) damaged("a sparse tensor lacks its values");
  tensor.sparse_values = std::make_shared<TensorProto>(parse_tensor(values));
  if (!indices.empty()) tensor.sparse_indices = std::make_shared<TensorProto>(parse_tensor(indices));
  tensor.name = tensor.sparse_values->name;
  tensor.type = tensor.sparse_values->type;
  return tensor;
}

std::vector<TypeProto::Dim> parse_shape(const Parts& message) {
  std::vector<TypeProto::Dim> dims;
  for_each_field(message, [&](const Field& outer) {
    if (outer.number != 1) return;
    TypeProto::Dim& dim = dims.emplace_back();
    for_each_field(outer.bytes(), [&](const Field& f) {
      if (f.number == 1) dim = {f.integer(), {}};
      if (f.number == 2) dim = {-1, f.bytes()};
    });
  });
  return dims;
}

TypeProto parse_tensor_type(const Parts& message) {
  TypeProto type;
  Parts shape;
  for_each_field(message, [&](const Field& f) {
    if (f.number == 1) type.element = data_type(f);
    if (f.number == 2) shape.push_back(f.bytes());
  });
  if (!shape.empty()) type.shape = parse_shape(shape);
  return type;
}

TypeProto parse_type(const Parts& message, int depth) {
  constexpr std::uint32_t kTensor = 1;
  constexpr std::uint32_t kSequence = 4;
  constexpr std::uint32_t kMap = 5;
  constexpr std::uint32_t kSparse = 8;
  constexpr std::uint32_t kOptional = 9;
  std::uint32_t kind = 0;
  Parts value;
  for_each_field(message, [&](const Field& f) {
    if (!Ints{kTensor, kSequence, kMap, kSparse, kOptional}.contains(f.number)) return;
    if (std::exchange(kind, f.number) != f.number) value.clear();
    value.push_back(f.bytes());
  });
  if (kind == kTensor) return parse_tensor_type(value);
  if (kind != kSequence && kind != kOptional) return {};
  TypeProto type = parse_type(parts_of(value, 1), deeper(depth));
  if (type.optional || (type.sequence && kind == kSequence)) type.element = DataType::Undefined;
  (kind == kSequence ? type.sequence : type.optional) = true;
  return type;
}

ValueInfo parse_value_info(std::string_view message) {
  ValueInfo info;
  for_each_field(message, [&](const Field& f) {
    if (f.number == 1) info.name = f.bytes();
  });
  info.type = parse_type(parts_of({message}, 2), 0);
  return info;
}

GraphProto parse_graph(const Parts& message, int depth);

/// Only the field that the attribute's kind names counts: some writers give the others their defaults, and those that
/// follow proto3 leave out a value that is 0 or empty.
void read_value(Attribute& a, std::string_view message, int depth) {
  using Kind = Attribute::Kind;
  const auto each = [&](std::uint32_t number, FunctionRef<void(const Field&)> visit) {
    for_each_field(message, [&](const Field& f) {
      if (f.number == number) visit(f);
    });
  };
  const auto nested = [&]<class T>(std::shared_ptr<const T>& into, std::uint32_t number, const auto& parse) {
    if (const Parts parts = parts_of({message}, number); !parts.empty()) into = std::make_shared<T>(parse(parts));
  };
  switch (a.kind) {
    case Kind::Float: a.floats = {0}; return each(2, [&](const Field& f) { a.floats[0] = f.real(); });
    case Kind::Int: a.ints = {0}; return each(3, [&](const Field& f) { a.ints[0] = f.integer(); });
    case Kind::String: a.strings = {""}; return each(4, [&](const Field& f) { a.strings[0] = f.bytes(); });
    case Kind::Floats: return each(7, [&](const Field& f) { f.append_to(a.floats); });
    case Kind::Ints: return each(8, [&](const Field& f) { f.append_to(a.ints); });
    case Kind::Strings: return each(9, [&](const Field& f) { a.strings.push_back(f.bytes()); });
    case Kind::Tensor: return nested(a.tensor, 5, parse_tensor);
    case Kind::SparseTensor: return nested(a.tensor, 22, parse_sparse_tensor);
    case Kind::Graph: return nested(a.graph, 6, [&](const Parts& parts) { return parse_graph(parts, deeper(depth)); });
    case Kind::Type: return nested(a.type, 14, [](const Parts& parts) { return parse_type(parts, 0); });
    default: return;
  }
}

Attribute parse_attribute(std::string_view message, int depth) {
  Attribute a;
  for_each_field(message, [&](const Field& f) {
    if (f.number == 1) a.name = f.bytes();
    if (f.number == 20) a.kind = static_cast<Attribute::Kind>(std::clamp<Index>(f.integer(), 0, 1 << 16));
    if (f.number == 21) a.reference = f.bytes();
  });
  read_value(a, message, depth);
  return a;
}

void add_node(GraphProto& graph, std::string_view message, int depth) {
  NodeProto& node = graph.nodes.emplace_back();
  node.index = std::ssize(graph.nodes) - 1;
  for_each_field(message, [&](const Field& f) {
    switch (f.number) {
      case 1: return node.inputs.push_back(f.bytes());
      case 2: return node.outputs.push_back(f.bytes());
      case 3: node.name = f.bytes(); return;
      case 4: node.op = f.bytes(); return;
      case 5: return node.attributes.push_back(parse_attribute(f.bytes(), depth));
      case 7: node.domain = plain_domain(f.bytes()); return;
      case 8: node.overload = f.bytes(); return;
      default: return;
    }
  });
}

GraphProto parse_graph(const Parts& message, int depth) {
  GraphProto graph;
  for_each_field(message, [&](const Field& f) {
    switch (f.number) {
      case 1: return add_node(graph, f.bytes(), depth);
      case 2: graph.name = f.bytes(); return;
      case 5: return graph.initializers.push_back(parse_tensor({f.bytes()}));
      case 10: graph.doc_string = f.bytes(); return;
      case 11: return graph.inputs.push_back(parse_value_info(f.bytes()));
      case 12: return graph.outputs.push_back(parse_value_info(f.bytes()));
      case 13: return graph.value_info.push_back(parse_value_info(f.bytes()));
      case 15: return graph.initializers.push_back(parse_sparse_tensor({f.bytes()}));
      default: return;
    }
  });
  resolve_names(graph);
  return graph;
}

FunctionProto parse_function(std::string_view message) {
  FunctionProto function;
  for_each_field(message, [&](const Field& f) {
    switch (f.number) {
      case 1: function.body.name = f.bytes(); return;
      case 4: return function.body.inputs.push_back({f.bytes(), {}});
      case 5: return function.body.outputs.push_back({f.bytes(), {}});
      case 7: return add_node(function.body, f.bytes(), 0);
      case 9: return add_opset(function.opsets, f.bytes());
      case 10: function.domain = plain_domain(f.bytes()); return;
      case 11: return function.defaults.push_back(parse_attribute(f.bytes(), 0));
      case 13: function.overload = f.bytes(); return;
      default: return;
    }
  });
  put_highest_first(function.opsets);
  resolve_names(function.body);
  return function;
}

}  // namespace

std::vector<Index> typed_numbers(const TensorProto& tensor) {
  std::vector<Index> numbers;
  const std::pair field = typed_field(tensor.type);
  for_each_field(tensor.message, [&](const Field& f) {
    if (f.number == field.first) f.append_to(numbers, field.second);
  });
  return numbers;
}

ModelProto parse_model(std::string_view bytes) {
  ModelProto model;
  for_each_field(bytes, [&](const Field& f) {
    switch (f.number) {
      case 1: model.ir_version = f.integer(); return;
      case 2: model.producer_name = f.bytes(); return;
      case 3: model.producer_version = f.bytes(); return;
      case 4: model.domain = f.bytes(); return;
      case 5: model.model_version = f.integer(); return;
      case 6: model.doc_string = f.bytes(); return;
      case 8: return add_opset(model.opsets, f.bytes());
      case 14: return add_property(model.metadata, f.bytes());
      case 25: return model.functions.push_back(parse_function(f.bytes()));
      default: return;
    }
  });
  model.graph = parse_graph(parts_of({bytes}, 7), 0);
  put_highest_first(model.opsets);
  // A file that is cut between two fields still decodes. The opsets come after the graph.
  if (model.graph.outputs.empty()) damaged("it has no graph with an output");
  if (model.opsets.empty()) damaged("it names no opset");
  return model;
}

}  // namespace ulna::onnx
