// Hands the ONNX importer one node at a time, as if it came from a file.
#include <atomic>
#include <deque>

#include "formats/onnx/attributes.hpp"
#include "formats/onnx/operators.hpp"
#include "graph/describe.hpp"
#include "runtime/api.hpp"
#include "ulna/builder.hpp"

namespace ulna {
namespace {

/// Far above any operator's, and few enough to allocate.
constexpr int kMostOutputs = 1 << 16;

std::uint64_t next_builder_id() {
  static std::atomic<std::uint64_t> last{0};
  return ++last;
}

/// What the importer's views and constants point into.
struct Pinned {
  std::string op;
  Attributes attributes;
  onnx::NodeProto proto = {};
};

}  // namespace

struct [[gnu::visibility("hidden")]] ModelBuilder::Impl {
  Impl(int opset, CustomOperators custom) : operators(std::move(custom)), opsets{{"", opset}} {}

  Value keep(std::string name, onnx::Named value) {
    if (value.value && value.value.type().is_tensor()) entry.tensors.emplace(name, value.value.id());
    values.emplace_back(std::move(name), value);
    return {id, values.size() - 1};
  }

  const std::pair<std::string, onnx::Named>& find(Value value) const {
    require(value.builder_ != 0, "a value is left out where one is needed");
    require(value.builder_ == id, "a value comes from another builder");
    return values[value.index_];
  }

  onnx::NodeProto& pin(std::string_view op, int output_count, const Attributes& attributes) {
    Pinned& node = pinned->emplace_back(Pinned{std::string(op), attributes});
    for (auto& [name, attribute] : node.attributes) {
      if (auto* tensor = std::get_if<Tensor>(&attribute.value)) *tensor = tensor->clone();
      node.proto.attributes.push_back(onnx::file_attribute(name, attribute));
    }
    const std::string_view qualified = node.op;
    const std::size_t dot = qualified.rfind('.');
    node.proto.domain = dot == std::string_view::npos ? "" : qualified.substr(0, dot);
    node.proto.op = qualified.substr(dot + 1);
    node.proto.outputs.assign(output_count, qualified);  // Any name says that the output is wanted.
    if (std::ranges::count(opsets, node.proto.domain, &onnx::Opsets::value_type::first) == 0)
      opsets.emplace_back(node.proto.domain, 1);
    return node.proto;
  }

  std::vector<Value> add(const Source& source, const std::vector<Value>& inputs, int output_count,
                         const Attributes& attributes) {
    require(output_count >= 1 && output_count <= kMostOutputs, "it cannot have {} outputs", output_count);
    onnx::NodeProto proto = pin(source.op, output_count, attributes);
    proto.name = source.name;
    require(operators.contains(source.op) || onnx::find_operator(proto.domain, proto.op) != nullptr,
            "there is no such operator. Check its spelling, or pass it to the builder as a custom one");
    std::vector<onnx::Named> operands;
    operands.reserve(inputs.size());
    for (const Value input : inputs) operands.push_back(input.builder_ == 0 ? onnx::Named{} : find(input).second);

    builder.stand_for({.op = {},
                       .inputs = {},
                       .sources = {std::make_shared<const Source>(source)},
                       .order = entry.graph.node_count()});
    std::vector<onnx::Named> results = scope.translate(proto, operands);
    results.resize(output_count);
    for (int i = 0; i < output_count; ++i) require(static_cast<bool>(results[i].value), "it has no output {}", i);
    std::vector<Value> outputs;
    outputs.reserve(results.size());
    for (int i = 0; i < output_count; ++i)
      outputs.push_back(keep(i == 0 ? source.name : fmt::format("{}:{}", source.name, i), results[i]));
    ++nodes_added;
    return outputs;
  }

  std::uint64_t id = next_builder_id();
  CustomOperators operators;
  onnx::Opsets opsets;
  std::shared_ptr<std::deque<Pinned>> pinned = std::make_shared<std::deque<Pinned>>();
  Entry entry;
  Builder builder{entry.graph};
  onnx::FileState file{.tensors = {pinned, ""}, .custom_operators = operators};
  onnx::Scope scope{file, builder, opsets};
  std::vector<std::pair<std::string, onnx::Named>> values;
  Index nodes_added = 0;
};

ModelBuilder::ModelBuilder(int opset, CustomOperators operators)
    : impl_(std::make_unique<Impl>(opset, std::move(operators))) {
  require(opset >= 1, "there is no opset {}", opset);
}
ModelBuilder::ModelBuilder(ModelBuilder&& other) noexcept = default;
ModelBuilder& ModelBuilder::operator=(ModelBuilder&& other) noexcept = default;
ModelBuilder::~ModelBuilder() = default;

ModelBuilder::Value ModelBuilder::input(std::string name, DType dtype, const std::vector<std::int64_t>& shape) {
  require(!impl_->entry.tensors.contains(name), "a tensor is named {} already", quote(name));
  Shape dims;
  for (const Index size : shape) {
    require(size >= -1, "input {} has the size {}. Give -1 for a dynamic one", quote(name), size);
    dims.push_back(size == -1 ? unknown_dim() : size);
  }
  const ValueId id = impl_->entry.graph.add_input({dtype, dims});
  impl_->entry.input_names.push_back(name);
  return impl_->keep(std::move(name), {{impl_->builder, id}});
}

ModelBuilder::Value ModelBuilder::constant(const Tensor& tensor) {
  require(static_cast<bool>(tensor), "a constant holds no tensor");
  const ValueId id = impl_->builder.constant(tensor.clone());
  return impl_->keep(fmt::format("/constant_{}", impl_->values.size()), {{impl_->builder, id}});
}

ModelBuilder::Value ModelBuilder::add(std::string_view op, const std::vector<Value>& inputs,
                                      const Attributes& attributes) {
  return add_many(op, inputs, 1, attributes)[0];
}

std::vector<ModelBuilder::Value> ModelBuilder::add_many(std::string_view op, const std::vector<Value>& inputs,
                                                        int output_count, const Attributes& attributes) {
  const Source source{impl_->nodes_added, fmt::format("/{}_{}", op, impl_->nodes_added), std::string(op)};
  try {
    return impl_->add(source, inputs, output_count, attributes);
  } catch (const Error& error) {
    fail("{}: {}", to_string(source), error.what());
  }
}

TensorInfo ModelBuilder::info(Value value) const {
  const auto& [name, named] = impl_->find(value);
  return info_of(name, named.value.type());
}

Model ModelBuilder::build(const std::vector<std::pair<std::string, Value>>& outputs, const Limits& limits) const {
  require(!outputs.empty(), "a model needs an output");
  const auto model = std::make_shared<Model::Impl>();
  model->budget = std::make_shared<Budget>(limits);
  Entry& entry = model->data.entries.emplace_back(impl_->entry);
  entry.name = "main";
  std::vector<ValueId> ids;
  for (const auto& [name, value] : outputs) {
    const onnx::Expr output = impl_->find(value).second.value;
    require(output.type().is_tensor(), "output {} is {}, but must be a tensor", quote(name), output.type());
    require(entry.tensors.emplace(name, output.id()).first->second == output.id(),
            "output {} has the name of another tensor", quote(name));
    entry.output_names.push_back(name);
    ids.push_back(output.id());
  }
  entry.graph.set_outputs(std::move(ids));
  return Model(model);
}

}  // namespace ulna
