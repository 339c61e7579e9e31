#include <nlohmann/json.hpp>

#include "cli/fit.hpp"
#include "core/tensor_type.hpp"

namespace ulna::cli {
namespace {

using Json = nlohmann::json;

void flatten(const Json& value, const Shape& shape, int axis, std::vector<const Json*>& elements) {
  if (axis == shape.size()) {
    require(!value.is_array(), "its lists differ in depth");
    require(value.is_number() || value.is_boolean(), "it holds something other than numbers, true and false");
    elements.push_back(&value);
    return;
  }
  require(value.is_array() && std::ssize(value) == shape[axis], "its lists differ in length");
  for (const Json& item : value) flatten(item, shape, axis + 1, elements);
}

}  // namespace

std::optional<Tensor> parse_typed_tensor(const std::string& text, bool as_floats) {
  const Json root = Json::parse(text, nullptr, false);
  require(!root.is_discarded() || !text.starts_with('['),
          "there is no such file, and this is not a list of numbers such as [[1,2],[0.5,-4]]");
  if (!root.is_array() && !root.is_number() && !root.is_boolean()) return std::nullopt;

  Shape shape;
  for (const Json* list = &root; list->is_array(); list = &list->front()) {
    shape.push_back(std::ssize(*list));
    if (list->empty()) break;
  }
  std::vector<const Json*> elements;
  flatten(root, shape, 0, elements);

  DType dtype = DType::Int64;
  for (const Json* element : elements) {
    as_floats |= element->is_number_float();
    if (element->is_number_unsigned() && element->get<std::uint64_t>() > INT64_MAX) dtype = DType::UInt64;
  }
  Tensor tensor = uninitialized_tensor(as_floats ? DType::Float64 : dtype, shape);
  for (Index i = 0; i < tensor.size(); ++i) {
    const Json& element = *elements[static_cast<std::size_t>(i)];
    const Json number = element.is_boolean() ? Json(element.get<bool>() ? 1 : 0) : element;
    if (as_floats) {
      store_real(DType::Float64, tensor.data(), i, number.get<double>());
    } else {
      require(dtype == DType::Int64 || number.get<double>() >= 0, "no integer type holds all its numbers");
      store_int(dtype, tensor.data(), i, number.get<Index>());
    }
  }
  return tensor;
}

}  // namespace ulna::cli
