// The library's values as Python's, and back. All of these need the GIL.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "interpreter.hpp"
#include "ulna/tensor_info.hpp"

namespace ulna::python {

void bind_values(nb::module_& module);

/// Bytes that are not UTF-8 become lone surrogates, as they do in a file's name, and `text_from` turns them back.
nb::object to_text(std::string_view text);
std::string text_from(nb::handle text);
std::vector<std::string> texts_from(nb::handle iterable);

template <class Range, class Convert>
nb::tuple to_tuple(const Range& range, const Convert& convert) {
  const auto tuple = nb::steal<nb::tuple>(checked(PyTuple_New(std::ssize(range))).release());
  Py_ssize_t index = 0;
  for (const auto& item : range) PyTuple_SetItem(tuple.ptr(), index++, convert(item).release().ptr());
  return tuple;
}

template <class Number>
nb::tuple to_tuple(const std::vector<Number>& numbers) {
  return to_tuple(numbers, [](Number number) { return nb::cast(number); });
}

template <class Number>
std::vector<Number> numbers_from(nb::handle iterable) {
  std::vector<Number> numbers;
  for (const nb::handle item : iterable) numbers.push_back(nb::cast<Number>(item));
  return numbers;
}

/// For each, the fields of Python's TensorInfo.
nb::tuple to_fields(const std::vector<TensorInfo>& infos);

/// By NumPy's name.
DType dtype_from(nb::handle name);

}  // namespace ulna::python
