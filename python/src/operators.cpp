#include "operators.hpp"

#include "arrays.hpp"
#include "values.hpp"

namespace ulna::python {
namespace {

struct ToValue {
  nb::object operator()(std::int64_t number) const { return nb::int_(number); }
  nb::object operator()(float number) const { return nb::float_(number); }
  nb::object operator()(const std::string& text) const { return to_text(text); }
  nb::object operator()(const Tensor& tensor) const { return tensor ? copy_to_array(tensor) : nb::none(); }
  template <class Item>
  nb::object operator()(const std::vector<Item>& items) const {
    return to_tuple(items, *this);
  }
};

nb::tuple fields_of(const CustomNode& node) {
  const nb::dict attributes;
  for (const auto& [name, attribute] : node.attributes)
    attributes[to_text(name)] = std::visit(ToValue{}, attribute.value);
  return nb::make_tuple(to_text(node.name), attributes, to_fields(node.inputs), to_fields(node.outputs));
}

/// Tensors are copied both ways, since the function may keep its inputs and change its results later.
std::vector<Tensor> run(nb::handle function, const CustomNode& node, std::span<const Tensor> inputs) {
  const WithGil held;
  const nb::object arrays = call(function, fields_of(node), to_tuple(inputs, ToValue{}));
  std::vector<Tensor> results;
  for (const TensorInfo& info : node.outputs) {
    results.push_back(borrow_array(nb::object(arrays[results.size()]), info.dtype, Access::Read).clone());
  }
  return results;
}

void infer(nb::handle function, CustomNode& node) {
  const WithGil held;
  const nb::object types = call(function, fields_of(node));
  for (std::size_t i = 0; i < node.outputs.size(); ++i) {
    const nb::object type = types[i];
    TensorInfo& info = node.outputs[i];
    info.dtype = dtype_from(nb::object(type[0]));
    info.shape.reset();
    if (type[1].is_none()) continue;
    info.shape.emplace();
    for (const std::int64_t size : numbers_from<std::int64_t>(nb::object(type[1]))) {
      info.shape->push_back({.size = size, .dynamic = size < 0});
    }
  }
}

}  // namespace

CustomOperators operators_from(const nb::dict& operators) {
  CustomOperators result;
  for (const auto [name, pair] : operators) {
    CustomOperator& custom = result[text_from(name)];
    custom.run = std::bind_front(run, nb::handle(pair[0]));
    if (!pair[1].is_none()) custom.infer = std::bind_front(infer, nb::handle(pair[1]));
  }
  return result;
}

}  // namespace ulna::python
