#include "formats/onnx/proto.hpp"

#include <algorithm>
#include <bit>
#include <protozero/pbf_reader.hpp>

#include "core/budget.hpp"
#include "core/function_ref.hpp"

namespace ulna::onnx {
namespace {

using protozero::pbf_wire_type;

[[noreturn]] void damaged(std::string_view cause) {
  fail("the ONNX file is cut or damaged: {}. Export or download it again", cause);
}

/// One field of a message. Unlike protozero, which only asserts, it checks the wire type.
class Field {
 public:
  explicit Field(protozero::pbf_reader& reader) : number_(reader.tag()), wire_(reader.wire_type()) {
    switch (wire_) {
      case pbf_wire_type::varint: bits_ = reader.get_int64(); break;
      case pbf_wire_type::fixed32: bits_ = reader.get_fixed32(); break;
      case pbf_wire_type::fixed64: bits_ = reader.get_sfixed64(); break;
      default: {
        const protozero::data_view view = reader.get_view();
        bytes_ = {view.data(), view.size()};
      }
    }
  }

  std::uint32_t number() const { return number_; }
  bool has_length() const { return wire_ == pbf_wire_type::length_delimited; }
  Index integer() const {
    expect(wire_ == pbf_wire_type::varint);
    return bits_;
  }
  std::string_view bytes() const {
    expect(has_length());
    return bytes_;
  }

  /// Appends the entries of a repeated field of numbers, packed or not.
  void append_to(std::vector<Index>& values, pbf_wire_type entry = pbf_wire_type::varint) const {
    if (!has_length()) {
      expect(wire_ == entry);
      return values.push_back(bits_);
    }
    const char* end = bytes_.data() + bytes_.size();
    const std::size_t width = entry == pbf_wire_type::fixed32 ? 4 : 8;
    expect(entry == pbf_wire_type::varint || bytes_.size() % width == 0);
    for (const char* at = bytes_.data(); at != end;) {
      Index& value = values.emplace_back();
      if (entry == pbf_wire_type::varint) {
        value = static_cast<Index>(protozero::decode_varint(&at, end));
      } else {
        std::memcpy(&value, std::exchange(at, at + width), width);
      }
    }
  }
  void append_to(std::vector<float>& values) const {
    std::vector<Index> all_bits;
    append_to(all_bits, pbf_wire_type::fixed32);
    for (const Index bits : all_bits) values.push_back(std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  }

 private:
  static void expect(bool is_right) {
    if (!is_right) damaged("a field has the wrong encoding");
  }

  std::uint32_t number_;
  pbf_wire_type wire_;
  Index bits_ = 0;
  std::string_view bytes_;
};

void for_each_field(std::string_view message, FunctionRef<void(const Field&)> visit) {
  try {
    for (protozero::pbf_reader reader(message.data(), message.size()); reader.next();) visit(Field(reader));
  } catch (const protozero::end_of_buffer_exception&) {
    damaged("a field runs past the end");
  } catch (const protozero::exception&) {
    damaged("a field cannot be decoded");
  }
}

int deeper(int depth) {
  check_nesting(depth + 1, "sub-graphs or types");
  return depth + 1;
}

std::string_view plain_domain(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

DataType data_type(const Field& f) { return static_cast<DataType>(std::clamp<Index>(f.integer(), -1, 1 << 16)); }

void add_property(Properties& properties, std::string_view message) {
  auto& entry = properties.emplace_back();
  for_each_field(message, [&](const Field& f) {
    if (f.number() == 1) entry.first = f.bytes();
    if (f.number() == 2) entry.second = f.bytes();
  });
}

void add_opset(Opsets& opsets, std::string_view message) {
  auto& entry = opsets.emplace_back();
  for_each_field(message, [&](const Field& f) {
    if (f.number() == 1) entry.first = plain_domain(f.bytes());
    if (f.number() == 2) entry.second = f.integer();
  });
}

TensorProto parse_tensor(std::string_view message) {
  TensorProto tensor;
  tensor.message = message;
  std::optional<std::string_view> packed_reals;
  int real_fields = 0;
  for_each_field(message, [&](const Field& f) {
    switch (f.number()) {
      case 1: return f.append_to(tensor.dims);
      case 2: tensor.type = data_type(f); return;
      case 4:
      case 10:
        ++real_fields;
        if (f.has_length()) packed_reals = f.bytes();
        return;
      case 8: tensor.name = f.bytes(); return;
      case 9: tensor.raw = f.bytes(); return;
      case 13: return add_property(tensor.external_data, f.bytes());
      case 14: tensor.is_external = f.integer() == 1; return;
      default: return;
    }
  });
  if (!tensor.raw && real_fields == 1) tensor.raw = packed_reals;
  return tensor;
}

TensorProto parse_sparse_tensor(std::string_view message) {
  TensorProto tensor;
  for_each_field(message, [&](const Field& f) {
    if (f.number() == 1) tensor.sparse_values = std::make_shared<TensorProto>(parse_tensor(f.bytes()));
    if (f.number() == 2) tensor.sparse_indices = std::make_shared<TensorProto>(parse_tensor(f.bytes()));
    if (f.number() == 3) f.append_to(tensor.dims);
  });
  if (!tensor.sparse_values || !tensor.sparse_indices) damaged("a sparse tensor lacks its values or indices");
  tensor.name = tensor.sparse_values->name;
  tensor.type = tensor.sparse_values->type;
  return tensor;
}

std::vector<TypeProto::Dim> parse_shape(std::string_view message) {
  std::vector<TypeProto::Dim> dims;
  for_each_field(message, [&](const Field& outer) {
    if (outer.number() != 1) return;
    TypeProto::Dim& dim = dims.emplace_back();
    for_each_field(outer.bytes(), [&](const Field& f) {
      if (f.number() == 1) dim.size = f.integer();
      if (f.number() == 2) dim.name = f.bytes();
    });
  });
  return dims;
}

TypeProto parse_type(std::string_view message, int depth) {
  constexpr std::uint32_t kTensor = 1;
  constexpr std::uint32_t kSequence = 4;
  constexpr std::uint32_t kOptional = 9;
  TypeProto type;
  for_each_field(message, [&](const Field& kind) {
    if (kind.number() != kTensor && kind.number() != kSequence && kind.number() != kOptional) return;
    for_each_field(kind.bytes(), [&](const Field& f) {
      if (kind.number() == kTensor) {
        if (f.number() == 1) type.element = data_type(f);
        if (f.number() == 2) type.shape = parse_shape(f.bytes());
      } else if (f.number() == 1) {
        type = parse_type(f.bytes(), deeper(depth));
        if (type.optional || (type.sequence && kind.number() == kSequence)) type.element = DataType::Undefined;
        (kind.number() == kSequence ? type.sequence : type.optional) = true;
      }
    });
  });
  return type;
}

ValueInfo parse_value_info(std::string_view message) {
  ValueInfo info;
  for_each_field(message, [&](const Field& f) {
    if (f.number() == 1) info.name = f.bytes();
    if (f.number() == 2) info.type = parse_type(f.bytes(), 0);
  });
  return info;
}

GraphProto parse_graph(std::string_view message, int depth);

Attribute parse_attribute(std::string_view message, int depth) {
  Attribute a;
  for_each_field(message, [&](const Field& f) {
    switch (f.number()) {
      case 1: a.name = f.bytes(); return;
      case 2:
      case 7: return f.append_to(a.floats);
      case 3:
      case 8: return f.append_to(a.ints);
      case 4:
      case 9: return a.strings.push_back(f.bytes());
      case 5: a.tensor = std::make_shared<TensorProto>(parse_tensor(f.bytes())); return;
      case 6: a.graph = std::make_shared<GraphProto>(parse_graph(f.bytes(), deeper(depth))); return;
      case 14: a.type = std::make_shared<TypeProto>(parse_type(f.bytes(), 0)); return;
      case 20: a.kind = static_cast<Attribute::Kind>(std::clamp<Index>(f.integer(), 0, 1 << 16)); return;
      case 21: a.reference = f.bytes(); return;
      case 22: a.tensor = std::make_shared<TensorProto>(parse_sparse_tensor(f.bytes())); return;
      default: return;
    }
  });
  // Writers that follow proto3 leave out a value that is 0 or empty.
  if (a.kind == Attribute::Kind::Float && a.floats.empty()) a.floats = {0};
  if (a.kind == Attribute::Kind::Int && a.ints.empty()) a.ints = {0};
  if (a.kind == Attribute::Kind::String && a.strings.empty()) a.strings = {""};
  return a;
}

void add_node(GraphProto& graph, std::string_view message, int depth) {
  NodeProto& node = graph.nodes.emplace_back();
  node.index = std::ssize(graph.nodes) - 1;
  for_each_field(message, [&](const Field& f) {
    switch (f.number()) {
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

GraphProto parse_graph(std::string_view message, int depth) {
  GraphProto graph;
  for_each_field(message, [&](const Field& f) {
    switch (f.number()) {
      case 1: return add_node(graph, f.bytes(), depth);
      case 2: graph.name = f.bytes(); return;
      case 5: return graph.initializers.push_back(parse_tensor(f.bytes()));
      case 10: graph.doc_string = f.bytes(); return;
      case 11: return graph.inputs.push_back(parse_value_info(f.bytes()));
      case 12: return graph.outputs.push_back(parse_value_info(f.bytes()));
      case 13: return graph.value_info.push_back(parse_value_info(f.bytes()));
      case 15: return graph.initializers.push_back(parse_sparse_tensor(f.bytes()));
      default: return;
    }
  });
  resolve_names(graph);
  return graph;
}

FunctionProto parse_function(std::string_view message) {
  FunctionProto function;
  for_each_field(message, [&](const Field& f) {
    switch (f.number()) {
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
  resolve_names(function.body);
  return function;
}

}  // namespace

std::vector<Index> typed_numbers(const TensorProto& tensor) {
  std::vector<Index> numbers;
  for_each_field(tensor.message, [&](const Field& f) {
    if (f.number() == 4) f.append_to(numbers, pbf_wire_type::fixed32);
    if (f.number() == 10) f.append_to(numbers, pbf_wire_type::fixed64);
    if (f.number() == 5 || f.number() == 7 || f.number() == 11) f.append_to(numbers);
  });
  return numbers;
}

ModelProto parse_model(std::string_view bytes) {
  ModelProto model;
  for_each_field(bytes, [&](const Field& f) {
    switch (f.number()) {
      case 1: model.ir_version = f.integer(); return;
      case 2: model.producer_name = f.bytes(); return;
      case 3: model.producer_version = f.bytes(); return;
      case 4: model.domain = f.bytes(); return;
      case 5: model.model_version = f.integer(); return;
      case 6: model.doc_string = f.bytes(); return;
      case 7: model.graph = parse_graph(f.bytes(), 0); return;
      case 8: return add_opset(model.opsets, f.bytes());
      case 14: return add_property(model.metadata, f.bytes());
      case 25: return model.functions.push_back(parse_function(f.bytes()));
      default: return;
    }
  });
  // A file that is cut between two fields still decodes. The opsets come after the graph.
  if (model.graph.outputs.empty()) damaged("it has no graph with an output");
  if (model.opsets.empty()) damaged("it names no opset");
  return model;
}

}  // namespace ulna::onnx
