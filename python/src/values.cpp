#include "values.hpp"

#include "arrays.hpp"

namespace ulna::python {
namespace {

nb::object to_size(const Dimension& dimension) {
  if (!dimension.dynamic) return nb::int_(dimension.size);
  return dimension.name.empty() ? nb::none() : to_text(dimension.name);
}

}  // namespace

void bind_values(nb::module_& module) {
  import_numpy();
  module.def("numpy_dtype", [](nb::handle name) { return numpy_dtype(dtype_from(name)); });
  module.def("bfloat16_from_dlpack", bfloat16_from_dlpack);
}

nb::object to_text(std::string_view text) {
  return checked(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "surrogateescape"));
}

std::string text_from(nb::handle text) {
  const auto bytes = nb::borrow<nb::bytes>(checked(PyUnicode_AsEncodedString(text.ptr(), "utf-8", "surrogateescape")));
  return {bytes.c_str(), bytes.size()};
}

std::vector<std::string> texts_from(nb::handle iterable) {
  std::vector<std::string> texts;
  for (const nb::handle item : iterable) texts.push_back(text_from(item));
  return texts;
}

nb::tuple to_fields(const std::vector<TensorInfo>& infos) {
  return to_tuple(infos, [](const TensorInfo& info) {
    nb::object shape = nb::none();
    nb::object default_shape = nb::none();
    if (info.shape) {
      shape = to_tuple(*info.shape, to_size);
      default_shape = to_tuple(*info.shape, [](const Dimension& dimension) { return nb::int_(dimension.size); });
    }
    return nb::make_tuple(to_text(info.name), to_text(name_of(info.dtype)), shape, default_shape, to_tuple(info.scales),
                          to_tuple(info.zero_points), info.quantized_axis);
  });
}

DType dtype_from(nb::handle name) {
  const std::string text = text_from(name);
  for (int i = 0; i <= static_cast<int>(DType::Bool); ++i) {
    if (name_of(static_cast<DType>(i)) == text) return static_cast<DType>(i);
  }
  throw Error("a tensor cannot hold " + text + ". Use a type of real numbers, or bool");
}

}  // namespace ulna::python
