#define FLATBUFFERS_LOCALE_INDEPENDENT 0

#include "api/files.hpp"

#include <flatbuffers/flexbuffers.h>
#include <tflite_schema_generated.h>

#include <protozero/pbf_writer.hpp>
#include <span>

namespace ulna::test {
namespace {

using Message = protozero::pbf_writer;

template <class T>
std::vector<std::byte> bytes_of(std::span<const T> data) {
  const auto bytes = std::as_bytes(data);
  return {bytes.begin(), bytes.end()};
}

// The fields' numbers are those of onnx.proto.

void add_two_floats(Message value, const char* name) {
  value.add_string(1, name);
  Message type(value, 2);
  Message tensor(type, 1);
  tensor.add_int32(1, 1);
  Message shape(tensor, 2);
  Message(shape, 1).add_int64(1, 2);
}

Message named(Message& node, const char* name, int kind) {
  Message attribute(node, 5);
  attribute.add_string(1, name);
  attribute.add_int32(20, kind);
  return attribute;
}

Message add_node(Message& graph, const char* op, const char* input, const char* output) {
  Message node(graph, 1);
  node.add_string(1, input);
  node.add_string(2, output);
  node.add_string(3, output);
  node.add_string(4, op);
  return node;
}

void add_graph(Message graph) {
  {
    Message odd = add_node(graph, "Odd", "x", "middle");
    odd.add_string(7, "com.example");
    named(odd, "count", 2).add_int64(3, 3);
    named(odd, "factor", 1).add_float(2, 2.5F);
    named(odd, "mode", 3).add_string(4, "fast");
    const auto sizes = {4, 5};
    named(odd, "sizes", 7).add_packed_int64(8, sizes.begin(), sizes.end());
  }
  add_node(graph, "Neg", "middle", "y");
  add_two_floats(Message(graph, 11), "x");
  add_two_floats(Message(graph, 12), "y");
}

}  // namespace

std::vector<std::byte> onnx_with_custom_operator() {
  std::string file;
  Message model(file);
  model.add_int64(1, 8);
  add_graph(Message(model, 7));
  Message(model, 8).add_int64(2, 17);
  {
    Message property(model, 14);
    property.add_string(1, "author");
    property.add_string(2, "a\0b", 3);
  }
  return bytes_of<char>(file);
}

std::vector<std::byte> tflite_with_custom_operator() {
  using namespace tflite::schema;
  using Indices = std::vector<std::int32_t>;
  flexbuffers::Builder options;
  options.Map([&] {
    options.Int("count", 3);
    options.Double("factor", 2.5);
    options.String("mode", "fast");
    options.Vector("sizes", [&] { options.Int(4), options.Int(5); });
  });
  options.Finish();

  flatbuffers::FlatBufferBuilder b;
  const Indices shape = {2};
  const Indices inputs = {0};
  const Indices outputs = {1};
  const std::vector tensors = {CreateTensorDirect(b, &shape, TensorType::FLOAT32, 0, "x"),
                               CreateTensorDirect(b, nullptr, TensorType::FLOAT32, 0, "y")};
  const std::vector operators = {
      CreateOperatorDirect(b, 0, &inputs, &outputs, BuiltinOptions::NONE, 0, &options.GetBuffer())};
  const std::vector graphs = {CreateSubGraphDirect(b, &tensors, &inputs, &outputs, &operators)};
  const std::vector codes = {CreateOperatorCodeDirect(b, 0, "Odd", 1, BuiltinOperator::CUSTOM)};
  const std::vector buffers = {CreateBuffer(b)};
  FinishModelBuffer(b, CreateModelDirect(b, 3, &codes, &graphs, nullptr, &buffers));
  return bytes_of<std::uint8_t>({b.GetBufferPointer(), b.GetSize()});
}

}  // namespace ulna::test
