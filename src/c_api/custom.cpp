#include "c_api/calls.hpp"

using namespace ulna::c;
using ulna::CustomNode;
using ulna::Tensor;

struct ulna_call {
  const CustomNode& node;
  /// The node's outputs, in `infer`. Null in `run`.
  std::vector<ulna::TensorInfo>* declared = nullptr;
  std::span<const Tensor> inputs = {};
  std::vector<Tensor> outputs = {};
  /// Those that have been asked for.
  mutable std::map<std::string, Tensor> attributes = {};
};

namespace {

/// Numbers are viewed where they lie.
struct ToTensor {
  template <class T>
  Tensor operator()(const T& number) const {
    return Tensor::view(ulna::dtype_of<T>(), {}, const_cast<T*>(&number));
  }
  template <class T>
  Tensor operator()(const std::vector<T>& numbers) const {
    return Tensor::view(ulna::dtype_of<T>(), {std::ssize(numbers)}, const_cast<T*>(numbers.data()));
  }
  Tensor operator()(const std::string& text) const { return (*this)(std::vector{text}); }
  Tensor operator()(const std::vector<std::string>& texts) const {
    std::string all;
    for (const std::string& text : texts) all += text + '\0';
    return Tensor::view(ulna::DType::UInt8, {std::ssize(all)}, all.data()).clone();
  }
  Tensor operator()(const Tensor& tensor) const { return tensor; }
};

template <class T>
T& output_at(std::vector<T>& outputs, std::size_t index) {
  if (index >= outputs.size())
    throw InvalidArgument(fmt::format("there is no output {}: the node has {}", index, outputs.size()));
  return outputs[index];
}

}  // namespace

ulna_status ulna_options_add_operator(ulna_options* options, const char* name, ulna_operator_function run,
                                      ulna_operator_function infer, void* context) {
  return guarded([&] {
    ulna::CustomOperator op;
    op.run = [run = needed(run, "run"), context](const CustomNode& node, std::span<const Tensor> inputs) {
      ulna_call call{.node = node, .inputs = inputs, .outputs = std::vector<Tensor>(node.outputs.size())};
      call_back([&] { return run(&call, context); });
      return std::move(call.outputs);
    };
    if (infer != nullptr) {
      op.infer = [infer, context](CustomNode& node) {
        ulna_call call{.node = node, .declared = &node.outputs};
        call_back([&] { return infer(&call, context); });
      };
    }
    needed(options, "options")->load.operators.insert_or_assign(needed(name, "name"), std::move(op));
  });
}

size_t ulna_call_input_count(const ulna_call* call) { return call != nullptr ? call->node.inputs.size() : 0; }

size_t ulna_call_output_count(const ulna_call* call) { return call != nullptr ? call->node.outputs.size() : 0; }

const ulna_tensor_info* ulna_call_input_info(const ulna_call* call, size_t index) {
  return call != nullptr ? handle_of(find_at(call->node.inputs, index)) : nullptr;
}

const ulna_tensor_info* ulna_call_output_info(const ulna_call* call, size_t index) {
  return call != nullptr ? handle_of(find_at(call->node.outputs, index)) : nullptr;
}

const ulna_tensor* ulna_call_attribute(const ulna_call* call, const char* name) {
  const Tensor* tensor = nullptr;
  guarded([&] {
    const auto found = needed(call, "call")->node.attributes.find(needed(name, "name"));
    if (found == call->node.attributes.end()) return;
    tensor = &call->attributes.try_emplace(name, std::visit(ToTensor{}, found->second.value)).first->second;
  });
  return handle_of(tensor);
}

ulna_status ulna_call_declare_output(ulna_call* call, size_t index, ulna_dtype dtype, const int64_t* shape,
                                     size_t rank) {
  return guarded([&] {
    if (needed(call, "call")->declared == nullptr)
      throw InvalidArgument("only an infer function can declare an output");
    std::vector<ulna::Dimension> dimensions;
    for (const int64_t size : shape_from(shape, rank)) dimensions.push_back({.size = size, .dynamic = size < 0});
    ulna::TensorInfo& output = output_at(*call->declared, index);
    output.dtype = dtype_from(dtype);
    output.shape = std::move(dimensions);
  });
}

const ulna_tensor* ulna_call_input(const ulna_call* call, size_t index) {
  const Tensor* input = call != nullptr ? find_at(call->inputs, index) : nullptr;
  return input != nullptr && *input ? handle_of(input) : nullptr;
}

ulna_status ulna_call_make_output(ulna_call* call, size_t index, ulna_dtype dtype, const int64_t* shape, size_t rank,
                                  void** data) {
  return create(data, [&] {
    if (needed(call, "call")->declared != nullptr) throw InvalidArgument("only a run function can make an output");
    return (output_at(call->outputs, index) = Tensor(dtype_from(dtype), shape_from(shape, rank))).data();
  });
}
