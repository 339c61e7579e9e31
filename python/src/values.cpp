#include "values.hpp"

#include <nanobind/ndarray.h>

#include <array>

namespace ulna::python {
namespace {

constexpr int kDTypes = static_cast<int>(DType::Bool) + 1;

// These references are never given up.
nb::handle ndarray_type;
nb::handle dtype_attribute;
std::array<nb::handle, kDTypes> numpy_dtypes;

/// What an array from `to_array` has as its base.
struct Elements {
  Tensor tensor;
};

int get_buffer(PyObject* self, Py_buffer* view, int flags) {
  Tensor& tensor = nb::inst_ptr<Elements>(self)->tensor;
  return PyBuffer_FillInfo(view, self, tensor.data(), static_cast<Py_ssize_t>(tensor.byte_size()), 0, flags);
}

/// Importing it teaches NumPy the name "bfloat16".
void import_ml_dtypes() {
  try {
    import_module("ml_dtypes");
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_ModuleNotFoundError)) throw;
    throw Error("a tensor is bfloat16, which NumPy lacks. Install the package ml_dtypes");
  }
}

nb::handle numpy_dtype(DType dtype) {
  nb::handle& known = numpy_dtypes[static_cast<int>(dtype)];
  if (!known.is_valid()) [[unlikely]] {
    if (dtype == DType::BFloat16) import_ml_dtypes();
    known = call(import_module("numpy").attr("dtype"), to_text(name_of(dtype))).release();
  }
  return known;
}

nb::object to_size(const Dimension& dimension) {
  if (!dimension.dynamic) return nb::int_(dimension.size);
  return dimension.name.empty() ? nb::none() : to_text(dimension.name);
}

/// NumPy takes no bfloat16 through DLPack. Gives None for anything else.
nb::object bfloat16_from_dlpack(nb::handle value) {
  constexpr nb::dlpack::dtype kBFloat16{static_cast<std::uint8_t>(nb::dlpack::dtype_code::Bfloat), 16, 1};
  nb::ndarray<nb::ro, nb::device::cpu> source;
  if (!nb::try_cast(value, source, false) || source.dtype() != kBFloat16) return nb::none();
  const std::vector<std::size_t> shape(source.shape_ptr(), source.shape_ptr() + source.ndim());
  const nb::object owner = source.cast(nb::rv_policy::reference);
  nb::ndarray<nb::numpy, const std::uint16_t> bits(static_cast<const std::uint16_t*>(source.data()), shape.size(),
                                                   shape.data(), owner, source.stride_ptr());
  return call(bits.cast().attr("view"), numpy_dtype(DType::BFloat16));
}

}  // namespace

void bind_values(nb::module_& module) {
  ndarray_type = nb::getattr(import_module("numpy"), "ndarray").release();
  dtype_attribute = checked(PyUnicode_InternFromString("dtype")).release();
  const PyType_Slot slots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(get_buffer)}, {0, nullptr}};
  const nb::class_<Elements> elements(module, "Elements", nb::type_slots(slots));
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
  for (int i = 0; i < kDTypes; ++i) {
    if (name_of(static_cast<DType>(i)) == text) return static_cast<DType>(i);
  }
  throw Error("a tensor cannot hold " + text + ". Use a type of real numbers, or bool");
}

nb::object to_array(Tensor tensor) {
  const nb::tuple shape = to_tuple(tensor.shape());
  const nb::handle dtype = numpy_dtype(tensor.dtype());
  return call(ndarray_type, shape, dtype, nb::cast(Elements{std::move(tensor)}));
}

Tensor borrow_array(nb::handle value, DType dtype, Access access) {
  if (!value.type().is(ndarray_type) || !nb::getattr(value, dtype_attribute).is(numpy_dtype(dtype))) return {};
  Py_buffer view;
  if (PyObject_GetBuffer(value.ptr(), &view, PyBUF_ND | (access == Access::Write ? PyBUF_WRITABLE : 0)) != 0) {
    PyErr_Clear();
    return {};
  }
  std::vector<std::int64_t> shape(view.shape, view.shape + view.ndim);
  void* const data = view.buf;
  // An array's elements stay where they are for as long as someone else refers to it.
  PyBuffer_Release(&view);
  return Tensor::view(dtype, std::move(shape), data);
}

}  // namespace ulna::python
